"""What each revision computes in a few steps. `python -m tests.golden` records new revisions."""

import json
import sys

import numpy as np
import torch

from harness.check.bench import LABELS, NODES, SPLIT, TARGET, awkward_graph
from harness.fit.methods import fit_method
from harness.fit.process import prepare_torch
from harness.fit.task import Supervision
from harness.fit.training import LOOP_REVISION
from harness.model import Linear, Model, PairEncoding
from harness.model.randomness import seed_everything
from harness.model.space import unconditional
from harness.ops.links import binary_links
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import find_encoding, find_model
from harness.plugins.pairs import Pair
from harness.plugins.settings import default_settings
from harness.plugins.spaces import search_space
from harness.study.protocol import Protocol
from tests.helpers import FIXTURES

FILE = FIXTURES / "golden.json"
LOOP = "the training loop"
# Far above what another processor's rounding does in so few steps, and below any real change.
TOLERANCE = 2e-4
# What large graphs switch on, for the models that have these settings.
SMALL = {"depth": 4, "hops": 3, "width": 64}
LARGE_GRAPH = {"attention": "blocks", "block_size": 16, "batch_size": 16, "shell_cap": 3}


class Convex(Model):
    """Rounding does not grow in it, so it can train long enough to show all of Adam and stop."""

    def __init__(self, graph):
        super().__init__(graph)
        self.linear = Linear(graph.num_features, graph.num_classes)

    def forward(self, nodes):
        return self.linear(self.graph.x)[nodes]


ENCODINGS = [
    f"{'transformer' if issubclass(find_encoding(name), PairEncoding) else 'nagphormer'}+{name}"
    for name in builtin_modules("encoding")
]


def pair_of(name):
    model, _, encoding = name.partition("+")
    return Pair(find_model(model), find_encoding(encoding) if encoding else None)


def connected_graph():
    """With no repeated eigenvalue, whose eigenvectors any processor could choose otherwise."""
    graph, nodes = awkward_graph(), np.arange(NODES)
    ring = binary_links(nodes, np.roll(nodes, 1), NODES)
    return graph.view(stored_links=(graph.stored_links + ring).sign())


def revision_of(name):
    if name in ENCODINGS:
        return pair_of(name).encoding.revision + pair_of(name).model.revision
    return LOOP_REVISION if name == LOOP else find_model(name).revision


def cases_of(name):
    """The defaults, two opposite corners of the search space, and the large-graph options."""
    if name == LOOP:
        return [{"keep": "metric"}, {"keep": "loss"}]
    if name in ENCODINGS:
        return [{}]
    model = find_model(name)
    space = search_space(model, {"lr": None, "weight_decay": None}, directed=True)
    ends = {key: unconditional(values).extremes for key, values in space.items()}
    # Rounding grows too fast in the largest networks.
    ends |= {key: (ends[key][0], limit) for key, limit in SMALL.items() if key in ends}
    corners = [{key: values[end] for key, values in ends.items()} for end in (0, -1)]
    large = {key: value for key, value in LARGE_GRAPH.items() if key in default_settings(model)}
    return [{}, *corners, *([large] if large else [])]


def numbers(name, case):
    train, val, labels = np.arange(0, NODES, 2), np.arange(1, NODES, 2), LABELS.copy()
    rule = {"selection": "shared", "seed": 0, "max_epochs": 3, "patience": 5, "keep": "loss"}
    if name == LOOP:
        labels[::7] = 0  # so that it overfits, and stops early
        pair, settings = Pair(Convex), default_settings(Convex) | {"lr": 0.1}
        rule |= case | {"max_epochs": 200}
    else:
        pair = pair_of(name)
        settings = pair.default_settings() | case
        settings |= {"lr": 1e-3, "weight_decay": 0.05} if "lr" in settings else {}
        settings |= {"warmup": 1} if "warmup" in settings else {}
    seed_everything(0)
    supervision = Supervision(train, labels[train], val, labels[val], TARGET, SPLIT.metric)
    built = pair.build(connected_graph() if name in ENCODINGS else awkward_graph(), settings)
    for parameter in built.parameters() if isinstance(built, Model) else ():
        # Adam takes a whole step along a gradient that is only rounding. Off zero, weight decay
        # gives each entry a real one.
        parameter.data += 0.05 * (1 + torch.rand_like(parameter)) * parameter.data.eq(0)
    if name != LOOP and isinstance(built, Model):
        rule["keep"] = "last"
    fitted = fit_method(built, supervision, settings, Protocol(**rule))
    history, kept = fitted.history, fitted.logits(torch.arange(2)).log_softmax(1).flatten()
    found = [len(history.val), *history.train_loss[-3:], *history.val_loss[-1:], *kept.tolist()]
    return [round(value, 6) for value in found]


def unchanged(name, entry):
    return all(
        np.allclose(numbers(name, case), expected, rtol=TOLERANCE, atol=TOLERANCE)
        for case, expected in entry["cases"]
    )


def main():
    prepare_torch()
    golden = json.loads(FILE.read_text()) if FILE.exists() else {}
    for name in (LOOP, *builtin_modules(), *ENCODINGS):
        if name not in golden or revision_of(name) > golden[name]["revision"]:
            cases = [[case, numbers(name, case)] for case in cases_of(name)]
            golden[name] = {"revision": revision_of(name), "cases": cases}
        elif not unchanged(name, golden[name]):
            sys.exit(f"{name} computes other numbers now; raise its revision first")
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in golden.items()]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
