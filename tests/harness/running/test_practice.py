"""Practice, which `conftest.py` cuts to a few epochs on two graphs."""

import re
from pathlib import Path

import pytest

import harness
from harness.check.traits import measure_traits
from harness.data.practice import practice_graphs
from harness.fit.task import Code
from harness.model import Choice, Linear, Model, Uniform, dropout
from harness.planning.shipped import practice_space, shipped_practice
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import find_encoding, find_model
from harness.results.read import load_results
from harness.search.practice import trials_for
from harness.search.proposer import opening
from tests.helpers import ROOT, TINY, planned, scores

SOURCE = """
from torch import nn
from harness.model import Choice, Integer, Linear, Model, Uniform, dropout

class Net(Model):
    space = {"width": Choice(4, 8, 32), "depth": Integer(1, 8), "dropout": Uniform(0.0, 0.8),
             "residual": Choice(False, True)}

    def __init__(self, graph, width=4, depth=1, dropout=0.5, residual=False):
        super().__init__(graph)
        self.rate, self.adds = dropout, residual
        self.first, self.last = Linear(graph.num_features, width), Linear(width, graph.num_classes)
        self.layers = nn.ModuleList(Linear(width, width) for _ in range(depth))

    def forward(self, nodes):
        h = self.first(self.graph.x)
        for layer in self.layers:
            h = self.adds * h + self.graph.adjacency("mean") @ layer(h).relu()
        return self.last(drop(h, self.rate, self.training))[nodes]
""".replace("Uniform, dropout\n", "Uniform, dropout as drop\n")
RENAMED = {"Net": "Other", "width": "z", "depth": "a_k", "dropout": "p", "residual": "b"}
OWN = ["--models", "net.py:Net", "--trials", 6, "--splits", 1]


@pytest.fixture
def net(cli):
    Path("net.py").write_text(SOURCE)


def cell_in(folder):
    (cell,) = load_results(Path(folder)).complete()
    return cell


def test_renaming_a_class_and_all_its_settings_changes_no_trial_and_no_score(run, net):
    body = SOURCE.partition("class ")
    renamed = re.sub(rf"\b({'|'.join(RENAMED)})\b", lambda found: RENAMED[found[1]], body[2])
    Path("other.py").write_text(body[0] + body[1] + renamed)
    found = []
    for model in ("net.py:Net", "other.py:Other"):
        run("--models", model, "--trials", 24, "--splits", 2, "--out", model[:3])
        cell = cell_in(model[:3])
        trials = [trial for search in cell.searches for trial in search.trials]
        found.append(([(x.stage, *x.settings.values(), x.estimate) for x in trials], cell.scores))
    assert found[0] == found[1]
    assert {"list", "move", "growth", "optuna"} <= {stage for stage, *_ in found[0][0]}


class Odd(Model):
    space = {"a": Choice(2, 64), "b": Uniform(0.2, 1.0), "c": Choice(1, 9), "d": Uniform(0.1, 2.0)}

    def __init__(self, graph, a=2, b=0.5, c=1, d=1.0):
        super().__init__(graph)
        self.keep, self.scale = b, d / c
        self.first, self.last = Linear(graph.num_features, a), Linear(a, graph.num_classes)

    def forward(self, nodes):
        hidden = dropout(self.first(self.graph.x), 1 - self.keep, self.training)
        return self.scale * self.last(hidden)[nodes]


def test_sizes_and_noise_are_found_by_what_they_do():
    traits = measure_traits(Code(Odd))
    assert (traits.sizes, traits.noise) == (["a"], {"b": False})


def test_a_model_practises_once_until_its_code_changes(run, cli, net):
    assert "practice, once" in run(*OWN, "--dry-run").out
    assert "Net practises once" in run(*OWN).err
    fits = cell_in("out").cell.practice_fits
    assert fits and f"| {fits} |" in Path("out/tables/effort.md").read_text()
    assert "practises" not in run(*OWN, "--out", "elsewhere").err
    assert "practice, once" not in run(*OWN, "--dry-run").out
    assert scores("elsewhere").equals(scores())
    assert "practises" in run(*OWN, "--rerun", "Net").err
    Path("net.py").write_text(SOURCE.replace(".relu()", ".tanh()"))
    assert "practises" in run(*OWN).err


def test_a_folder_resumes_without_the_cache(run, net, monkeypatch):
    run(*OWN, "--out", "first"), run(*OWN)
    monkeypatch.setattr("harness.planning.practice.cache_folder", lambda: Path("empty"))
    assert "0 fits computed" in run(*OWN).err


def test_an_interrupted_practice_goes_on_to_the_same_list(run, net, monkeypatch):
    whole = int(run(*OWN, "--out", "whole").err.splitlines()[-1].split()[0])
    monkeypatch.setattr("harness.planning.practice.cache_folder", lambda: Path("empty"))
    clock = iter(range(10**6))
    with monkeypatch.context() as patch:
        patch.setattr("harness.running.scheduler.time.monotonic", lambda: next(clock))
        assert "Time is up" in run(*OWN, "--max-time", "100s").err
    computed, _, _, reused, *_ = run(*OWN).err.splitlines()[-1].split()
    assert int(reused) > 0 and int(computed) + int(reused) == whole
    assert scores().equals(scores("whole"))


def test_a_very_small_budget_gives_no_model_a_list(run, net):
    assert "practises" not in run("--models", "gcn,net.py:Net", "--trials", 5).err
    trials = [x for cell in load_results(Path("out")).complete() for x in cell.searches[0].trials]
    assert {trial.stage for trial in trials} == {"declared", "design"}


def test_a_model_practises_beside_a_snapshot(run, cli, net):
    run("--models", "mlp", "--trials", 6, "--out", "theirs")
    cli("report", "theirs", "--share", "shared")
    joined = cli(
        "run", "--from", "shared", "--models", "net.py:Net", "--out", "new", "--no-tracking"
    )
    assert "Net practises once" in joined.err
    assert load_results(Path("new")).cells["Net", "synthetic-mixed"].cell.practice_fits


@pytest.mark.parametrize("task", ["regression", "multi-label"])
def test_a_model_for_one_task_gets_a_list(run, task):
    Path("net.py").write_text(SOURCE.replace("    space =", f"    tasks = [{task!r}]\n    space ="))
    data = practice_graphs(1, [task])[0]
    data.splits[0] = data.splits[0]._replace(test=data.splits[0].val)
    (cell,) = planned(TINY, ["net.py:Net"], [data], trials=6, splits=1, out="out")
    run(*OWN)  # it declines these classes, but has practised by then
    assert "list" in {trial.stage for trial in opening(cell.problem([0]))}


def test_a_model_that_works_on_no_practice_graph_is_still_tuned(run):
    Path("net.py").write_text(
        SOURCE.replace("Linear(graph.num_features, width)", "Linear(32, width)")
    )
    result = run(*OWN)
    assert result.status == 0 and "works on no practice graph" in result.err
    assert [trial.stage for trial in cell_in("out").searches[0].trials[1:]] == ["design"] * 5


def test_an_own_encoding_practises_and_its_rows_open_alike(cli):
    own = f"{ROOT}/examples/node_encoding.py"
    encoding = f"{own}:{re.search(r'class (.*)[(]', Path(own).read_text())[1]}"
    options = {"encodings": ["own", "none", "heterpos", encoding], "trials": 10, "splits": 1}
    harness.run("mpformer", suite=TINY, **options, out="out", track=False, with_figures=False)
    cells = load_results(Path("out")).complete()
    shared = [name for name in cells[1].cell.space if not name.startswith("encoding.")]
    opened = [[[x.settings[k] for k in shared] for x in c.searches[0].trials] for c in cells]
    assert opened == [opened[0]] * 4
    assert cells[3].cell.practice_fits > cells[1].cell.practice_fits


def test_each_split_draws_its_own_list():
    (cell,) = planned("heterophily", ["gcn"], ["synthetic-mixed"])
    lists = [repr(cell.problem([split]).opening_list[:9]) for split in range(10)]
    assert len(set(lists)) > 5


def test_changed_ranges_outdate_that_row_alone(run, monkeypatch):
    run("--trials", 1)
    gcn = find_model("gcn")
    monkeypatch.setattr(gcn, "space", gcn.space | {"width": Choice(16, 1024)})
    run("--trials", 1, "--models", "gcn", "--datasets", "synthetic-hops")
    cells = load_results(Path("out")).cells
    assert [cells[row, "synthetic-mixed"].state for row in ("mlp", "gcn")] == [
        "complete",
        "outdated",
    ]


def test_every_built_in_plug_in_ships_its_practice():
    """If not, run python -m benchmarks.practice."""
    plug_ins = [*map(find_model, builtin_modules())]
    plug_ins += map(find_encoding, builtin_modules("encoding"))
    tuned = [each for each in plug_ins if trials_for(practice_space(each))]
    assert [x for x in tuned if not getattr(shipped_practice(x), "candidates", None)] == []
