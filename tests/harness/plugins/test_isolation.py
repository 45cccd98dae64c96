"""No model changes another's score, and no edit leaves stale fits in use."""

import json
from pathlib import Path

import pytest
import torch

import harness
from harness.model import Linear, Model
from tests.helpers import TINY, scores

HEAD = """
import torch
from torch import nn
from harness.model import Linear, Model, PyGModel

class Plain(Model):
    def __init__(self, graph):
        super().__init__(graph)
        self.linear = Linear(graph.num_features, graph.num_classes)

    def forward(self, nodes):
        return self.linear(self.graph.x)[nodes]
"""
SPOILERS = {
    "dense features": "graph.dense_x.zero_()",
    "sparse features": "getattr(graph.x, 'values').zero_()",
    "stored features": "graph.stored_features.data[:] = 0",
    "a cached adjacency": "graph.adjacency('gcn', True).values.zero_()",
    "links": "graph.links.data[:] = 0",
    "torch's dtype": "torch.set_default_dtype(torch.float64)",
}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def of(model, folder="out"):
    frame = scores(folder)
    return frame[frame.model == model].reset_index(drop=True)


@pytest.mark.parametrize("spoiler", SPOILERS.values(), ids=SPOILERS)
@pytest.mark.slow
def test_a_model_cannot_change_what_the_next_is_given(run, spoiler):
    body = f"class Mine(Plain):\n    def __init__(self, graph):\n        {spoiler}\n"
    write("own.py", HEAD + body + "        super().__init__(graph)\n")
    run("--models", "gcn", "--trials", 1, "--out", "alone")
    run("--models", "own.py:Mine,gcn", "--trials", 1)
    assert of("gcn").equals(of("gcn", "alone"))


def test_in_place_dropout_scores_as_the_usual_kind(run):
    network = """
class Network(nn.Module):
    def __init__(self, features, classes, inplace):
        super().__init__()
        self.drop, self.linear = nn.Dropout(0.5, inplace), nn.Linear(features, classes)

    def forward(self, x, edge_index):
        return self.linear(self.drop(x))

class Usual(PyGModel):
    def build(self, features, classes):
        return Network(features, classes, False)

class InPlace(PyGModel):
    def build(self, features, classes):
        return Network(features, classes, True)
"""
    write("own.py", HEAD + network)
    run("--models", "own.py:InPlace,own.py:Usual", "--trials", 1)
    assert of("InPlace").test.equals(of("Usual").test)


def test_two_projects_each_get_their_own_helper(run):
    for name, extra in (("First", 0), ("Second", 1000)):
        write(f"{name}/layers.py", f"EXTRA = {extra}")
        model = f"""
from layers import EXTRA
class {name}(Plain):
    def __init__(self, graph):
        super().__init__(graph)
        self.extra = nn.Parameter(torch.zeros(EXTRA))
"""
        write(f"{name}/net.py", HEAD + model)
    run("--models", "First/net.py:First,Second/net.py:Second", "--trials", 1)
    assert of("Second").parameters[0] - of("First").parameters[0] == 1000


def test_a_distant_helper_a_read_file_and_rerun_each_make_the_fits_again(run):
    model = """
import json, pathlib, sys
sys.path.append(str(pathlib.Path(__file__).parents[1]))
from lib.sizes import A
B = json.loads(pathlib.Path(__file__).with_name("config.json").read_text())
class Mine(Plain):
    def __init__(self, graph):
        super().__init__(graph)
        self.extra = nn.Parameter(torch.zeros(A + B))
"""
    write("src/net.py", HEAD + model)
    write("lib/sizes.py", "A = 1")
    write("src/config.json", "1")

    def counts(*options):
        output = run("--models", "mlp,src/net.py:Mine", "--trials", 1, *options).err
        return output.splitlines()[-1].split(", in")[0], of("Mine").parameters[0]

    size = counts()[1]
    assert counts() == ("0 fits computed, 6 reused", size)
    write("lib/sizes.py", "A = 2")
    assert counts() == ("3 fits computed, 3 reused", size + 1)
    write("src/config.json", json.dumps(2))
    assert counts() == ("3 fits computed, 3 reused", size + 2)
    assert counts("--rerun", "Mine") == ("3 fits computed, 3 reused", size + 2)
    assert counts() == ("0 fits computed, 6 reused", size + 2)


def test_a_class_edited_in_a_notebook_reruns(cli, capsys):
    def computed(extra):
        cell = {"__name__": "__main__"}
        exec(HEAD.replace("[nodes]", f"[nodes] * {extra}"), cell)
        harness.run(cell["Plain"], suite=TINY, trials=1, out="out", track=False)
        return capsys.readouterr().err.splitlines()[-1].split()[0]

    assert [computed(1), computed(1), computed(2)] == ["3", "0", "3"]


def noise(graph):
    return torch.rand(graph.num_nodes, graph.num_classes)


class Noisy(Model):
    def __init__(self, graph):
        super().__init__(graph)
        self.noise = graph.cached(noise)
        self.linear = Linear(graph.num_features, graph.num_classes)

    def forward(self, nodes):
        return (self.linear(self.graph.x) + self.noise)[nodes]


def test_a_random_cached_input_does_not_depend_on_the_fit_that_made_it(graph):
    built = []
    for view, seed in ((graph, 1), (graph, 2), (graph.uncached(), 2)):
        torch.manual_seed(seed)
        built.append(Noisy(view))
    assert torch.equal(built[1].noise, built[2].noise)
    assert torch.equal(built[1].linear.weight, built[2].linear.weight)
