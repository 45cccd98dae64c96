from pathlib import Path

import torch
from threadpoolctl import threadpool_info, threadpool_limits

from harness.results.read import load_results
from harness.results.records import Fit
from harness.results.store import Store


def test_a_changed_budget_gives_what_a_new_folder_gives(run):
    for out, trials in (("out", 9), ("out", 5), ("fresh", 5)):
        run("--models", "sgc", "--trials", trials, "--out", out)
    changed, fresh = (load_results(Path(out)).complete()[0].searches[0] for out in ("out", "fresh"))
    assert [each.settings for each in changed.trials] == [each.settings for each in fresh.trials]


def test_a_run_searches_on_one_thread_and_gives_the_others_back(run, monkeypatch):
    def threads():
        blas = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
        return {torch.get_num_threads(), *blas}

    seen = set()
    monkeypatch.setattr("harness.search.proposer.suggest", lambda *_: seen.update(threads()) or {})
    with threadpool_limits(2, "blas"):
        torch.set_num_threads(2)
        run("--models", "sgc", "--trials", 14, "--splits", 1)
        after = threads()
    torch.set_num_threads(1)
    assert seen == {1} and after == {2}


def test_a_trial_that_runs_out_of_memory_fails_alone(run):
    Path("greedy.py").write_text(
        "from harness.baselines.mlp import MLP\n"
        "class Greedy(MLP):\n"
        "    try_first = [{'depth': 5}]\n"
        "    def forward(self, nodes):\n"
        "        if len(self.layers) == 5:\n"
        "            raise MemoryError\n"
        "        return super().forward(nodes)\n"
    )
    result = run("--models", "greedy.py:Greedy")
    assert result.status == 0 and "3 trials ran out of memory" in result.out


def test_a_trial_of_another_row_does_not_take_away_a_selected_fits_score(tmp_path):
    store = Store(tmp_path)
    for test in (70.0, None):
        store.save_fit("key", Fit(split=0, seed=0, test=test))
    assert store.stored_fit("key").test == 70


def test_a_paused_fit_of_another_row_does_not_take_away_one_that_got_further(tmp_path):
    store = Store(tmp_path)
    for paused_at in (30, 120, 60):
        store.save_fit("key", Fit(split=0, seed=0, paused_at=paused_at))
    assert store.stored_fit("key").paused_at == 120
