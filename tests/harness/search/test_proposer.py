"""The search on made-up scores."""

import json
from collections import Counter
from itertools import islice

import pytest

from harness.model import Choice, Integer, LogUniform, Uniform
from harness.plugins.find import find_model
from harness.plugins.spaces import search_space
from harness.results.practice import Candidate, Practice, Traits
from harness.search.covering import covering
from harness.search.lists import opening_list
from harness.search.scales import place_of, value_at
from harness.search.tuning import tune
from harness.study.protocol import SEARCH
from tests import search_trace
from tests.search_trace import drive, problem_of

SIZES = {"depth": Integer(1, 16, log=True), "width": Choice(16, 64, 128, 256, 512)}
RATE = {"rate": Uniform(0.0, 1.0)}


def searched(problem, score):
    return drive(tune(problem), lambda wanted, _: score(**wanted.settings))[0]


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
    assert largest(found, "depth") <= 4


def test_a_larger_budget_begins_with_the_same_fits():
    space = SIZES | RATE | {"edges": Choice("undirected", "outgoing")}
    short, long = (
        drive(tune(problem_of(space, trials)), search_trace.made_up_curve)[1] for trials in (21, 40)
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
    listed = [{"rate": k / 10, "edges": "undirected"} for k in range(1, 10)]
    problem = problem_of(space, 12, opening_list=listed)
    found = searched(problem, lambda rate, edges: 50 + rate + 20 * (edges == "incoming"))
    assert found.fits[0].settings == {"rate": 0.9, "edges": "incoming"}


def test_the_leader_is_tried_with_all_its_regularisation_lightened_at_once():
    heavy = {"dropout": 0.5, "input_dropout": 0.8, "weight_decay": 5e-4}
    space = RATE | dict.fromkeys(heavy, Uniform(0.0, 0.8))
    space["weight_decay"] = LogUniform(1e-6, 1e-2, or_zero=True)
    listed = [heavy | {"rate": k / 10} for k in range(1, 10)]
    traits = Traits(noise={"dropout": True, "input_dropout": True})
    problem = problem_of(space, 11, opening_list=listed, traits=traits)
    found = searched(problem, lambda rate, **_: 50 + rate)
    lighter = {"dropout": 0.1, "input_dropout": 0.16, "weight_decay": 0, "rate": 0.9}
    assert found.trials[-1].settings == lighter


def test_declared_trials_come_first_and_the_design_fills_the_gaps_of_the_list():
    listed = [{"rate": k / 10, "width": 64} for k in (1, 2, 3)]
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
    def score(wanted, epoch):
        late = min(epoch / best_epoch, 1)
        return 50 + late + wanted.settings["rate"] + gain * (wanted.length == "longer")

    found, asked = drive(tune(problem_of(RATE, 4)), score, 250)
    assert found.fits[0].length == length
    assert [each.length for each in asked].count("longer") == (best_epoch > 100)


def test_shared_selection_takes_the_best_mean():
    def score(wanted, _):
        return [60, 90][wanted.split] if wanted.settings["a"] else [70, 70][wanted.split]

    found, _ = drive(tune(problem_of({"a": Choice(False, True)}, 2, splits=[0, 1])), score)
    assert [fit.settings for fit in found.fits] == [{"a": True}] * 2


def test_the_design_is_even_and_a_settings_order_does_not_depend_on_later_ones():
    alone, beside = (list(islice(covering(x, x, 3), 10)) for x in (RATE, RATE | SIZES))
    assert [each["rate"] for each in alone] == [each["rate"] for each in beside]
    assert Counter(each["rate"] for each in alone) == dict.fromkeys((0, 0.25, 0.5, 0.75, 1), 2)
    assert alone != list(islice(covering(RATE, RATE, 4), 10))


def test_a_scale_reaches_both_ends_and_zero():
    decay = LogUniform(1e-6, 1e-2, or_zero=True)
    assert [value_at(decay, place) for place in (-0.1, 0.1, 0.6, 1.1)] == [0, 0, 1e-4, 1e-2]
    assert [place_of(decay, value) for value in (0, 1e-4, 5)] == pytest.approx([0, 0.6, 1])


def test_a_list_covers_unlike_graphs_before_it_repeats_one():
    scores = {"a": [90, 50], "nearly a": [80, 50], "b": [50, 70], "poor": [50, 50], "x": [50, None]}
    candidates = [Candidate(settings={"name": k}, scores=each) for k, each in scores.items()]
    names = [each["name"] for each in opening_list(Practice(candidates=candidates), 0)]
    assert set(names[:2]) == {"a", "b"} and names[2] == "nearly a" and len(names) == 5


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
        ("harness.search.tuning.LATE", 9),
        ("harness.search.race.OPTIMISM", 0),
        ("harness.search.practice.STEP", 0.3),
        ("harness.search.lists.JITTER", 9),
    ],
)
def test_a_change_to_the_search_is_noticed(monkeypatch, target, value):
    monkeypatch.setattr(target, value)
    assert changes(monkeypatch)
