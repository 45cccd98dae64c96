import pandas as pd

from benchmarks import strategies
from harness.results.store import Store
from tests.helpers import TINY


def test_a_study_judges_on_unseen_splits_and_resumes_from_its_log_alone(tmp_path, monkeypatch):
    suite, log = tmp_path / "suite.toml", tmp_path / "log.csv"
    suite.write_text(TINY.read_text().replace("splits = 3", "splits = 10"))
    monkeypatch.setattr(strategies, "SUITE", suite)
    for seed in (1, 2):
        strategies.complete_log("joint", "mlp:synthetic-mixed", seed, log, tmp_path)
    fits = [Store(tmp_path).stored_fit(path.stem) for path in tmp_path.glob("records/fits/*")]
    assert {fit.test for fit in fits} == {None}
    assert all(bool(fit.curves) == (fit.split in strategies.UNSEEN) for fit in fits)
    lines = pd.read_csv(log)
    (cell,) = strategies.by_cell(strategies.with_gaps(lines)).to_dict("records")
    assert cell["range"] == cell["worst"] == abs(lines.val[0] - lines.val[1])

    monkeypatch.setattr(strategies, "measure", None)
    strategies.complete_log("joint", "mlp:synthetic-mixed", 1, log, tmp_path)
    assert pd.read_csv(log).equals(lines)
