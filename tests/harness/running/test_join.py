"""`report --share` and `run --from`."""

import json
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

from harness.reports.figures import canvas, overview
from harness.results.read import load_results
from harness.results.snapshot import load_snapshot
from tests.helpers import FIXTURES, ROOT, TINY, assert_one_line_error, scores

OWN = f"{ROOT / 'examples' / 'my_model.py'}:MyNet"
FITS = ["model", "dataset", "split", "val", "test", "epochs", "seed"]


@pytest.fixture
def shared(run, cli):
    run("--models", "mlp,gcn")
    assert cli("report", "out", "--share", "shared").status == 0
    return Path("shared")


@pytest.fixture
def join(cli):
    return lambda *options: cli(
        "run", "--from", "shared", "--out", "new", "--no-tracking", *options
    )


def origins(folder="new"):
    return {cell.row: cell.origin for cell in load_results(Path(folder)).complete()}


@pytest.mark.parametrize("selection", ["shared", "per-split"])
def test_a_cell_is_repeated_exactly_with_no_tuning(run, cli, join, selection):
    run("--models", "mlp,gcn", "--selection", selection, "--seed", 3)
    cli("report", "out", "--share", "shared")
    result = join("--models", "gcn")
    assert "3 fits computed, 0 reused" in result.err and "+0.00" in result.out
    pd.testing.assert_frame_equal(scores("new")[FITS], scores()[FITS])
    assert origins() == {"mlp": "copied", "gcn": "repeated"}
    assert "not tuned again" in result.out and "you added" not in result.out


@pytest.mark.slow
def test_an_own_model_is_tuned_beside_marked_reference_rows(shared, join, run, cli):
    result = join("--models", OWN)
    assert origins() == {"mlp": "copied", "gcn": "copied", "MyNet": ""}
    assert "mlp (b)" in result.out and "(b) Copied from" in result.out
    assert "MyNet (" not in result.out and "[1/1]" in result.err
    assert scores("new").groupby("model").origin.first().gcn == "copied"
    run("--models", OWN)
    pd.testing.assert_frame_equal(scores("new")[FITS], scores()[FITS])
    asked = cli("predict", "new", "--model", "gcn", "--dataset", "synthetic-mixed")
    assert_one_line_error(asked, "copied from a snapshot", "--models gcn")


def test_the_output_ends_with_the_cells_that_were_added(shared, join):
    added = join("--models", f"{OWN},gcn").out.partition("Difference")[2].partition("Test")[2]
    mean = scores("new").query("model == 'MyNet'").test.mean()
    assert "MyNet" in added and f"{mean:.2f} ±" in added
    assert "gcn" not in added and "mlp" not in added


def test_a_figure_names_the_reference_rows(shared, join):
    join("--models", OWN)
    results = load_results(Path("new"))
    figure = overview.scores(results)
    canvas.draw(lambda _: figure, results)
    note = figure.get_supxlabel().replace("\n", " ")
    assert note.startswith("Copied from") and note.endswith("(MLP; GCN)")


def test_copies_and_cells_that_ran_here_never_stand_in_for_each_other(shared, join):
    join("--models", "gcn")
    assert "3 fits computed" in join("--models", "mlp").err
    assert origins() == {"mlp": "repeated", "gcn": "repeated"}


def test_a_folder_with_an_own_graph_serves_as_a_reference(run, cli):
    run("--datasets", ROOT / "examples" / "graph")
    options = ["run", "--from", "out", "--models", "gcn", "--no-tracking"]
    assert_one_line_error(cli(*options), "give its path")
    assert cli(*options, "--datasets", ROOT / "examples" / "graph").status == 0
    assert origins(next(Path("results").iterdir())) == {"gcn": "repeated", "mlp": "copied"}


@pytest.mark.parametrize("selection", ["shared", "per-split"])
def test_a_snapshot_keeps_every_trial_in_little_room(run, cli, selection):
    run("--models", "gcn", "--trials", 12, "--selection", selection)
    cli("report", "out", "--share", "shared")
    (whole,), (shared,) = (load_snapshot(Path(folder)).cells for folder in ("out", "shared"))
    assert shared == whole and all(len(search.trials) == 12 for search in shared.cell.searches)
    assert Path("shared/reference.json").read_text().count("weight_decay") == 1 + len(
        whole.cell.searches
    )


def test_a_snapshot_of_format_1_opens_whole(cli):
    assert cli("report", FIXTURES / "snapshot-1", "--share", "again").status == 0
    pd.testing.assert_frame_equal(scores("again")[FITS], scores(FIXTURES / "snapshot-1")[FITS])


def test_the_provenance_gives_a_command_that_makes_the_same_scores(cli):
    options = ["--models", "mlp", "--datasets", "synthetic-mixed", "--trials", 2, "--splits", 2]
    cli("run", *options, "--seed", 4, "--out", "out", "--no-tracking")
    cli("report", "out", "--share", "shared")
    text = Path("shared/provenance.md").read_text()
    (command,) = [line for line in text.splitlines() if "python -m harness" in line]
    cli(*shlex.split(command)[3:], "--out", "again", "--no-tracking")
    pd.testing.assert_frame_equal(scores("again"), scores("shared"))
    assert "cores" in text and "torch 2" in text


def test_shared_results_compare_as_their_source_does(shared, cli):
    expected = cli("compare", "out", "gcn", "mlp")
    assert expected.status == 0 and "no verdict" not in expected.out
    for path in (shared, shared / "reference.json"):
        assert cli("compare", path, "gcn", "mlp").out == expected.out


def test_a_cell_that_was_not_shared_gets_no_verdict(shared, cli):
    content = json.loads((shared / "reference.json").read_text())
    content["cells"] = [each for each in content["cells"] if each["cell"]["row"] != "mlp"]
    (shared / "reference.json").write_text(json.dumps(content))
    assert "no verdict: mlp is incomplete" in cli("compare", shared, "gcn", "mlp").out


def test_a_part_of_shared_results_is_tabulated_as_from_their_source(shared, cli):
    before = (shared / "reference.json").read_text()
    for source in ("out", "shared"):
        assert cli("report", source, "--models", "gcn", "--share", f"{source}2/gcn").status == 0
    for name in ("accuracy.tex", "cost.md", "settings.md", "results.csv", "provenance.md"):
        assert Path("shared2/gcn", name).read_text() == Path("out2/gcn", name).read_text()
    in_place = cli("report", shared, "--models", "gcn", "--share", shared.resolve())
    assert_one_line_error(in_place, "overwrite its source")
    assert (shared / "reference.json").read_text() == before


def test_a_cell_that_the_suite_leaves_out_does_not_make_its_snapshot_partial(run, cli):
    Path("some.toml").write_text(f'{TINY.read_text()}\n[model.gcn]\nonly = ["synthetic-mixed"]')
    run("--suite", "some.toml", "--datasets", "synthetic-mixed,synthetic-hops", "--trials", 1)
    cli("report", "out", "--share", "shared")
    cli("report", "shared", "--share", "again")
    table = Path("again/accuracy.md").read_text()
    assert "not run" in table and "Partial" not in table
    assert table == Path("shared/accuracy.md").read_text()
    assert "Complete cells: 3 of 3" in Path("again/provenance.md").read_text()


def test_a_row_that_cannot_be_imported_is_missing_only_where_the_suite_wants_it(run, cli):
    Path("broken.py").write_text("raise RuntimeError('no')")
    row = '[model.mine]\nbase = "broken.py:Net"\nonly = ["synthetic-mixed"]'
    Path("some.toml").write_text(f"{TINY.read_text()}\n{row}")
    datasets = "synthetic-mixed,synthetic-hops"
    run("--suite", "some.toml", "--models", "mlp,mine", "--datasets", datasets, "--trials", 1)
    cli("report", "out", "--share", "shared")
    assert "Complete cells: 2 of 3" in Path("shared/provenance.md").read_text()


def test_a_cell_that_no_run_asked_for_counts_as_missing(run, cli):
    run("--models", "gcn,mlp", "--datasets", "synthetic-mixed", "--trials", 1, "--out", "first")
    run("--models", "mlp", "--datasets", "synthetic-hops", "--trials", 1, "--out", "second")
    cli("merge", "first", "second", "--share", "shared")
    cli("report", "shared", "--share", "again")
    for folder in ("shared", "again"):
        assert "Complete cells: 3 of 4" in Path(folder, "provenance.md").read_text()


@pytest.mark.slow
def test_a_table_that_joined_a_snapshot_is_shared_with_a_command_that_runs(
    shared, join, cli, monkeypatch
):
    shutil.copy(ROOT / "examples" / "my_model.py", "net.py")
    join("--models", "net.py:MyNet")
    cli("report", "new", "--share", "both", "--with-code")
    monkeypatch.chdir("both")
    (command,) = [x for x in Path("provenance.md").read_text().splitlines() if "-m harness" in x]
    assert cli(*shlex.split(command)[3:], "--out", "again", "--no-tracking").status == 0
    pd.testing.assert_frame_equal(scores("again")[FITS], scores(".")[FITS])


def test_a_snapshots_row_keeps_its_pins_on_a_further_graph(run, cli, join):
    Path("own.toml").write_text(
        f"{TINY.read_text()}\n[model.wide]\nbase = 'gcn'\nsettings.width = 24"
    )
    run("--suite", "own.toml", "--models", "wide")
    cli("report", "out", "--share", "shared")
    assert join("--datasets", "synthetic-homophilous").status == 0
    (cell,) = load_results(Path("new")).complete()
    assert {search.settings["width"] for search in cell.searches} == {24}


def test_a_reference_never_gets_code_imported(shared, join):
    Path("trap.py").write_text("open('imported', 'w')")
    content = json.loads((shared / "reference.json").read_text())
    content["manifest"]["rows"]["gcn"]["model"] = "trap.py:Net"
    traps = {"gcn": {"base": "trap.py:Net"}, "mlp": {"encodings": ["own", "trap.py:Net"]}}
    content["manifest"]["study"] |= {"model": traps, "metric_on": {"synthetic-mixed": "trap.py:f"}}
    (shared / "reference.json").write_text(json.dumps(content))
    assert join().status == 0
    assert origins() == {"mlp": "repeated", "gcn": "copied"} and not Path("imported").exists()
    content["manifest"]["study"]["metric"] = "trap.py:f"
    (shared / "reference.json").write_text(json.dumps(content))
    assert join("--datasets", "synthetic-hops").status == 2 and not Path("imported").exists()


def test_bad_requests_are_explained(shared, join, cli):
    assert_one_line_error(join("--trials", 5), "leave out --trials")
    Path("own.toml").write_text("seed = 7")
    assert_one_line_error(join("--suite", "own.toml"), "seed 0, not 7")
    assert_one_line_error(join("--from", "nowhere"), "no folder nowhere", "heterophily")
    assert_one_line_error(join("--from", "."), "no reference.json")
    assert_one_line_error(join("--out", "shared"), "another --out")
    assert_one_line_error(cli("report", "out", "--share", "out"), "would overwrite")
    other = shutil.copytree(ROOT / "examples" / "graph", "synthetic-mixed")
    assert_one_line_error(join("--datasets", f"./{other}"), "not the graph")
    whole = (shared / "reference.json").read_text()
    for damaged in (whole[:500], whole.replace('"split":1', '"split":7')):
        (shared / "reference.json").write_text(damaged)
        assert_one_line_error(join(), "damaged")
    assert not Path("new").exists()


def test_a_suite_file_and_a_further_dataset_join_under_the_snapshots_budget(shared, join, run):
    rows = "models = ['wide']\n[model.wide]\nbase = 'gcn'\nsettings.width = 32\n"
    Path("own.toml").write_text(f"splits = 3\n{rows}")
    both = ["--datasets", "synthetic-mixed,synthetic-homophilous"]
    assert join("--suite", "own.toml", *both).status == 0
    Path("whole.toml").write_text(
        f"trials = 3\nsplits = 3\n{rows}[training]\nmax_epochs = 12\npatience = 5"
    )
    run("--suite", "whole.toml", *both, "--out", "alone")
    ours = scores("new").query("model == 'wide'").reset_index(drop=True)
    pd.testing.assert_frame_equal(ours[FITS], scores("alone")[FITS])
    assert load_results(Path("new")).cells["mlp", "synthetic-homophilous"].state == "not run"
