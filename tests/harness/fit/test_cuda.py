"""These need a CUDA card, and skip without one. `make gpu` runs them."""

from typing import get_args

import numpy as np
import pytest
import torch

from harness.check.bench import NODES, SPLIT, awkward_graph
from harness.fit.building import refusal
from harness.fit.memory import memory_limit
from harness.fit.methods import fit_method
from harness.fit.process import prepare_torch
from harness.model import Model
from harness.model.randomness import seed_everything
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import find_encoding, find_model
from harness.plugins.pairs import Pair
from harness.study.protocol import Protocol
from heterpos.options import Encoding
from tests.golden import cases_of
from tests.helpers import ROOT, TINY, WITHOUT_FIGURES, finish, make, scores, start

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA card")
CUDA = torch.device("cuda")
NETWORKS = [name for name in builtin_modules() if issubclass(find_model(name), Model)]


@pytest.fixture(autouse=True)
def prepared():
    before = torch.get_deterministic_debug_mode()
    prepare_torch("cuda")
    yield
    torch.set_deterministic_debug_mode(before)


def fitted(model, case, encoding=None):
    """Every epoch's numbers, and the logits of the kept one."""
    pair = Pair(model, encoding and find_encoding(encoding))
    settings = pair.default_settings() | case
    settings |= {"warmup": 5} if "warmup" in settings else {}
    graph = awkward_graph().view(device=CUDA)
    if reason := refusal(pair, graph, settings):
        pytest.skip(reason)
    seed_everything(0)
    found = fit_method(pair.build(graph, settings), SPLIT, settings, Protocol(max_epochs=12))
    logits = found.logits(torch.arange(NODES, device=CUDA))
    return found.history.train_loss, found.history.val_loss, logits.tolist()


@pytest.mark.parametrize("name", builtin_modules())
def test_every_model_gives_the_same_numbers_twice(name):
    for case in cases_of(name):
        assert fitted(find_model(name), case) == fitted(find_model(name), case), case


@pytest.mark.parametrize("encoding", get_args(Encoding))
def test_every_encoding_gives_the_same_numbers_twice(encoding):
    model, case = find_model("mpformer"), {"encoding": encoding}
    assert fitted(model, case) == fitted(model, case)


@pytest.mark.parametrize("encoding", builtin_modules("encoding"))
def test_every_named_encoding_gives_the_same_numbers_twice(encoding):
    model = find_model("nagphormer")
    assert fitted(model, {}, encoding) == fitted(model, {}, encoding)


@pytest.mark.parametrize("name", NETWORKS)
def test_the_card_computes_what_the_cpu_does(name):
    for case in cases_of(name):
        on_cpu = make(name, awkward_graph(), **case)
        on_card = make(name, awkward_graph().view(device=CUDA), **case)
        on_card.load_state_dict(on_cpu.state_dict())
        found = []
        for model in (on_cpu, on_card):
            logits = model(torch.arange(0, NODES, 3, device=model.graph.device))
            weights = [x for x in model.parameters() if x.requires_grad]
            gradients = torch.autograd.grad(logits.sin().sum(), weights, materialize_grads=True)
            found.append((logits, gradients))
        torch.testing.assert_close(*found, atol=2e-3, rtol=2e-3, check_device=False)


def test_the_memory_limit_is_the_cards():
    assert memory_limit(CUDA) == torch.cuda.get_device_properties(CUDA).total_memory / 2


def test_a_run_gives_the_same_table_however_the_fits_share_the_card(tmp_path):
    models = f"gcn,mpformer,{ROOT / 'examples' / 'my_model.py'}:MyNet"
    command = [*WITHOUT_FIGURES, "run", "--suite", TINY, "--models", models, "--no-tracking"]
    ways = {"alone": ["cuda", "--jobs", 1], "shared": ["cuda:0,cuda:0", "--jobs", 3]}
    runs = [start(*command, "--out", tmp_path / way, "--device", *ways[way]) for way in ways]
    for process in runs:
        finish(process)
    alone, shared = (scores(tmp_path / way) for way in ways)
    assert np.isfinite(alone.test).all() and alone.equals(shared)
