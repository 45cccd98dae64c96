import pytest

from harness.compat.moves import alternatives, other_way
from harness.compat.staged import staged
from harness.model import Choice, Integer, LogUniform, Uniform, When
from harness.results.records import Fit
from harness.search.problem import Problem
from tests.helpers import assert_one_line_error, scores

DEFAULTS = {"edges": "undirected", "features": "raw", "x": 0.1}
SPACE = {"edges": Choice("undirected", "outgoing", "incoming"), "features": Choice("raw", "row")}


def searched(score, trials, space=SPACE):
    steps, fits = staged(Problem(DEFAULTS, space, trials, list(range(10)), 400, int)), []
    try:
        batch = next(steps)
        while True:
            fits += batch
            batch = steps.send([Fit(split=s, seed=0, val=score(each, s)) for each, s, *_ in batch])
    except StopIteration as end:
        return *end.value, fits


def test_direction_and_normalisation_are_settled_first_and_a_sole_survivor_is_not_rescored():
    def score(settings, split):
        return 50 + 20 * (settings["edges"] == "incoming") + 10 * (settings["features"] == "row")

    winner, _, fits = searched(score, 4)
    assert (winner["edges"], winner["features"], len(fits)) == ("incoming", "row", 4)


def test_direction_is_tried_again_once_the_other_settings_have_moved():
    def score(settings, split):
        outgoing, large = settings["edges"] == "outgoing", settings["x"] > 0.5
        return 50 + 10 * large + outgoing * (10 if large else -10)

    winner, *_ = searched(score, 6, SPACE | {"x": Uniform(0, 1)})
    assert (winner["edges"], winner["x"]) == ("outgoing", 0.875)


@pytest.mark.parametrize(
    ("values", "now", "moved"),
    [
        (Choice("none", "layer", "batch"), "none", ["layer", "batch"]),
        (Choice(False, True), False, [True]),
        (Choice(128, 16, 64), 64, [128]),
        (Choice(32, 64), 64, [32]),
        (Choice(7), 7, []),
        (Uniform(0, 0.8), 0.5, [0.1]),
        (Uniform(0, 0.8), None, [0.1]),
        (LogUniform(1e-8, 1, or_zero=True), 0.0, [0.1]),
        (When("edges", "outgoing", Integer(1, 9)), 2, [8]),
    ],
)
def test_a_move_tries_every_kind_or_the_far_side_of_a_range(values, now, moved):
    assert alternatives({"x": values}, "x", now) == pytest.approx(moved)


@pytest.mark.parametrize(
    ("values", "now", "moved"),
    [
        (Choice(0.2, 0.5, 0.8, 0.95), 0.8, [0.95]),
        (Choice(2, 4, 8), 2, []),
        (Uniform(0, 0.8), 0.5, [0.7]),
        (Uniform(0, 0.8), 0.0, []),
        (Choice("none", "layer", "batch"), "layer", []),
    ],
)
def test_the_other_way_is_the_near_side_if_there_is_room(values, now, moved):
    assert other_way({"x": values}, "x", now) == pytest.approx(moved)


@pytest.mark.parametrize(("slope", "third"), [(40, 0.0), (1, 0.1)])
def test_a_number_moves_the_other_way_only_after_a_clear_loss(monkeypatch, slope, third):
    monkeypatch.setattr("harness.compat.staged.suggest_by_gp", lambda *_: {})
    _, trials, _ = searched(lambda each, _: 80 - slope * each["x"], 3, {"x": Choice(0.0, 0.1, 1.0)})
    assert [trial.settings["x"] for trial in trials] == [0.1, 1.0, third]


def test_a_budget_too_small_for_the_sweep_still_searches_the_last_setting(monkeypatch):
    monkeypatch.setattr(f"{__name__}.DEFAULTS", DEFAULTS | dict.fromkeys("abcdef", 0.1))
    space = SPACE | {name: Uniform(0, 1) for name in "abcdefx"}
    winner, *_ = searched(lambda each, _: 50 + 40 * each["x"], 8, space)
    assert winner["x"] > 0.1


def test_only_first_scores_may_give_up_and_their_bar_follows_the_leader():
    *_, fits = searched(lambda each, _: 50 + 30 * (each["edges"] != "undirected"), 3)
    # Less 1.5 standard errors of 400 nodes, which are 2.5 points at 50% and 2 at 80%.
    assert [fit.bar for fit in fits[:3]] == [0, 46.25, 77]
    assert len(fits) > 3 and not any(fit.bar for fit in fits[3:])


def test_one_lucky_split_does_not_decide_between_close_trials():
    def score(settings, split):
        return 60 + (settings["edges"] == "outgoing") * (2 if split else -1)

    winner, trials, fits = searched(score, 3)
    assert winner["edges"] == "outgoing" and len(fits) == 12
    assert max(trials, key=lambda trial: trial.estimate).settings == winner


def test_the_process_closes_in_on_a_peak():
    winner, *_ = searched(lambda each, _: 80 - 90 * (each["x"] - 0.7) ** 2, 8, {"x": Uniform(0, 1)})
    assert winner["x"] == pytest.approx(0.7, abs=0.06)


def test_it_resumes_without_the_process_and_never_mixes_with_the_race(run, monkeypatch):
    options = ["--models", "sgc", "--trials", 9, "--search", "staged"]
    assert "the staged search" in " ".join(run(*options).out.split())
    before = scores()
    monkeypatch.setattr("harness.compat.staged.suggest_by_gp", None)
    assert "0 fits computed" in run(*options).err and scores().equals(before)
    assert_one_line_error(run(*options, "--search", "race"), "search staged, not race")
