"""More tuning, equal size, reproduction, and an appendix that fits."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.results.read import load_results
from harness.results.records import Fit
from tests.helpers import ROOT, TINY, assert_one_line_error, scores
from tests.typesetting import needs_latex, typeset


@pytest.mark.figures
@pytest.mark.slow
def test_the_reviewers_example_answers_its_questions(run):
    result = run("--suite", ROOT / "examples" / "reviewer.toml", "--splits", 1)
    results = load_results(Path("out"))
    assert sorted(data.trials for data in results.manifest.datasets.values()) == [2, 4, 8]
    assert Path("out/figures/budgets.pdf").exists() and " 0 reused" not in result.err
    assert "other ranges of width, lr" in result.out and "5,000 parameters" in " ".join(
        result.out.split()
    )
    fits = [
        Fit.model_validate_json(path.read_text()) for path in Path("out/records/fits").iterdir()
    ]
    assert 2500 < max(fit.parameters for fit in fits) <= 5000
    for cell in results.complete():
        trials = cell.searches[0].trials
        assert len({repr(trial.settings) for trial in trials if trial.scores}) == cell.cell.trials
        assert cell.row == "mlp" or {trial.settings["width"] for trial in trials} <= {8, 32}


def test_a_model_that_cannot_be_made_small_enough_declines(run):
    said = run("--models", "link,mlp", "--max-parameters", 800, "--splits", 1).out
    assert "903 parameters, over the limit of 800" in said and set(scores().model) == {"mlp"}


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("space.widht = [8]", "'width'"),
        ("space.width = { low = 9, high = 2 }", "low below high"),
        ("space.norm = ['bacth']", "'batch'"),
        ("space.width = [8]\nsettings.width = 4", "both pinned"),
    ],
)
def test_a_faulty_range_is_named(run, lines, words):
    Path("s.toml").write_text(f"{TINY.read_text()}\n[model.gcn]\n{lines}")
    assert_one_line_error(run("--suite", "s.toml"), words)


def test_a_share_with_its_code_reproduces_by_its_own_command(run, cli, monkeypatch):
    Path("src").mkdir()
    shutil.copy(ROOT / "examples" / "node_encoding.py", "src")
    Path("src/sizes.py").write_text("UNUSED = 1")
    Path("src/net.py").write_text("import sizes\n" + (ROOT / "examples/fast_model.py").read_text())
    shutil.copy(TINY, "base.toml")
    Path("mine.toml").write_text(
        "extends = 'base.toml'\nmodels = ['src/net.py:Smoothed']\ntrials = 2"
    )
    run("--suite", "mine.toml", "--encodings", "src/node_encoding.py:PageRank")
    cli("report", "out", "--share", "plain")
    assert not list(Path("plain").rglob("*.py"))
    cli("report", "out", "--share", "paper", "--with-code")
    expected = scores()
    shutil.rmtree("src")
    monkeypatch.chdir("paper")
    (command,) = re.findall("python -m harness (.*)", Path("provenance.md").read_text())
    assert cli(*shlex.split(command), "--out", "out", "--no-tracking").status == 0
    assert scores().equals(expected) and "torch" in Path("appendix.tex").read_text()


def test_a_suite_that_extends_itself_is_refused(run):
    Path("a.toml").write_text("extends = 'b.toml'")
    Path("b.toml").write_text("extends = 'a.toml'")
    assert_one_line_error(run("--suite", "a.toml"), "extends itself")


@needs_latex
def test_the_appendix_of_21_rows_on_two_graphs_takes_seven_pages(run):
    Path("s.toml").write_text("extends = 'transformers'\n[training]\nmax_epochs = 1")
    transformers = "mpformer,mpformer-plus,graphormer,nagphormer,sgformer,gt,gps,"
    transformers += "exphormer,nodeformer,difformer,polyformer"
    models = f"{transformers},mlp,gcn,sage,gat,h2gcn,gcnii,gprgnn,appnp,fsgnn,boosted-trees"
    datasets = "synthetic-mixed,synthetic-homophilous"
    run(
        "--suite",
        "s.toml",
        "--models",
        models,
        "--datasets",
        datasets,
        "--trials",
        2,
        "--splits",
        1,
    )
    assert len(load_results(Path("out")).complete()) == 42
    for columns in (1, 2):
        log = typeset([Path("out/tables/appendix.tex").read_text()], columns=columns)
        pages = int(re.search(r"Output written on .*\((\d+) page", log)[1])
        assert pages <= 7 and "Overfull" not in log and "too large" not in log


@needs_latex
@pytest.mark.parametrize(
    ("packages", "style"), [("booktabs", "plain"), ("booktabs,natbib", "plainnat")]
)
def test_a_paper_with_one_table_builds_with_its_bibliography(run, packages, style):
    Path("own.py").write_text(
        (ROOT / "examples/fast_model.py").read_text() + "Smoothed.citation = 'our draft'"
    )
    run("--models", "gcn,own.py:Smoothed", "--trials", 1)
    shutil.copy("out/tables/references.bib", ".")
    for name in ("accuracy", "cost"):
        table = Path(f"out/tables/{name}.tex").read_text()
        paper = [table + rf"\bibliographystyle{{{style}}}\bibliography{{references}}"]
        Path("paper.bbl").unlink(missing_ok=True)
        typeset(paper, packages, columns=2)
        done = subprocess.run(["bibtex", "paper"], capture_output=True, text=True)
        assert done.returncode == 0 and "Warning" not in done.stdout, done.stdout
        typeset(paper, packages, columns=2)
        log = typeset(paper, packages, columns=2)
        assert "undefined" not in log and "Overfull" not in log
        if name == "accuracy":
            assert r"\begin{table}" in table and r"\cite{kipf2017}" in table
