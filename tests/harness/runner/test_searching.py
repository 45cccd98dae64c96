import shutil
from pathlib import Path

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from harness.fit.execute import execute
from harness.results.read import load_results
from harness.runner.request import Request, plan_request
from tests.helpers import FIXTURES


def test_a_bar_shortens_a_real_fit_and_is_part_of_its_key():
    rule = {"max_epochs": 200, "patience": 10}
    (cell,) = plan_request(Request("demo", ["mlp"], ["synthetic-mixed"], rule)).cells
    free, barred = (cell.task(cell.defaults, 0, False, bar) for bar in (0, 1000))
    assert free.key != barred.key
    assert execute(barred).fit.epochs == 20 < execute(free).fit.epochs


def test_a_changed_budget_gives_what_a_new_folder_gives(run):
    for out, trials in (("out", 9), ("out", 5), ("fresh", 5)):
        run("--models", "sgc", "--trials", trials, "--out", out)
    changed, fresh = (load_results(Path(out)).complete()[0].searches[0] for out in ("out", "fresh"))
    assert [each.settings for each in changed.trials] == [each.settings for each in fresh.trials]


def test_the_usual_budget_follows_the_search_that_a_folder_has(cli):
    shutil.copytree(FIXTURES / "format-1", "released")
    for out, usual in (("new", ("joint", 36)), ("released", ("race", 12))):
        (cell,) = plan_request(Request("heterophily", ["gcn"], ["synthetic-mixed"], out=out)).cells
        assert (cell.protocol.search, cell.trials) == usual


@pytest.mark.parametrize(
    ("dataset", "relatives"),
    [("cornell-fixed", {"cornell", "texas", "wisconsin"}), ("chameleon-filtered", {"chameleon"})],
)
def test_no_start_comes_from_the_graph_or_a_relative(cli, real, monkeypatch, dataset, relatives):
    monkeypatch.setattr("harness.runner.starts.MOST_STARTS", 8)
    request = Request("heterophily", ["gcn"], [real(dataset).name], starts=["heterophily"])
    (cell,) = plan_request(request).cells
    assert len(cell.starts) >= 3 and not relatives & set(cell.starts)


def test_starts_take_trials_of_the_budget_and_the_table_says_who_had_any(run):
    output = run("--starts", "heterophily", "--models", "gcn,sgc", "--trials", 6).out
    gcn, sgc = (result.cell for result in load_results(Path("out")).complete())
    assert [trial.settings for trial in gcn.searches[0].trials[4:]] == list(gcn.starts.values())
    (mark,) = [line[1] for line in output.splitlines() if "began with its winners" in line]
    lines = {line[:3]: line.partition("(")[2] for line in output.splitlines()}
    assert mark in lines["gcn"] and mark not in lines["sgc"] and not sgc.starts


def test_a_run_searches_on_one_thread_and_gives_the_others_back(run, monkeypatch):
    def threads():
        blas = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
        return {torch.get_num_threads(), *blas}

    seen = set()
    monkeypatch.setattr(
        "harness.search.joint.suggest_by_gp", lambda *_: seen.update(threads()) or {}
    )
    with threadpool_limits(2, "blas"):
        torch.set_num_threads(2)
        run("--models", "sgc", "--trials", 5)
        after = threads()
    torch.set_num_threads(1)
    assert seen == {1} and after == {2}
