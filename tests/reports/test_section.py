"""A paper's experimental section from one suite, and the page that opens a report."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.reports.figures import overview, variants
from harness.reports.latex import to_latex
from harness.reports.sweeps import sweeps
from harness.reports.tables.accuracy import accuracy_table
from harness.reports.tables.paired import claims_table
from harness.reports.verdict import answer
from harness.results.read import load_results
from harness.results.records import Fit
from harness.studies.suite import load_suite
from tests.helpers import ROOT, assert_one_line_error, finish, start
from tests.reports.made_up import large_table
from tests.reports.test_claims import lines_of, table_of
from tests.typesetting import needs_latex

# The example, with less of everything.
BRIEF = """
extends = "experiments.toml"
trials = 2
homophily = [0.1, 0.6]
training = { max_epochs = 3 }
"""


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = shutil.copytree(ROOT / "examples/paper", tmp_path_factory.mktemp("paper") / "mine")
    (folder / "brief.toml").write_text(BRIEF)
    options = ["--suite", "brief.toml", "--out", "results/experiments", "--jobs", 1]
    finish(start("-m", "harness", "run", *options, "--no-tracking", cwd=folder))
    return folder


def built(folder, source):
    """Compile with BibTeX, and return LaTeX's last log."""
    (folder / "built.tex").write_text(source)
    (folder / "built.aux").unlink(missing_ok=True)
    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode"]
    for command in (latex, ["bibtex"], latex, latex):
        done = subprocess.run([*command, "built"], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.slow
@needs_latex
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_the_example_builds_without_a_warning(paper, columns):
    source = (paper / "paper.tex").read_text().replace("{article}", f"[{columns}]{{article}}")
    assert not re.search("undefined|Overfull|multiply", built(paper, source))
    section = (paper / "results/experiments/section.tex").read_text()
    assert re.findall(r"\\paragraph\{(\w+)", section) == [
        *("Protocol", "Results", "Ablations", "Sensitivity", "Robustness", "Cost", "Details")
    ]
    captions = re.findall(r"\\caption\{(.*?)\}\\label", section)
    assert len(captions) == 12 and max(len(each.split()) for each in captions) <= 45


@pytest.mark.slow
@pytest.mark.figures
@needs_latex
def test_the_tables_of_two_folders_share_a_paper(paper, cli):
    cli("report", "transformers", "--models", "gcn,gps", "--share", paper / "theirs")
    source = r"""\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}
    \input{results/experiments/tables/accuracy}\input{theirs/accuracy}
    \ref{tab:accuracy} \ref{tab:experiments:accuracy} \ref{tab:theirs:accuracy}
    \bibliographystyle{plain}\bibliography{results/experiments/tables/references}\end{document}"""
    assert not re.search("undefined|multiply", built(paper, source))
    assert "±" in (paper / "theirs/report.html").read_text()
    assert "GCN" in cli("report", paper / "theirs").out.upper()


@pytest.mark.slow
def test_ablations_and_sweeps_have_their_own_table_and_plot(paper):
    folder = paper / "results/experiments"
    results, tables = load_results(folder), folder / "tables"
    assert "HopMixer with" not in (tables / "accuracy.csv").read_text()
    ticks = pd.read_csv(tables / "ablations.csv").iloc[:3].fillna("")
    assert ticks.iloc[:, :2].to_numpy().tolist() == [["✓", "✓"], ["", "✓"], ["✓", ""]]
    compared = harness.compare(folder, "HopMixer", "HopMixer without own features")
    assert ticks.Gain[1].lstrip("'").startswith(f"{compared.gain.iloc[-1]:+z.1f} [")
    ablated = results.cells["HopMixer without layer norm", "synthetic-homophilous"]
    assert {(x.settings["layer_norm"], len(x.trials)) for x in ablated.searches} == {(False, 2)}
    assert [sorted(set(x.value)) for x in sweeps(results).values()] == [[1, 2, 3]] * 2
    *_, by_homophily = panels = variants.robustness(results.main()).axes
    assert [len(axis.collections) for axis in panels] == [4] * 3  # a band for each model
    assert list(by_homophily.lines[0].get_xdata()) == [10, 60]
    measured = [x.homophily for x in results.manifest.datasets.values() if x.nodes == 900]
    assert measured == pytest.approx([0.1, 0.6], abs=0.03)


@pytest.mark.slow
def test_the_cost_and_the_settings_can_be_read_off(paper):
    folder = paper / "results/experiments"
    cell = load_results(folder).cells["gcn", "synthetic-homophilous"]
    cost = pd.read_csv(folder / "tables/cost.csv").set_index(["Dataset", "Model"])
    line = cost.loc["synthetic-homophilous", "gcn"]
    assert line.Epoch == pytest.approx(np.mean([x.seconds for x in cell.fits]) * 1000 / 3, abs=0.06)
    assert 0 < line.Inference < 3 * line.Epoch
    assert "HopMixer (a)" in (speed := (folder / "tables/speed.csv").read_text())
    assert "tuned kernels" in speed
    chosen = pd.read_csv(folder / "tables/settings.csv").set_index(["Model", "Setting"])
    widths = sorted(search.settings["width"] for search in cell.searches)
    assert chosen.loc[("gcn", "width"), "synthetic-homophilous"] == str(widths[1])


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("ablations.x = { residual = false }", "reference"),
        ("reference = 'gcn'\nablations.x = {}", "changes nothing"),
        ("reference = 'gcn'\nablations = ['residual']", "ablations.NAME"),
        ("reference = 'gcn'\nsweeps.depth = 3", "sweeps.depth"),
        ("reference = 'gcn'\nsweeps.dept = [1, 2]", "depth"),
    ],
)
def test_a_wrong_ablation_or_sweep_is_named(cli, lines, said):
    Path("s.toml").write_text(f"extends = 'demo'\n{lines}")
    assert_one_line_error(cli("run", "--suite", "s.toml"), said)


def test_an_ablation_keeps_the_references_pins_and_stopping_rule(cli):
    Path("s.toml").write_text(
        "models = ['gcn']\nreference = 'gcn'\nablations.'a: b' = { depth = 1 }\n"
        "[model.gcn]\nsettings = { width = 8, depth = 4 }\non.cora = { depth = 5 }\n"
        "training = { patience = 7 }"
    )
    study = load_suite("s.toml")
    assert study.resolve(study.models[1], "cora") == ("gcn", {"width": 8, "depth": 1})
    assert study.protocol_of(study.models[1], "cora").patience == 7


@pytest.mark.parametrize(
    ("means", "marked", "said"),
    [
        ({"a": 80, "b": 79.9, "c": 70, "d": 70}, ["b"], "No rival in its column"),
        ({"a": 80, "b": 79.9, "c": 79.9, "d": 70}, ["d"], "A rival in its column"),
        ({"a": 80, "b": 79.9}, [], "No model is shown to be better than another"),
    ],
)
def test_the_mark_goes_on_the_ties_or_the_losses_whichever_are_fewer(means, marked, said):
    table = accuracy_table(table_of(means))
    assert [row for row, (score,) in lines_of(table).items() if score.marks] == marked
    assert said in to_latex(table)


def test_what_holds_for_a_whole_row_is_marked_once():
    results = large_table()
    for name in results.manifest.datasets:
        results.cells["graphormer", name].fits[0].approximation = "blocks"
    table = accuracy_table(results)
    mark = table.notes["Approximation: blocks."]
    lines = [line for group in table.groups for line in group]
    assert [x.text for line in lines for x in line if mark in x.marks] == ["graphormer"]


def test_a_long_caption_goes_on_under_its_table():
    table = claims_table(table_of({"Mine": 80, "gcn": 70}, graphs="ab"))
    caption, rest = re.search(r"\\caption\{(.*?)\}\\label(.*)", to_latex(table), re.DOTALL).groups()
    assert len(caption.split()) <= 45 < len(table.caption.split()) and "in blocks" in rest


def test_the_answer_takes_three_lines():
    mine, best, graph = answer(table_of({"Mine": 80, "gcn": 85, "mlp": 60}, graphs="abc"))
    assert mine.startswith("Is Mine better? Its strongest rival is GCN. It gains -5.0")
    assert best.startswith("GCN has the best mean on a, b and c. On 3 of the 3")
    assert graph == "Using the edges is shown to help on 3 of 3 graphs."


def test_the_first_epochs_do_not_flatten_the_learning_curves():
    results = table_of({"gcn": 80, "mlp": 60})
    for cell in results.complete():
        curve = [-1000, -100, *np.linspace(0, cell.merit, 40)]
        cell.fits[0] = Fit(split=0, seed=0, test=0, curves={"val": curve})
    low, high = overview.learning(results).axes[0].get_ylim()
    assert -150 < low < 0 and high >= 80


def test_heterpos_as_an_encoding_has_its_bounds(run):
    run("--models", "mpformer", "--encodings", "none,heterpos,learned", "--trials", 1)
    bounds = pd.read_csv("out/tables/theory.csv").set_index("Model")["Eq. 26"]
    assert bounds.notna().to_dict() == {"mpformer+none": False, "mpformer+heterpos": True}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--label-column", "x"], "--label-column"),
        (["--trials", 1, "--starts", "webkb"], "--starts"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(run, options, said):
    assert_one_line_error(run(*options), said)
