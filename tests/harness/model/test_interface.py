"""Methods that use labels, fit themselves or train in their own way."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch

import harness
from harness.check.bench import SPLIT
from harness.check.contract import check_model
from harness.data.load import load_dataset
from harness.fit.training import Trainer
from harness.model import Choice, Integer, Linear, LogUniform, Method, Model, PyGModel, When
from harness.results.records import Trial
from harness.running.driver import run_request
from harness.search.covering import covering
from harness.search.sampling import suggest
from tests.helpers import ROOT, TINY, requested

pytestmark = pytest.mark.usefixtures("cli")
EXAMPLES = [
    "uses_labels.py:LabelReuse",
    "own_fit.py:Forest",
    "own_fit.py:TwoStages",
    "own_training.py:Annealed",
    "pyg_signatures.py:TakesWeights",
    "pyg_signatures.py:TakesData",
]
LABEL_REUSE, _, TWO_STAGES, ANNEALED, *_ = (f"{ROOT}/examples/{name}" for name in EXAMPLES)


def cell_of(model, dataset="synthetic-mixed", out="out", **options):
    request = requested(TINY, [model], [dataset], **options, out=out, track=False, quiet=True)
    return run_request(request)[1][0]


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.slow
def test_an_example_passes_check_and_runs(name):
    spec = f"{ROOT}/examples/{name}"
    assert [problem for _, problem in check_model(spec) if problem] == []
    assert cell_of(spec, splits=1).complete


@pytest.mark.parametrize(
    "model", [LABEL_REUSE, TWO_STAGES, "label-propagation", "correct-and-smooth", "boosted-trees"]
)
@pytest.mark.slow
def test_wrong_test_labels_change_no_prediction(model):
    def predicted(out, part):
        data = load_dataset("synthetic-homophilous")
        labels, nodes = data.labels.copy(), getattr(data.splits[0], part, [])
        labels[nodes] = (labels[nodes] + 1) % 3
        (search,) = cell_of(model, replace(data, labels=labels), out, splits=1).searches
        return np.load(Path(out, "records", "probabilities", f"{search.finals[0]}.npy"))

    clean = predicted("clean", "none")
    assert np.array_equal(clean, predicted("wrong-test", "test"))
    assert not np.array_equal(clean, predicted("wrong-training", "train"))


LATEST = {}


def latest_labels(graph):
    known = torch.zeros(graph.num_nodes, graph.num_classes)
    known[LATEST["nodes"], LATEST["labels"]] = 1
    return known


class CachingMethod(Method):
    def fit(self, training):
        LATEST.update(nodes=training.nodes, labels=training.labels)
        self.known = self.graph.cached(latest_labels)

    def predict(self, nodes):
        return self.known[nodes]


class CachingModel(Model):
    def __init__(self, graph):
        super().__init__(graph)
        self.scale = torch.nn.Parameter(torch.ones(()))

    def receive_labels(self, nodes, labels):
        LATEST.update(nodes=nodes, labels=labels)

    def forward(self, nodes):
        return self.scale * self.graph.cached(latest_labels)[nodes]


@pytest.mark.parametrize("model", [CachingMethod, CachingModel])
def test_no_cached_input_carries_labels_to_another_split(model):
    """Knowing no test node, each calls them all class 0. Another split's labels would help."""
    assert cell_of(model, trials=1).scores == pytest.approx([100 / 3] * 3)


class Plain(Model):
    def __init__(self, graph, size=1):
        super().__init__(graph)
        self.linear = Linear(graph.num_features, graph.num_classes)

    def forward(self, nodes):
        return self.linear(self.graph.x)[nodes]


def test_an_own_loss_optimiser_and_schedule_equal_a_plain_loop():
    from harness.check.bench import awkward_graph
    from harness.study.protocol import Protocol

    class Own(Plain):
        def training_loss(self, nodes, labels):
            return torch.nn.functional.multi_margin_loss(self(nodes), labels)

        def build_optimiser(self, lr, weight_decay):
            return torch.optim.SGD(self.parameters(), lr, 0.9, weight_decay=weight_decay)

        def build_schedule(self, optimiser):
            return torch.optim.lr_scheduler.StepLR(optimiser, 2)

    ours, plain = Own(awkward_graph()), Own(awkward_graph())
    plain.load_state_dict(ours.state_dict())
    trainer = Trainer(ours, SPLIT, {"lr": 0.5, "weight_decay": 0.1})
    trainer.train(trainer.new_history(Protocol(max_epochs=5)))
    schedule = plain.build_schedule(optimiser := plain.build_optimiser(0.5, 0.1))
    for _ in range(5):
        optimiser.zero_grad()
        plain.training_loss(*map(torch.tensor, (SPLIT.train_nodes, SPLIT.train_labels))).backward()
        optimiser.step()
        schedule.step()
    assert torch.equal(ours.linear.weight, plain.linear.weight)


def test_first_trials_come_first_and_a_condition_holds():
    (search,) = cell_of(ANNEALED, trials=12, splits=1).searches
    tried = [trial.settings for trial in search.trials]
    assert (tried[1]["layer"], tried[1]["heads"], tried[1]["lr"]) == ("gat", 4, 0.005)
    assert {each["heads"] for each in tried if each["layer"] == "sage"} == {1}
    assert {each["depth"] for each in tried} <= {1, 2, 3}
    assert len({each["depth"] for each in tried}) > 1


def test_a_log_range_can_include_zero():
    space = {"decay": LogUniform(1e-3, 1e-2, or_zero=True), "count": Integer(1, 9, log=True)}
    earlier = [Trial(settings={"decay": 0.0, "count": 99}, state="complete", scores=[], estimate=1)]
    drawn = [suggest(space, earlier, seed) for seed in range(20)]
    assert all(each[name] in space[name] for each in drawn for name in space)
    assert any(each["decay"] == 0 for each in drawn)
    spread = islice(covering(space, {"decay": 0.0, "count": 1}, 0), 40)
    assert 4 <= sum(each["decay"] == 0 for each in spread) <= 16


def plain(**members):
    return type("Faulty", (Plain,), members)


def method(predict):
    return type("Faulty", (Method,), {"fit": lambda *_: None, "predict": predict})


def wrapped(forward):
    network = type("Network", (torch.nn.Linear,), {"forward": forward})
    return type("Faulty", (PyGModel,), {"build": lambda self, features, classes: network(1, 1)})


MISUSES = {
    "must define fit": type("Faulty", (Method,), {}),
    "one probability for each class": method(lambda self, nodes: np.zeros(len(nodes))),
    "give probabilities": method(lambda self, nodes: -np.ones((len(nodes), 3))),
    "subclass Method": type("Faulty", (Model,), {}),
    "super().__init__": type("Faulty", (Method,), {"__init__": lambda self, graph: None}),
    "tensor of one number": plain(training_loss=lambda *_: 1.0),
    "torch.optim optimiser": plain(build_optimiser=lambda *_: "adam"),
    "lr_scheduler schedule": plain(build_schedule=lambda *_: 0.5),
    "did you mean 'size'": plain(try_first=[{"sise": 2}]),
    "list of dicts": plain(try_first={"size": 2}),
    "in When of Faulty": plain(space={"size": When("kind", 1, Choice(1, 2))}),
    "depends on itself": plain(space={"size": When("size", 1, Choice(1, 2))}),
    "use Choice": plain(space={"size": [1, 2]}),
    "needs 'angles'": wrapped(lambda self, x, edge_index, angles: x),
    "the logits alone": wrapped(lambda self, data: (data.x, None)),
}


@pytest.mark.parametrize(("words", "model"), MISUSES.items(), ids=MISUSES)
def test_a_misuse_gets_one_line_and_fails_only_its_own_cells(words, model):
    (problem,) = [problem for _, problem in check_model(model) if problem]
    assert words in problem and "\n" not in problem
    with pytest.warns(UserWarning, match="Faulty on synthetic-mixed failed"):
        frame = harness.run([model, "mlp"], suite=TINY, trials=1, splits=1, quiet=True)
    assert list(frame.state) == ["failed", "complete"]


def test_a_wrapper_with_its_own_forward_may_call_its_module_as_it_likes():
    class Own(wrapped(lambda self, x, weight, rows: self.bias + (x @ weight)[rows])):
        def forward(self, nodes):
            return self.network(self.graph.dense_x, torch.eye(32, 3), nodes)

    assert cell_of(Own, trials=1, splits=1).complete
