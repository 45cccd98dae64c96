import pandas as pd

from benchmarks import strategies
from harness.results.store import Store
from harness.runner.request import Request, plan_request
from tests.helpers import TINY


def test_a_study_judges_on_unseen_splits_and_resumes_from_its_log_alone(tmp_path, monkeypatch):
    request = Request(TINY, ["mlp"], overrides={"splits": 10}, out=tmp_path)
    (plan,), log, store = plan_request(request).cells, tmp_path / "log.csv", Store(tmp_path)
    strategies.complete_log(plan, [1, 2], log, store)
    fits = [store.stored_fit(path.stem) for path in tmp_path.glob("records/fits/*")]
    assert {fit.test for fit in fits} == {None}
    assert sum(fit.split == 9 for fit in fits) <= 3  # the two winners, and the first held fixed
    lines = pd.read_csv(log)
    assert lines.val[0] == lines.val_fixed[0]
    (cell,) = strategies.summary(lines).to_dict("records")
    assert (cell["seeds"], cell["range"]) == (2, abs(lines.val[0] - lines.val[1]))

    monkeypatch.setattr(strategies, "measure", None)
    strategies.complete_log(plan, [1, 2], log, store)
    assert pd.read_csv(log).equals(lines)
