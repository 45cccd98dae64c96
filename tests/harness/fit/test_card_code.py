"""The code that a graphics card runs, tested on the CPU."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import sparse
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from harness.baselines import grit
from harness.baselines.layers import blocks
from harness.baselines.nodeformer import orthogonal_gaussians
from harness.check.bench import NODES, SPLIT, awkward_graph
from harness.fit.training import Trainer
from harness.model import Model, SparseMatrix
from harness.ops import devices
from harness.ops.slices import KeptSlices
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import find_model
from harness.workers.pool import Pool
from tests.golden import Convex, cases_of
from tests.helpers import make

CPU = torch.device("cpu")
NETWORKS = [name for name in builtin_modules() if issubclass(find_model(name), Model)]
RATES = {"lr": 0.01, "weight_decay": 0.0}


@contextmanager
def as_on_a_card():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "HOST_TYPES", set())
        yield


@contextmanager
def counting_waits():
    """Lists the calls that hand a tensor's values, or a size that depends on them, to Python."""
    waits = []
    operations = (
        "_local_scalar_dense",
        "equal",
        "nonzero",
        "masked_select",
        "_linalg_check_errors",
    )

    class Operations(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            if function.overloadpacket.__name__ in (*operations, "repeat_interleave"):
                waits.append(str(function))
            return function(*args, **(kwargs or {}))

    class Copies(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function in (Tensor.numpy, Tensor.tolist, torch.tensor, torch.as_tensor):
                waits.append(function.__name__)
            return function(*args, **(kwargs or {}))

    with Operations(), Copies():
        yield waits


def waits_in_an_epoch(model):
    epochs = Trainer(model, SPLIT, RATES).epochs()
    for _ in range(model.warmup_epochs + 1):
        next(epochs)
    with counting_waits() as waits:
        next(epochs)
    return waits


def without_warm_up(name, case):
    return case | {"warmup": 1} if name == "polynormer" else case


@pytest.mark.parametrize("name", NETWORKS)
def test_an_epoch_waits_for_the_device_once(name):
    with as_on_a_card():
        for case in cases_of(name):
            model = make(name, awkward_graph(), **without_warm_up(name, case))
            assert waits_in_an_epoch(model) == ["numpy"], case


def test_a_further_wait_is_counted():
    class Curious(Convex):
        def penalty(self):
            return 0.0 if self.linear.weight.sum() > 0 else 1.0

    with as_on_a_card():
        assert len(waits_in_an_epoch(Curious(awkward_graph()))) == 2


@pytest.mark.parametrize("name", NETWORKS)
def test_a_cards_formulas_give_the_cpus_logits_and_gradients(name, monkeypatch):
    # A root's slope has no bound near 0, where it turns rounding into gaps of any size.
    monkeypatch.setattr(grit, "signed_root", torch.tanh)

    def computed(case, state=None):
        model = make(name, awkward_graph(), **case)
        model.load_state_dict(state or model.state_dict())
        logits = model(torch.arange(NODES - 1, 0, -3))
        weights = [x for x in model.parameters() if x.requires_grad]
        gradients = torch.autograd.grad(logits.sin().sum(), weights, materialize_grads=True)
        # Rounding goes with a gradient's largest entry, which can be in the hundreds.
        return model.state_dict(), (
            logits,
            [x / x.abs().max().clamp(min=1) for x in gradients if x.numel()],
        )

    for case in cases_of(name):
        state, expected = computed(case)
        with as_on_a_card():
            torch.testing.assert_close(computed(case, state)[1], expected, atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("longest", [0, 1, 48, 49, 3000])
def test_a_product_in_pieces_is_right_for_empty_rows_and_hubs(longest):
    entries = np.zeros((6, 3000), np.float32)
    for row, length in enumerate([0, longest, longest // 2, 0, min(longest, 1), 0]):
        entries[row, :length] = np.random.default_rng(row).random(length) + 1
    dense = torch.randn(3000, 5)
    with as_on_a_card():
        product = SparseMatrix.from_scipy(sparse.csr_array(entries), CPU) @ dense
    torch.testing.assert_close(product, torch.tensor(entries) @ dense, atol=1e-3, rtol=1e-4)


def test_rows_that_were_changed_in_place_get_a_new_slice():
    slices, rows = KeptSlices(), torch.tensor([0, 1])
    with as_on_a_card():
        assert slices.get(rows, Tensor.tolist) == [0, 1]
        assert slices.get(rows.add_(2), Tensor.tolist) == [2, 3]


def test_a_cards_random_features_are_orthogonal():
    with as_on_a_card():
        rows = orthogonal_gaussians(30, 32, CPU)
    products = rows @ rows.T
    torch.testing.assert_close(products, products.diag().diag(), atol=1e-3, rtol=0)
    assert products.diag().mean() == pytest.approx(32, rel=0.2)


def test_attention_is_exact_where_the_card_has_room(monkeypatch):
    monkeypatch.setattr(blocks, "EXACT_UP_TO", 10)
    notes = []
    for memory in (1e6, 1e9):
        monkeypatch.setattr(blocks, "card_bytes", lambda _, memory=memory: memory)
        notes.append(make("gps", awkward_graph(), block_size=16).approximation())
    assert notes == ["attention within graph-aware blocks, not exact", None]


def test_workers_are_spread_over_the_cards(monkeypatch):
    started = []

    class Worker:
        def __init__(self, device):
            self.device = device
            started.append(device)

        def start(self, task):
            return object()

    monkeypatch.setattr("harness.workers.pool._Worker", Worker)
    pool = Pool(5, devices=["cuda:0", "cuda:1"])
    for _ in range(5):
        pool.submit(SimpleNamespace(continues=None, key=""))
    assert started == ["cuda:0", "cuda:1", "cuda:0", "cuda:1", "cuda:0"]
