import json
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from harness import escape
from harness.data.catalog import CATALOG
from harness.plugins.builtin import builtin_modules
from harness.reports.bibliography import keys_for, known_entries
from harness.reports.build import FIGURES
from harness.reports.figures import overview
from harness.reports.latex import to_latex
from harness.reports.render import to_markdown
from harness.reports.table import Table, entries
from harness.reports.tables.accuracy import accuracy_table
from harness.reports.tables.published import published_figures
from harness.results.read import load_results
from tests.helpers import FIXTURES, ROOT, assert_one_line_error, flat, scores
from tests.typesetting import needs_latex, typeset

AWKWARD = ["a_b 50% R&D #1", "[x] $y$ {z} ~^", r"\input{x} <b>|", "*café Žižka--ą 图"]


@pytest.fixture
def released(cli):
    """A copy of a folder written in format 1. Never write that fixture again."""
    return shutil.copytree(FIXTURES / "format-1", Path("released"))


def test_a_folder_of_format_1_opens_whole(cli, released):
    expected = pd.read_csv(released / "results.csv")
    (released / "results.csv").unlink()
    result = cli("report", released)
    assert (result.status, result.err) == (0, "")
    pd.testing.assert_frame_equal(pd.read_csv(released / "results.csv")[list(expected)], expected)
    assert [len(c.searches[0].trials) for c in load_results(released).complete()] == [2, 2]
    path = cli("predict", released, "--model", "mpformer", "--dataset", "graph").out.strip()
    assert pd.read_csv(path, dtype=str).id[6] == "007"


def test_a_newer_format_asks_for_an_upgrade(cli, released):
    manifest = json.loads((released / "run.json").read_text())
    (released / "run.json").write_text(json.dumps(manifest | {"format": 99}))
    assert_one_line_error(cli("report", released), "format 99", "upgrade")


def test_the_best_mean_is_bold_and_the_caption_names_the_budget(run):
    run("--models", "mlp,gcn,gat", "--selection", "per-split")
    table = accuracy_table(load_results(Path("out")))
    bold = [line[0].text for group in table.groups for line in group if line[1].bold]
    assert bold == [scores().groupby("model").test.mean().idxmax()]
    for words in ("3 splits", "3 tuning trials", "sample standard deviation"):
        assert words in table.caption
    assert "per-split selection" in Path("out/tables/protocol.tex").read_text()


def test_an_incomplete_cell_is_shown_and_never_averaged(run, cli):
    run()
    results = load_results(Path("out"))
    results.layout.fit(results.cells["gcn", "synthetic-mixed"].searches[1].finals[0]).unlink()
    output = cli("report", "out").out
    (line,) = [line for line in output.splitlines() if line.startswith("gcn")]
    assert "incomplete" in line and "±" not in line and "2 of 3 splits" in output


def test_an_approximation_is_marked(run):
    settings = "[model.graphormer.settings]\nattention = 'blocks'\n"
    Path("own.toml").write_text((FIXTURES / "tiny.toml").read_text() + settings)
    assert "not exact" not in run("--models", "graphormer", "--trials", 1).out
    assert "not exact" in run("--suite", "own.toml", "--models", "graphormer", "--trials", 1).out


def test_published_figures_stand_apart_and_only_beside_the_real_graph(real, run, cli):
    shutil.copytree(ROOT / "examples" / "graph", "cora")
    run("--datasets", f"./cora,{real('texas').name}", "--models", "gcn", "--trials", 1)
    assert "55.14" not in cli("report", "out").out
    output = cli("report", "out", "--published").out
    (line,) = [line for line in output.splitlines() if "55.14 ± 5.16" in line]
    ours = scores().query("dataset == 'texas'").test.mean()
    assert f"{ours:.2f}" in line and f"{ours - 55.14:+.2f}" in line and "Yan et al." in line
    assert "86.98" not in output and "55.14" not in Path("out/tables/accuracy.md").read_text()
    assert (published_figures().source != "").all()


@pytest.mark.slow
def test_reproduce_lands_on_yan_et_als_figures(real, cli):
    options = ["--models", "mlp,gcn", "--datasets", real("texas").name, "--no-tracking"]
    cli("run", "--suite", "reproduce", "--out", "out", *options)
    means = scores().groupby("model").test.mean()
    assert means.to_dict() == pytest.approx({"mlp": 80.81, "gcn": 55.14}, abs=4.75)


@needs_latex
@pytest.mark.figures
@pytest.mark.slow
def test_an_ablation_gives_tables_that_compile_and_figures(run, cli):
    rows = {name: {"hops": hops} for hops, name in enumerate(AWKWARD, start=1)}
    pins = "".join(
        f"'{n}' = {{base='mpformer', settings.hops={s['hops']}}}\n" for n, s in rows.items()
    )
    Path("own.toml").write_text(
        f"models = {json.dumps(AWKWARD)}\nreference = '{AWKWARD[1]}'\nsweeps = ['hops']\n"
        f"extends = 'demo'\ntrials = 1\n[training]\nmax_epochs = 3\n[model]\n{pins}"
    )
    assert run("--suite", "own.toml").status == 0
    names = ["accuracy", "cost", "datasets", "environment", "paired", "standings", "theory"]
    names.append("claims")
    further = ("appendix", "effort", "speed", "protocol")
    assert {path.stem for path in Path("out/tables").glob("*.tex")} == {*names, *further}
    tables = [Path(f"out/tables/{name}.tex") for name in names]
    assert "Overfull" not in typeset(path.read_text() for path in tables)
    typeset([tables[0].read_text()], "booktabs")
    by_row = scores().query("dataset == 'synthetic-mixed'").groupby("model").test.mean()
    assert f"{by_row[AWKWARD[0]] - by_row[AWKWARD[1]]:+z.1f}" in tables[4].read_text()
    need_more = {"homophily", "tuning", "robustness", "budgets", "gains"}
    drawn = set(FIGURES) - need_more
    assert {path.name for path in Path("out/figures").iterdir()} == {
        f"{name}.{kind}" for name in drawn for kind in ("pdf", "png")
    }
    cli("report", "out", "--share", "shared")
    for name in ("tables/paired.md", "figures/sensitivity.png", "figures/gaps.pdf"):
        assert Path("shared", Path(name).name).read_bytes() == Path("out", name).read_bytes()
    page = Path("out/report.html").read_text()
    assert page.count('src="data:image/png') == page.count("src=") == len(drawn)
    assert "&lt;b&gt;|" in page and "http" not in re.sub(r"base64,[^'\"]*", "", page)


@pytest.mark.figures
@pytest.mark.slow
def test_a_subset_is_reported_apart_and_keeps_no_stale_figure(run, cli, monkeypatch):
    with monkeypatch.context() as patch:  # only the subsets' figures are looked at
        patch.setattr("harness.reports.build._figures_and_page", lambda *_: {})
        run("--datasets", "synthetic-mixed,synthetic-homophilous", "--models", "mlp,gcn,sage")
    whole = Path("out/tables/accuracy.md").read_text()
    assert "gap to the best" in flat(cli("report", "out", "--models", "gcn,mlp").out)
    assert set(scores("out/subset").model) == {"gcn", "mlp"}
    assert Path("out/subset/figures/homophily.pdf").exists()
    assert "mixed" not in cli("report", "out", "--datasets", "synthetic-homophilous").out
    assert not Path("out/subset/figures/homophily.pdf").exists()
    assert Path("out/tables/accuracy.md").read_text() == whole
    assert_one_line_error(cli("report", "out", "--models", "gnc"), "'gcn'")


@pytest.mark.slow
def test_compare_gives_a_verdict_for_each_dataset(run, cli):
    options = ["--datasets", "synthetic-mixed,synthetic-homophilous", "--splits", 10]
    run("--suite", "demo", "--trials", 1, "--models", "mlp,gcn", *options)
    means = scores().groupby(["dataset", "model"]).test.mean()["synthetic-homophilous"]
    lines = cli("compare", "out", "mlp", "gcn").out.splitlines()
    (line,) = [line for line in lines if line.startswith("synthetic-homophilous")]
    assert f"{means.mlp - means.gcn:+.2f}" in line and line.endswith("gcn is better")
    assert cli("compare", "out", "gcn", "gcn").out.count("no verdict") == 3  # one is pooled


def test_the_effort_table_counts_every_trial(run):
    run("--models", "gcn", "--trials", 7)
    assert (
        pd.read_csv("out/tables/effort.csv")[["Completed", "Pruned", "Failed"]].sum().sum() == 7 * 3
    )
    assert pd.read_csv("out/tables/cost.csv").Tuning.item() > 0


@needs_latex
def test_the_bibliography_covers_every_built_in_name_and_compiles(run):
    # One model is ours, and one has a paper for each basis.
    papers = {"mpformer-plus": 0, "polynomial": 3}
    for name in builtin_modules():
        assert len(keys_for(name)) == papers.get(name, 1), name
    assert set(keys_for("cora")) == {"sen2008", "yang2016", "pei2020"}
    assert all(keys_for(name) for name, e in CATALOG.items() if not e.synthetic)
    own = (ROOT / "examples" / "my_model.py").read_text()
    Path("own.py").write_text(f"{own}\n    citation = {' '.join([*AWKWARD, '@x}'])!r}\n")
    run("--models", "gcn,own.py:MyNet", "--trials", 1)
    written = Path("out/tables/references.bib").read_text()
    assert all(f"{{{key}," in written for key in known_entries())
    body = [r"\nocite{*}\bibliographystyle{plain}\bibliography{out/tables/references}"]
    typeset(body)
    done = subprocess.run(["bibtex", "paper"], capture_output=True, text=True)
    assert done.returncode == 0 and "Warning" not in done.stdout, done.stdout
    typeset(body)
    assert Path("paper.bbl").read_text().count("bibitem") == len(known_entries()) + 1


@needs_latex
def test_a_long_table_goes_on_over_pages(cli):
    lines = [entries(f"row{number}") for number in range(130)]
    latex = to_latex(Table("t", "Long", "l", entries("name"), [lines[:100], lines[100:]]))
    assert re.findall(r"row\d+", latex) == [line[0].text for line in lines]
    assert "too large" not in typeset([latex])


def test_names_stay_text():
    table = Table("t", "", "l", entries("name"), [[entries(name) for name in AWKWARD]])
    assert r"a\_b 50\% R\&D \#1" in to_latex(table) and r"\input" not in to_latex(table)
    assert r"| \\input{x} \<b\>\| |" in to_markdown(table)
    assert list(map(escape.spreadsheet, ["=A1", "@x", "-1", "007"])) == ["'=A1", "'@x", "-1", "007"]
    assert escape.file_stem("../a\\b") == "..%2Fa%5Cb"


def test_the_figure_of_every_split_has_a_line_for_each_encoding(run):
    run("--models", "mlp", "--encodings", "own,degree", "--trials", 1)
    (axis,) = overview.scores(load_results(Path("out"))).axes
    assert [label.get_text() for label in axis.get_yticklabels()] == ["mlp", "mlp+degree"]
