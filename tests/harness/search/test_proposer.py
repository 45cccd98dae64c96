"""The search on made-up scores."""

import json
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice

import pytest

from harness.model import Choice, Integer, LogUniform, Uniform
from harness.plugins.find import find_model
from harness.plugins.spaces import search_space
from harness.results.evaluations import Candidate
from harness.search.covering import covering
from harness.search.lists import opening_list
from harness.search.problem import Problem
from harness.search.scales import place_of, value_at
from harness.search.tuning import tune
from harness.study.protocol import SEARCH
from harness.targets.metrics import binomial_error
from tests import search_trace
from tests.search_trace import drive

SIZES = {"depth": Integer(1, 16, log=True), "width": Choice(16, 64, 128, 256, 512)}
RATE = {"rate": Uniform(0.0, 1.0)}


def problem_of(space, trials, **others):
    defaults = {name: values.extremes[0] for name, values in space.items()}
    return replace(
        Problem(defaults, space, trials, [0], partial(binomial_error, nodes=2500), 50, 0), **others
    )


def searched(problem, score):
    return drive(tune(problem), lambda wanted: score(**wanted.settings))[0]


def largest(selection, name):
    return max(trial.settings[name] for trial in selection.trials)


def test_a_model_grows_in_the_size_that_gains_and_is_only_probed_in_the_other():
    found = searched(
        problem_of(SIZES | RATE, 24), lambda depth, width, rate: 70 + depth + width**0.1
    )
    assert found.fits[0].settings["depth"] == 16 and largest(found, "width") <= 128
    assert all(t.settings["depth"] <= 4 and t.settings["width"] <= 64 for t in found.trials[:10])


def test_a_gain_within_the_noise_buys_no_further_growth():
    found = searched(problem_of(SIZES | RATE, 60), lambda depth, width, rate: 70 + depth / 100)
    assert largest(found, "depth") == 8


def test_a_larger_budget_begins_with_the_same_fits():
    space = SIZES | RATE | {"edges": Choice("undirected", "outgoing")}
    short, long = (
        drive(tune(problem_of(space, trials)), search_trace.made_up_score)[1] for trials in (21, 40)
    )
    assert long[:21] == short and len(long) == 40


def test_no_trial_is_repeated_and_a_small_space_ends_the_search():
    space = {"a": Choice(False, True), "width": Choice(16, 512)}
    found = searched(problem_of(space, 50), lambda a, width: 50 + a + width / 20)
    assert len({tuple(trial.settings.values()) for trial in found.trials}) == len(found.trials) <= 4
    assert found.fits[0].settings == {"a": True, "width": 512}


def test_optuna_closes_in_on_a_peak_between_the_levels_of_the_design():
    found = searched(problem_of(RATE, 24), lambda rate: 90 - 100 * abs(rate - 0.37))
    assert found.fits[0].settings["rate"] == pytest.approx(0.37, abs=0.03)


def test_the_leader_is_tried_in_every_direction():
    space = RATE | {"edges": Choice("undirected", "outgoing", "incoming")}
    listed = [Candidate(settings={"rate": k / 10, "edges": "undirected"}) for k in range(1, 10)]
    problem = problem_of(space, 12, opening_list=listed)
    found = searched(problem, lambda rate, edges: 50 + rate + 20 * (edges == "incoming"))
    assert found.fits[0].settings == {"rate": 0.9, "edges": "incoming"}


def test_the_leader_is_tried_with_all_its_regularisation_lightened_at_once():
    heavy = {"dropout": 0.5, "input_dropout": 0.8, "weight_decay": 5e-4}
    space = RATE | dict.fromkeys(heavy, Uniform(0.0, 0.8))
    space["weight_decay"] = LogUniform(1e-6, 1e-2, or_zero=True)
    listed = [Candidate(settings=heavy | {"rate": k / 10}) for k in range(1, 10)]
    found = searched(problem_of(space, 11, opening_list=listed), lambda rate, **_: 50 + rate)
    lighter = {"dropout": 0.1, "input_dropout": 0.16, "weight_decay": 0, "rate": 0.9}
    assert found.trials[-1].settings == lighter


def test_declared_trials_come_first_and_the_design_fills_the_gaps_of_the_list():
    listed = [Candidate(settings={"rate": k / 10, "width": 512}, origins=["g"]) for k in (1, 2, 3)]
    space = SIZES | RATE | {"own": Choice("a", "b", "c")}
    problem = problem_of(space, 6, opening_list=listed, try_first=[{"width": 256}])
    trials = searched(problem, lambda **_: 50).trials
    assert [trial.stage for trial in trials] == ["declared"] * 2 + ["list"] * 3 + ["design"]
    assert [trial.settings["width"] for trial in trials[1:5]] == [256, 64, 64, 64]
    assert {trial.settings["own"] for trial in trials[2:5]} == {"a", "b", "c"}


@pytest.mark.parametrize(
    ("best_epoch", "gain", "length"), [(30, 5, "trial"), (200, 5, "longer"), (200, 0, "trial")]
)
def test_only_a_winner_that_gained_late_trains_on(best_epoch, gain, length):
    def score(wanted):
        return 50 + wanted.settings["rate"] + gain * (wanted.length == "longer")

    found, asked = drive(tune(problem_of(RATE, 4)), score, best_epoch)
    assert found.fits[0].length == length and len(asked) == 4 + (best_epoch > 100)


def test_shared_selection_takes_the_best_mean_and_each_bar_is_the_leaders_score():
    def score(wanted):
        return [60, 90][wanted.split] if wanted.settings["a"] else [70, 70][wanted.split]

    found, asked = drive(tune(problem_of({"a": Choice(False, True)}, 2, splits=[0, 1])), score)
    assert [fit.to_beat for fit in asked] == [None, None, 70, 70] and found.fits == asked[2:]


def test_the_design_is_even_and_a_settings_order_does_not_depend_on_the_others():
    alone, beside = (list(islice(covering(space, 3), 10)) for space in (RATE, SIZES | RATE))
    assert [each["rate"] for each in alone] == [each["rate"] for each in beside]
    assert Counter(each["rate"] for each in alone) == dict.fromkeys((0, 0.25, 0.5, 0.75, 1), 2)
    assert alone != list(islice(covering(RATE, 4), 10))


def test_a_scale_reaches_both_ends_and_zero():
    decay = LogUniform(1e-6, 1e-2, or_zero=True)
    assert [value_at(decay, place) for place in (-0.1, 0.1, 0.6, 1.1)] == [0, 0, 1e-4, 1e-2]
    assert [place_of(decay, value) for value in (0, 1e-4, 5)] == pytest.approx([0, 0.6, 1])


def test_a_list_covers_unlike_graphs_and_takes_nothing_from_a_relative():
    def candidate(name, origin, **scores):
        return Candidate(settings={"name": name}, origins=[origin], scores=scores)

    candidates = [
        candidate("best on the relative", "a", a=50, b=50, kin=99),
        candidate("good on a", "a", a=80, b=50, kin=50),
        candidate("nearly as good on a", "b", a=79, b=50, kin=50),
        candidate("good on b", "b", a=50, b=60, kin=50),
        candidate("poor", "b", a=50, b=50, kin=50),
        candidate("made on the relative", "kin", a=99, b=99, kin=99),
    ]
    names = [each.settings["name"] for each in opening_list(candidates, lambda g: g == "kin")]
    assert names[:3] == ["good on a", "good on b", "nearly as good on a"] and len(names) == 5


def test_a_row_searches_nothing_that_its_pins_switch_off():
    def names(encoding):
        return set(search_space(find_model("mpformer"), {"encoding": encoding}, True))

    assert names("heterpos") - names("none") == {"c", "frequencies", "start"}


@pytest.mark.parametrize(
    "name", ["gcn", "sage", "gat", "sgformer", "polynormer", "gps", "difformer"]
)
def test_a_network_has_the_same_sizes_alone_and_inside_a_transformer(name):
    space = search_space(find_model(name), {}, True)
    assert (max(space["depth"].extremes), max(space["width"].extremes)) == (16, 512)
    assert 0 in space["weight_decay"] and 1e-3 in space["lr"]


def changes(monkeypatch):
    recorded = json.loads(search_trace.FILE.read_text()).get(SEARCH)
    assert recorded, "run `python -m tests.search_trace`"
    return search_trace.differences(recorded, search_trace.trace(monkeypatch.setattr))


def test_the_search_changes_only_with_its_name(monkeypatch):
    assert not changes(monkeypatch), "give protocol.SEARCH a new number, or undo the change"


@pytest.mark.parametrize(
    ("target", "value"),
    [
        ("harness.search.proposer.OPENING_TRIALS", 9),
        ("harness.search.growth.GAIN", 50),
        ("harness.search.tuning.LATE", 3),
        ("harness.fit.stopping.OPTIMISM", 3),
        ("harness.baselines.sgc.SGC.space", {"hops": Integer(1, 5)}),
    ],
)
def test_a_change_to_the_search_is_noticed(monkeypatch, target, value):
    monkeypatch.setattr(target, value)
    assert changes(monkeypatch)
