"""Each model against PyG's layer, or against its paper's formula on dense matrices."""

import math

import pytest
import torch
from scipy.special import jacobi
from torch.func import functional_call
from torch.nn import functional as F
from torch_geometric.nn import FAConv, GATv2Conv

from harness.baselines import grit
from harness.baselines.layers.dynamic_scores import dynamic_scores
from tests.baselines.test_heterophily_models import assert_equals, raw
from tests.helpers import affine, assert_same_function, normalised, softmax_attention


def test_fagcn_equals_pygs_layers(graph):
    model, x, links = raw("fagcn", graph, depth=3, epsilon=0.4)
    h = first = affine(model.project, x).relu()
    weights = normalised(links, self_loops=False)[graph.edge_index[1], graph.edge_index[0]]
    for gate in model.gates:
        of_receiver, of_sender = gate.weight.chunk(2)
        theirs = FAConv(32, eps=0.4, add_self_loops=False, normalize=False)
        theirs.att_r = torch.nn.Linear(32, 1)  # PyG's gate lacks the authors' bias
        given = {"att_l.weight": of_sender.T, "att_r.weight": of_receiver.T}
        given["att_r.bias"] = gate.bias
        h = functional_call(theirs, given, (h, first, graph.edge_index, weights))
    assert_equals(model, affine(model.classify, h))


@pytest.mark.parametrize("edges", ["undirected", "outgoing"])
def test_gatv2_equals_pygs_layers(graph, edges):
    model, h, _ = raw("gatv2", graph, edges=edges)
    for layer in model.layers:
        heads, width = layer.scorer.shape
        given = {"att": layer.scorer[None], "bias": layer.bias}
        for name, linear in (("lin_l", layer.sender), ("lin_r", layer.receiver)):
            given |= {f"{name}.weight": linear.weight.T, f"{name}.bias": linear.bias}
        theirs = GATv2Conv(h.shape[1], width, heads)
        h = functional_call(theirs, given, (h, model.graph.edge_index))
        h = F.elu(h) if layer is model.layers[0] else h
    assert_equals(model, h)


@pytest.mark.parametrize(("heads", "width"), [(1, 1), (3, 7), (2, 16), (1, 67)])
def test_gatv2s_kernel_equals_the_formula_for_other_devices(graph, heads, width):
    pattern = graph.view(edges="outgoing").adjacency().pattern
    shapes = (40, heads, width), (40, heads, width), (heads, width)
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    plain = dynamic_scores(pattern, *(x.double() for x in inputs)).float()
    assert_same_function(dynamic_scores(pattern, *inputs), plain, inputs)


@pytest.mark.parametrize("shared", [False, True])
def test_ordered_gnn_keeps_more_columns_with_each_layer(graph, shared):
    model, x, links = raw("ordered-gnn", graph, depth=3, shared_gate=shared, edges="incoming")
    h, free = model.embed[0](x), 1
    for number, norm in enumerate(model.norms):
        heard = F.normalize(links + torch.eye(40), p=1) @ h
        scores = affine(model.gates[0 if shared else number], torch.cat([h, heard], dim=1))
        free = free * (1 - scores.softmax(1) @ torch.ones(16, 16).triu())
        by_column = torch.kron(free, torch.ones(1, 4))
        h = norm((1 - by_column) * h + by_column * heard)
    assert_equals(model, affine(model.classify, h))


@pytest.mark.parametrize("fixed_row", [False, True])
def test_sheaf_diffuses_with_the_laplacian_of_its_maps(graph, fixed_row):
    model, x, links = raw("sheaf", graph, fixed_row=fixed_row)
    h = F.elu(affine(model.project, x))
    for maps, layer in zip(model.maps, model.layers, strict=True):
        ends = torch.cat(torch.broadcast_tensors(h[:, None], h[None]), dim=2)
        by_row = (affine(maps, ends).tanh() * links[..., None]).unbind(2)
        laplacians = [each.square().sum(1).diag() - each * each.T for each in by_row]
        laplacians += [links.sum(1).diag() + links] * fixed_row
        stalks = h.view(40, -1, 16)
        mixed = (layer.mix_rows.T @ stalks @ layer.mix_columns).unbind(1)
        diffused = []
        for laplacian, row in zip(laplacians, mixed, strict=True):
            scale = (laplacian.diag() + 1).rsqrt()
            diffused.append(scale[:, None] * laplacian * scale @ row)
        h = ((1 + layer.epsilon.tanh()) * stalks - F.elu(torch.stack(diffused, 1))).flatten(1)
    assert_equals(model, affine(model.classify, h))


def spectrum(links):
    values, vectors = torch.linalg.eigh(normalised(links, self_loops=False).double())
    return (1 - values).clamp(0, 2), vectors.float()


@pytest.mark.parametrize("basis", ["chebyshev", "bernstein", "jacobi"])
def test_each_basis_gives_its_papers_filter(graph, basis):
    model, x, links = raw("polynomial", graph, basis=basis, order=5, a=1.5, b=-0.25, growth=1.5)
    (values, vectors), h, k = spectrum(links), affine(model.project, x), torch.arange(6)
    if basis == "jacobi":
        terms = torch.stack(
            [torch.tensor(jacobi(n, 1.5, -0.25)(1 - values.numpy())) for n in range(6)]
        )
        products = F.pad(1.5 * model.factors.tanh(), (0, 0, 1, 0), value=1).cumprod(0)
        response = terms.T.float() @ (products * model.theta)
    else:
        h = affine(model.classify, h.relu())
        if basis == "bernstein":
            counts = torch.tensor([math.comb(5, n) for n in range(6)])
            terms = counts / 2**5 * (2 - values[:, None]) ** (5 - k) * values[:, None] ** k
        else:
            at_points = (k[:, None] * (5.5 - k) * math.pi / 6).cos().double()
            at_points[0] /= 2
            terms = (k * (values[:, None] - 1).acos()).cos() @ at_points / 3
        response = terms.float() @ model.theta.relu()
    assert_equals(model, vectors @ (response * (vectors.T @ h)))


def test_specformer_filters_with_a_transformer_over_the_eigenvalues(graph):
    model, x, links = raw("specformer", graph)
    values, vectors = spectrum(links)
    angles = 100 * values[:, None] / 10_000 ** (torch.arange(16) / 16)
    waves = torch.cat([values[:, None], angles.sin(), angles.cos()], dim=1).float()
    encoded = model.transformer(model.encode(waves), lambda *each: softmax_attention(*each, 2))
    bases = [torch.eye(40), *(vectors * each @ vectors.T for each in model.decode(encoded).T)]
    h = model.embed(x)
    for shares in model.shares:
        h = sum(share * (basis @ h) for share, basis in zip(shares, bases, strict=True))
    assert_equals(model, h)


def test_cobformer_attends_within_and_between_blocks_and_trains_both_networks(graph):
    model, x, links = raw("cobformer", graph, block_size=14, label_share=0.7, softening=0.3)

    def encoded(layer, h):
        h = layer.norm(h)
        h = h + layer.mix(softmax_attention(*layer.project(h).chunk(3, dim=1), 2))
        return h + layer.shrink(layer.expand(layer.feed_norm(h)).relu())

    h, order = affine(model.project, x).relu(), model.blocks.members[:40]
    blocks = [encoded(model.within, h[members]) for members in order.split(14)]
    summaries = encoded(model.between, torch.stack([each.mean(0) for each in blocks]))
    h = torch.cat(blocks)
    h = h + model.fuse(torch.cat([h, summaries[torch.arange(40) // 14]], dim=1)).relu()
    first = affine(model.classify, h[order.argsort()])
    assert_equals(model, first)

    h = affine(model.convolutions[0], normalised(links) @ x).relu()
    second, labels = affine(model.convolutions[1], normalised(links) @ h), torch.arange(10) % 3
    loss = sum(
        0.7 * F.cross_entropy(own[:10], labels)
        + 0.3 * F.cross_entropy(0.3 * own[10:], (0.3 * other[10:]).softmax(1))
        for own, other in ((first, second), (second, first))
    )
    assert_same_function(model.training_loss(torch.arange(10), labels), loss, model.parameters())


@pytest.mark.parametrize("is_exact", [True, False])
def test_grit_updates_a_vector_for_each_pair(graph, monkeypatch, is_exact):
    monkeypatch.setattr(grit, "EXACT_UP_TO", 10)
    model, x, links = raw("grit", graph, steps=4, keys=6, exact=is_exact)
    walks = torch.stack([F.normalize(links, p=1).matrix_power(k) for k in range(4)], dim=2)
    is_key = torch.zeros(40, 40, dtype=bool).scatter(1, model.keys, True)
    assert is_key.diag().all()
    assert (is_key.sum(1) == (40 if is_exact else 6)).all()
    assert (model.approximation() is None) == is_exact
    reached = walks.sum(2)
    assert ((reached * ~is_key).amax(1) <= reached.gather(1, model.keys).amin(1) + 1e-6).all()

    h = affine(model.project, x) + affine(model.from_returns, walks.diagonal().T)
    pairs = model.from_walks(walks)
    for layer in model.layers:
        products = (layer.query(h)[:, None] + layer.key(h)) * layer.pair_scale(pairs)
        e = (products.relu().sqrt() - (-products).relu().sqrt() + layer.pair_shift(pairs)).relu()
        by_head = e.view(40, 40, 2, 16)
        scores = torch.einsum("ijhd,hd->ijh", by_head, layer.scorer[..., 0]).clamp(-5, 5)
        shares = scores.masked_fill(~is_key[..., None], -math.inf).softmax(1)
        values = layer.value(h).view(40, 2, 16)
        values = values + torch.einsum("ijhd,hdc->ijhc", by_head, layer.pair_value)
        heard = torch.einsum("ijh,ijhd->ihd", shares, values).flatten(1)
        plain, by_degree = layer.degree_scales
        h = layer.norm(h + layer.mix(heard * (plain + by_degree * links.sum(1).log1p()[:, None])))
        h = layer.feed_norm(h + layer.shrink(layer.expand(h).relu()))
        if layer.pair_mix:
            pairs = layer.pair_norm((pairs + layer.pair_mix(e)).flatten(0, 1)).view_as(pairs)
    assert_equals(model, affine(model.classify, h))
