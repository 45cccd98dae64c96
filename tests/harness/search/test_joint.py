import json
from dataclasses import replace
from itertools import combinations, islice

import pytest

from harness.baselines.gcn import GCN
from harness.model import Choice, Integer, LogUniform, Uniform, When
from harness.plugins.find import find_model
from harness.plugins.spaces import first_trials, search_space
from harness.rules import Rules
from harness.search.covering import covering
from harness.search.joint import challenge, joint
from harness.search.moves import bold_moves, opposite_moves
from harness.search.problem import Problem
from tests import search_trace
from tests.search_trace import drive

SWITCHES = {name: Choice(False, True) for name in "abcdef"}
TRACES = json.loads(search_trace.FILE.read_text())


def problem_of(space, trials, seed=0, **defaults):
    defaults = {name: values.extremes[0] for name, values in space.items()} | defaults
    return Problem(defaults, space, trials, list(range(10)), 400, lambda number: seed + number)


@pytest.fixture
def no_sampler(monkeypatch):
    for name in search_trace.SAMPLERS:
        monkeypatch.setattr(f"harness.search.joint.{name}", lambda *_: {})


@pytest.mark.parametrize("pair", list(combinations(SWITCHES, 2))[::3])
def test_two_settings_that_each_hurt_alone_are_found_together(no_sampler, pair):
    def score(settings, split):
        helpful = sum(settings[name] for name in pair)
        return {0: 60, 1: 55, 2: 80}[helpful] - sum(settings.values())

    (winner, _), _ = drive(joint(problem_of(SWITCHES, 24)), score)
    assert {name for name in winner if winner[name]} == set(pair)


def test_the_covering_trials_hold_every_pair_and_differ_between_seeds():
    def opening(seed):
        problem = problem_of(SWITCHES, 24, seed)
        return list(islice(covering(problem, problem.defaults, []), 20))

    trials = opening(0)
    assert len(trials) <= 8 and trials != opening(1)
    for first, second in combinations(SWITCHES, 2):
        assert len({(each[first], each[second]) for each in trials}) == 4


def test_no_trial_is_repeated_and_a_small_space_ends_the_search():
    space = {"a": Choice(False, True), "b": Choice("x", "y", "z")}
    (_, trials), _ = drive(joint(problem_of(space, 36)), lambda each, _: 50 + 9 * each["a"])
    assert len(trials) == len({repr(trial.settings) for trial in trials}) == 6


def test_optuna_closes_in_on_a_peak():
    problem = problem_of({"x": Uniform(0, 1)}, 8, x=0.1)
    (winner, _), _ = drive(joint(problem), lambda each, _: 80 - 90 * (each["x"] - 0.7) ** 2)
    assert winner["x"] == pytest.approx(0.7, abs=0.06)


def test_one_lucky_split_does_not_decide_between_close_trials(no_sampler):
    def score(settings, split):
        return 60 + settings["a"] * (2 if split else -1)

    (winner, trials), asked = drive(joint(problem_of({"a": SWITCHES["a"]}, 2)), score)
    assert winner["a"] and len(asked) == 8
    assert max(trials, key=lambda trial: trial.estimate).settings == winner
    assert [bool(fit.bar) for fit in asked] == [False, True, *[False] * 6]


@pytest.mark.parametrize(("gain", "wins"), [(10, True), (-10, False), (-1, False)])
def test_a_challenger_wins_only_if_it_is_better(no_sampler, gain, wins):
    def score(settings, split):
        return 60 + gain * (settings["x"] == 0.33) - settings["x"] / 10

    problem = problem_of({"x": Uniform(0, 1)}, 3, x=0.0)
    (chosen, trials), _ = drive(joint(problem), score)
    winner, _ = drive(challenge(problem, trials, chosen, [chosen, {"x": 0.33}]), score)
    assert winner == ({"x": 0.33} if wins else chosen)


def test_a_models_first_trials_come_right_after_its_defaults(no_sampler):
    problem = replace(problem_of(SWITCHES, 9), try_first=[{"c": True, "e": True}])
    (_, trials), _ = drive(joint(problem), lambda *_: 50)
    assert trials[1].settings == problem.defaults | {"c": True, "e": True}


@pytest.mark.parametrize(
    ("values", "now", "bold", "opposite"),
    [
        (Choice("none", "layer", "batch"), "none", ["layer", "batch"], []),
        (Choice(0.2, 0.5, 0.8, 0.95), 0.8, [0.2], [0.95]),
        (Uniform(0, 0.8), 0.5, [0.1], [0.7]),
        (Uniform(0, 0.8), 0.15, [0.7], []),
        (Uniform(0, 0.8), None, [0.1], []),
        (LogUniform(1e-8, 1, or_zero=True), 0.0, [0.1], []),
        (When("a", True, Integer(1, 9)), 2, [8], []),
    ],
)
def test_a_move_goes_to_every_other_kind_or_to_an_end_that_is_not_near(values, now, bold, opposite):
    assert bold_moves(values, now) == pytest.approx(bold)
    assert opposite_moves(values, now) == pytest.approx(opposite)


@pytest.mark.parametrize("splits", [2, 3, 6, 10])
def test_each_repeat_screens_on_another_split(splits):
    orders = [Rules().screening_order(list(range(splits)), repeat) for repeat in range(splits)]
    assert {order[0] for order in orders} == set(orders[-1]) == set(range(splits))


def test_a_row_searches_nothing_that_its_pins_switch_off():
    def searched(encoding):
        return set(search_space(find_model("mpformer"), {"encoding": encoding}, True))

    assert searched("heterpos") - searched("none") == {"c", "frequencies", "start"}
    assert searched("hop-weights") - searched("none") == {"start"}


def test_a_subclass_takes_only_the_first_trials_that_its_own_space_holds():
    class Narrow(GCN):
        space = {"width": Choice(8, 16)}

        def __init__(self, graph, width=8):
            super().__init__(graph, width)

        defaults = full_space = {}

    assert [trial["width"] for trial in first_trials(Narrow, {})] == [8, 8, 16]


@pytest.mark.parametrize("search", search_trace.MODULES)
def test_a_search_changes_only_with_its_revision(search, monkeypatch):
    recorded = TRACES.get(search_trace.name_of(search))
    assert recorded, "run `python -m tests.search_trace`"
    changed = search_trace.differences(recorded, search_trace.trace_of(search, monkeypatch.setattr))
    assert not changed, "raise SEARCH_REVISION, or undo the change"


@pytest.mark.parametrize(
    ("target", "value"),
    [
        ("harness.search.joint.OPENING_ENDS", 1 / 4),
        ("harness.search.contest.TOLERANCE", 1.4),
        ("harness.fit.stopping.OPTIMISM", 3),
        ("harness.baselines.sgc.SGC.space", {"hops": Integer(1, 5)}),
        ("harness.baselines.gps.GPS.try_first", []),
    ],
)
def test_a_change_to_the_search_is_noticed(monkeypatch, target, value):
    monkeypatch.setattr(target, value)
    found = search_trace.trace_of("joint", monkeypatch.setattr)
    assert search_trace.differences(TRACES[search_trace.name_of("joint")], found)
