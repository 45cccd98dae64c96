import json
import re
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from harness.planning.rows import plan_rows
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import find_model
from harness.plugins.settings import default_settings
from harness.studies import suite_descriptions
from harness.studies.suite import load_suite
from tests.helpers import assert_one_line_error, finish, scores, start


def test_a_run_writes_scores_tables_and_settings(run):
    result = run()
    assert result.status == 0
    frame = pd.read_csv("out/results.csv")
    assert list(frame)[:8] == "model dataset split metric val test epochs seconds".split()  # noqa: SIM905
    assert list(zip(frame.model, frame.split, strict=True)) == [
        (model, split) for model in ("mlp", "gcn") for split in range(3)
    ]
    tests = frame[frame.model == "mlp"].test
    cell = f"{tests.mean():.2f} ± {tests.std():.2f}"
    assert cell in result.out and cell in Path("out/tables/accuracy.md").read_text()
    latex = Path("out/tables/accuracy.tex").read_text()
    assert re.search(rf"MLP.* & .*{tests.mean():.2f}.*_{{\\!\\pm\\!{tests.std():.2f}}}", latex)
    assert "Synthetic" in result.out


def test_exported_settings_repeat_the_scores_exactly(run):
    run("--models", "gcn", "--trials", 6, "--splits", 1)
    (chosen,) = json.loads(Path("out/settings.json").read_text())["chosen"]
    assert chosen["settings"] != default_settings(find_model("gcn"))
    pins = "".join(f"{key} = {json.dumps(value)}\n" for key, value in chosen["settings"].items())
    stopping = f"[training]\nmax_epochs = 12\npatience = {20 if chosen['trained_on'] else 5}\n"
    Path("again.toml").write_text(f"splits = 1\n{stopping}[model.gcn.settings]\n{pins}")
    again = ["--suite", "again.toml", "--models", "gcn", "--datasets", "synthetic-mixed"]
    run(*again, "--trials", 1, "--out", "again")
    pd.testing.assert_frame_equal(scores("again"), scores())


def test_one_trial_runs_the_defaults_only(run):
    assert "2 fits computed" in run("--models", "gcn", "--trials", 1, "--splits", 2).err
    chosen, _ = json.loads(Path("out/settings.json").read_text())["chosen"]
    assert chosen["settings"] == default_settings(find_model("gcn"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--models", "gcn,graphomer"], "did you mean 'graphormer'"),
        (["--datasets", "texs"], "did you mean 'texas'"),
        (["--suite", "heterofily"], "did you mean 'heterophily'"),
        (["--suite", "absent.toml"], "check the path"),
        (["--datasets", "data/absent.npz"], "check the path"),
        (["--models", "absent.py:Net"], "check the path"),
        (["--models", ","], "no models"),
        (["--trials", "0"], "trials is 0"),
        (["--splits", "11"], "--splits 10 or less"),
        (["--jobs", "0"], "jobs is 0"),
        (["--device", "tpu"], "--device cpu"),
    ],
)
def test_a_bad_option_is_refused_before_any_training(run, options, words):
    assert_one_line_error(run(*options), words)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("trails = 3", "did you mean 'trials'"),
        ("[training]\npatients = 3", "did you mean 'patience'"),
        ("[model.gcn.settings]\nwidht = 3", "did you mean 'width'"),
        ("[model.gcn.settings]\nedges = 'outgong'", "did you mean 'outgoing'"),
        ("[model.gcn.settings]\ndropout = 2", "from 0 to 1"),
        ("[model.gcn.on]\ntexs = {width = 3}", "did you mean 'texas'"),
        ("trials = 'many'", "trials is 'many'"),
        ("trials = ", "not valid TOML"),
    ],
)
def test_a_bad_suite_is_refused(run, text, words):
    Path("own.toml").write_text(f"extends = 'demo'\n{text}")
    assert_one_line_error(run("--suite", "own.toml"), words)


def planned_models(suite, models):
    rows = plan_rows(suite, models, None, suite.datasets, import_fault=lambda *_: "")
    return [row.info.backbone or row.name for row in rows]


@pytest.mark.parametrize("name", suite_descriptions())
def test_every_built_in_suite_names_real_models_and_settings(name):
    suite = load_suite(name)
    assert list(dict.fromkeys(planned_models(suite, suite.models))) == suite.models


def test_all_stands_for_every_model():
    assert planned_models(load_suite("demo"), ["all"]) == [*builtin_modules()]


@pytest.mark.parametrize("command", ["--help", "list"])
def test_help_and_list_import_nothing_slow(command):
    output = finish(start("-X", "importtime", "-m", "harness", command))
    imported = {line.rpartition("|")[2].strip() for line in output.splitlines()}
    assert "harness.cli" in imported
    assert not imported & {"torch", "numpy", "pandas", "optuna", "mlflow"}


def test_other_peoples_files_are_not_overwritten(run):
    Path("out").mkdir()
    Path("out/results.csv").write_text("mine")
    assert_one_line_error(run(), "results.csv", "another --out")
    assert Path("out/results.csv").read_text() == "mine"


def test_a_dry_run_estimates_each_cell_and_writes_nothing(run):
    def total_seconds(trials):
        lines = run(
            "--dry-run", "--suite", "reproduce", "--datasets", "synthetic-mixed", "--trials", trials
        ).out.splitlines()
        assert len([line for line in lines if line.startswith("synthetic-mixed")]) == 3
        (total,) = [line for line in lines if line.startswith("Total")]
        return pd.Timedelta(re.search(r"\d+:\d\d:\d\d", total)[0]).total_seconds()

    assert 0 < 3 * total_seconds(1) < total_seconds(100)
    assert not Path("out").exists()


def test_max_time_leaves_a_partial_table_that_resumes(run, monkeypatch):
    with monkeypatch.context() as patch:
        ticks = count()
        clock = SimpleNamespace(monotonic=lambda: next(ticks))
        patch.setattr("harness.running.driver.time", clock)
        patch.setattr("harness.running.scheduler.time", clock)
        result = run("--max-time", "0.6m")
    assert result.status == 0 and "Time is up" in result.err
    assert "Partial results" in result.out and "incomplete" in result.out
    assert " 0 reused" not in run().err
    run("--out", "at-once")
    pd.testing.assert_frame_equal(scores(), scores("at-once"))


@pytest.mark.parametrize("text", ["30", "soon", "0s", "1.2.3m"])
def test_a_time_needs_a_unit(run, text):
    assert_one_line_error(run("--max-time", text), "90s|1h30m", text)


def test_a_folder_without_results_is_named(cli):
    assert_one_line_error(cli("report", "nowhere"), "nowhere holds no results")


def test_a_model_that_would_not_fit_declines_and_the_table_says_why(run, monkeypatch):
    monkeypatch.setenv("HARNESS_MEMORY_GB", "0.004")
    result = run("--models", "gcn,exphormer", "--trials", 1)
    assert result.status == 0
    assert "declined" in result.out and "over the limit of 0.004 GB" in result.out
    assert set(scores().model) == {"gcn"}
    monkeypatch.delenv("HARNESS_MEMORY_GB")
    run("--models", "gcn,exphormer", "--trials", 1)
    assert set(scores().model) == {"gcn", "exphormer"}
