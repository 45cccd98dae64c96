"""The tiled products, the fused norm and the extremes, against torch and NumPy."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from scipy import sparse
from torch import nn

from harness.ops import dense
from harness.ops.extremes import neighbour_extremes
from harness.ops.masks import fused_dropout
from harness.ops.norms import norm_dropout
from tests.helpers import assert_same_function


@pytest.fixture
def tiled(monkeypatch):
    """LLVM splits the wide vectors on a processor that lacks them."""
    monkeypatch.setattr(dense, "HAS_WIDE_VECTORS", True)
    monkeypatch.setattr(dense, "SMALLEST_PRODUCT", 1)


@pytest.mark.parametrize("shape", [(1, 1, 16), (13, 7, 48), (531, 131, 112), (64, 64, 64)])
def test_the_tiled_product_equals_torchs(tiled, shape):
    rows, terms, columns = shape
    sizes = (rows, terms), (terms, columns), (columns,), (rows, columns)
    x, weight, bias, total = inputs = [torch.randn(size, requires_grad=True) for size in sizes]
    fast = dense.affine(x, weight, bias)
    assert type(fast.grad_fn).__name__ == "_ProductBackward"
    assert_same_function(fast, x @ weight + bias, inputs)
    assert_same_function(dense.add_product(2 * total, x, weight), 2 * total + x @ weight, inputs)
    stacked = torch.stack([x, -x]).transpose(0, 1)
    assert_same_function(dense.affine(stacked, weight), stacked @ weight, inputs)


def test_its_gradient_can_be_differentiated(tiled):
    x, weight = inputs = [torch.randn(size, requires_grad=True) for size in ((9, 16), (16, 16))]
    fast, plain = (
        torch.cat(torch.autograd.grad(output.sin().sum(), inputs, create_graph=True))
        for output in (dense.affine(x, weight), x @ weight)
    )
    assert_same_function(fast, plain, inputs)


@pytest.mark.parametrize("rate", [0.0, 0.4])
@pytest.mark.parametrize("shape", [(5, 3), (301, 20), (9, 1100)])
def test_the_fused_batch_norm_equals_torchs_with_the_same_mask(shape, rate):
    x, norm = (3 * torch.randn(shape) + 40).requires_grad_(), nn.BatchNorm1d(shape[1])
    nn.init.normal_(norm.weight), nn.init.normal_(norm.bias)
    twin = deepcopy(norm)
    twin.weight, twin.bias = norm.weight, norm.bias
    torch.manual_seed(1)
    fast = norm_dropout(x, norm, "relu", rate, training=True)
    torch.manual_seed(1)
    plain = fused_dropout(twin(x), rate, True, relu=True)
    assert_same_function(fast, plain, [x, norm.weight, norm.bias], 3e-4)
    torch.testing.assert_close(norm.state_dict(), twin.state_dict(), atol=1e-4, rtol=1e-4)
    with torch.no_grad():
        found = norm_dropout(x, norm.eval(), "relu", rate, training=False)
        torch.testing.assert_close(found, norm(x).relu(), atol=1e-4, rtol=1e-4)


def test_the_extremes_count_a_neighbours_zeros(graph):
    x = graph.stored_features.toarray() * np.random.default_rng(0).choice([-1, 1], (40, 30))
    x[:, 0], x[:, 1] = 1 + np.arange(40), -1 - np.arange(40)
    found = neighbour_extremes(graph.links, sparse.csr_array(x))
    for matrix, pick in zip(found, (np.max, np.min), strict=True):
        rows = [
            pick(x[heard > 0], 0) if heard.any() else 0 * x[0] for heard in graph.links.toarray()
        ]
        np.testing.assert_allclose(matrix.toarray(), rows, rtol=1e-6)


@pytest.mark.parametrize("hub", [0, 9_999])
def test_the_fused_batch_norm_has_torchs_variance_wherever_a_hub_is(hub):
    x = torch.randn(10_000, 512)
    x[hub] *= 1000
    ours, torchs = (nn.BatchNorm1d(512, momentum=1.0) for _ in range(2))
    norm_dropout(x, ours, "relu", 0.0, True), torchs(x)
    torch.testing.assert_close(ours.running_var, torchs.running_var, rtol=1e-3, atol=0)


def test_a_product_of_wrong_shapes_raises_torchs_error(tiled):
    x, weight = torch.randn(40, 32), torch.randn(32, 16)
    for product in (
        lambda: dense.affine(torch.randn(40, 64), weight),
        lambda: dense.affine(x, weight, torch.randn(8)),
        lambda: dense.add_product(torch.randn(20, 16), x, weight),
    ):
        with pytest.raises(RuntimeError):
            product()
