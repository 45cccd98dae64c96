import shutil
from pathlib import Path

import pytest
import torch
from torch_geometric.data import Data

import harness
from harness.data.load import load_dataset
from harness.model import Linear, Model
from tests.helpers import ROOT, TINY, WITHOUT_FIGURES, assert_one_line_error, finish, scores, start

EXAMPLES = ROOT / "examples"
TWO_MODELS = """
from harness.model import Linear, Model
from beside_{name} import scale

class First(Model):
    def __init__(self, graph):
        super().__init__(graph)
        self.linear = Linear(graph.num_features, graph.num_classes)

    def forward(self, nodes):
        return scale(self.linear(self.graph.x)[nodes])

class Second(First):
    def forward(self, nodes):
        return 2 * super().forward(nodes)
"""


@pytest.fixture
def own(run, tmp_path):
    """Runs gcn beside the two models of ./own.py."""
    Path("own.py").write_text(TWO_MODELS.format(name=tmp_path.name))
    Path(f"beside_{tmp_path.name}.py").write_text("def scale(x):\n    return x\n")
    return lambda: run("--models", "gcn,own.py:First,own.py:Second", "--trials", 1)


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def test_editing_a_model_reruns_its_cells_and_no_others(own, tmp_path):
    assert "9 fits computed" in own().err
    edit("own.py", "2 *", "3 *")
    assert "3 fits computed, 6 reused" in own().err
    edit(f"beside_{tmp_path.name}.py", "return x", "return 1 * x")
    assert "6 fits computed, 3 reused" in own().err


def test_an_error_shows_the_users_traceback_and_fails_only_its_cells(own):
    edit("own.py", "2 * super", "1 / 0 * super")
    result = own()
    assert result.status == 1
    assert 'own.py", line 15, in forward' in result.err and "ZeroDivisionError" in result.err
    assert "training.py" not in result.err
    assert "failed" in result.out and set(scores().model) == {"gcn", "First"}


def test_a_file_that_cannot_be_imported_fails_only_its_cells(own):
    edit("own.py", "class Second(First):", "class Second(First)")
    result = own()
    assert result.status == 1 and "SyntaxError" in result.err
    assert set(scores().model) == {"gcn"}


def test_a_wrong_class_is_named(own, run):
    assert_one_line_error(run("--models", "own.py:Frist"), "did you mean 'First'")
    assert_one_line_error(run("--models", "torch.nn:Linear"), "PyGModel")


@pytest.mark.parametrize("model", ["my_model.py:MyNet", "fast_model.py:Smoothed"])
def test_the_example_models_pass_check(cli, model):
    result = cli("check", EXAMPLES / model)
    assert result.status == 0 and result.out.count("ok  ") == 9


def test_check_fails_a_broken_model(own, cli):
    edit("own.py", "2 * super", "0 * super")
    result = cli("check", "own.py:Second")
    assert result.status == 1 and "FAILED  training lowers the loss" in result.out


@pytest.mark.slow
def test_a_file_and_a_module_run_in_real_workers(tmp_path):
    (tmp_path / "package").mkdir()
    shutil.copy(EXAMPLES / "fast_model.py", tmp_path / "package")
    models = f"{EXAMPLES}/my_model.py:MyNet,package.fast_model:Smoothed"
    options = ["--suite", TINY, "--models", models, "--jobs", 1, "--no-tracking"]
    finish(start(*WITHOUT_FIGURES, "run", *options, cwd=tmp_path))
    assert set(scores(tmp_path / "results" / "tiny").model) == {"MyNet", "Smoothed"}


@pytest.mark.slow
def test_the_api_example_runs_without_a_file_as_in_a_notebook(tmp_path):
    code = (EXAMPLES / "python_api.py").read_text()
    output = finish(start("-c", code.replace("trials=2", "jobs=1, trials=2"), cwd=tmp_path))
    assert "MySage" in output and "mean" in output and "failed" not in output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_library_example_runs():
    assert "tensor([" in finish(start(EXAMPLES / "heterpos_library.py"))


def test_a_pyg_graph_scores_like_the_same_graph_by_name(cli):
    known = load_dataset("synthetic-mixed")
    data = Data(
        x=torch.tensor(known.features.toarray()),
        y=torch.tensor(known.labels),
        edge_index=torch.tensor([list(ends) for ends in known.links.nonzero()]),
    )
    frame = harness.run("gcn", [data, known.name], suite=TINY, quiet=True)
    by_dataset = frame.groupby("dataset").test.apply(list)
    assert by_dataset["data-1"] == by_dataset[known.name]


def test_the_api_warns_of_a_failed_cell_and_keeps_its_row(cli):
    class Broken(Model):
        def __init__(self, graph):
            super().__init__(graph)
            self.linear = Linear(1, 1)

        def forward(self, nodes):
            raise KeyError("mine")

    with pytest.warns(UserWarning, match="(?s)Broken on synthetic-mixed failed.*mine"):
        frame = harness.run(["mlp", Broken], suite=TINY, trials=1, quiet=True)
    assert list(frame.state) == ["complete"] * 3 + ["failed"]
    assert frame.test.isna().tolist() == [False] * 3 + [True]
