import numpy as np
import pytest
from scipy import stats

from benchmarks import coverage
from harness.reports import statistics
from harness.reports.statistics import Scores, clear_among, search_variance

OVERLAP = 20 / 48


def paired_difference(first, second, test_to_train):
    return statistics.paired_difference(Scores(first), Scores(second), test_to_train)


def contenders(replicates, test_to_train):
    scores = {model: Scores(each) for model, each in replicates.items()}
    return statistics.contenders(scores, test_to_train)


def test_the_wide_interval_against_values_worked_by_hand():
    # Differences 1, 2, 3: s² = 1, and the variance of the mean is 1/3 + 2/3. t(2) = 4.303.
    found = paired_difference([2, 4, 6], [1, 2, 3], test_to_train=2 / 3)
    assert (found.low, found.mean, found.high) == pytest.approx((-2.303, 2, 6.303), abs=1e-3)


def test_without_overlap_the_interval_is_scipys():
    first, second = np.random.default_rng(0).normal(size=(2, 10)).tolist()
    found, plain = paired_difference(first, second, 0), stats.ttest_rel(first, second)
    assert (found.low, found.high) == pytest.approx(tuple(plain.confidence_interval()))
    assert found.p == pytest.approx(plain.pvalue)


def test_equal_models_on_overlapping_splits_are_rarely_called_different():
    random, alarms = np.random.default_rng(0), {0: 0, 20 / 48: 0}
    for _ in range(1000):
        correct = random.random((2, 200)) < 0.8
        tests = [random.permutation(200)[:40] for _ in range(10)]
        first, second = correct[:, tests].mean(axis=2).tolist()
        for ratio in alarms:
            alarms[ratio] += paired_difference(first, second, ratio).excludes_zero
    assert alarms[20 / 48] <= 50 and alarms[0] > 150


def simulated(random, means, repeats=1, search=0.0, spreads=1.0):
    """Each model is right on its own nodes of a graph, with a search's luck and a fit's noise."""
    tests = [random.permutation(500)[:100] for _ in range(10)]
    correct = random.random((len(means), 500)) < np.array(means)[:, None] / 100
    by_split = 100 * correct[:, tests].mean(axis=2)[:, None]
    of_search = search * random.normal(size=(len(means), repeats, 1))
    noise = np.reshape(spreads, (-1, 1, 1)) * random.normal(size=(len(means), repeats, 10))
    return by_split + of_search + noise


def share_kept(scores_of_a_table, model=0, tables=400):
    random = np.random.default_rng(0)
    columns = (dict(enumerate(scores_of_a_table(random))) for _ in range(tables))
    return np.mean([model not in contenders(column, OVERLAP).ruled_out for column in columns])


@pytest.mark.parametrize(
    ("models", "options"),
    [(2, {}), (8, {}), (8, {"spreads": [15] + [1] * 7}), (5, {"repeats": 3, "search": 4.0})],
)
def test_the_true_best_is_kept_at_least_95_times_in_100(models, options):
    """At its hardest, when the best leads by next to nothing."""
    means = [80.01] + [80] * (models - 1)
    assert share_kept(lambda random: simulated(random, means, **options)) >= 0.95


def searched(repeats, behind=0.0):
    """Models on a large graph, which differ by their searches' luck, 1 point, and their fits'."""

    def table(random):
        scores = [
            random.normal(size=(count, 1)) + random.normal(0, 0.5, (count, 10)) for count in repeats
        ]
        return [scores[0] - behind, *scores[1:]]

    return table


@pytest.mark.parametrize("repeats", [[3] * 12, [1] * 8 + [3] * 4, [3] * 4 + [1] * 8])
@pytest.mark.slow
def test_repeats_keep_the_true_best_through_the_luck_of_the_search(repeats, monkeypatch):
    assert share_kept(searched(repeats), tables=200) >= 0.93  # 95%, less the simulation's error
    monkeypatch.setattr(statistics, "_of_repeats", lambda *_: [])
    assert share_kept(searched(repeats), tables=200) < 0.93


def test_one_repeat_keeps_only_the_best_of_the_settings_found():
    """That is what the footnote promises. Once the searches' luck counts, it is not enough."""
    assert share_kept(lambda random: random.normal(0, 0.5, (8, 1, 10))) >= 0.95
    assert share_kept(searched([1] * 8)) < 0.7


def test_three_repeats_rule_out_a_model_that_is_four_points_behind():
    assert share_kept(searched([3] * 8, behind=4), tables=100) < 0.05


def on_one_graph(random, splits, repeats, gap, training_luck):
    """Two models that are tested on the same 1,000 nodes, and are each good at other ones."""
    difficulty, found = random.normal(size=1000), []
    for skill in (1.2 + gap, 1.2):
        margins = skill + difficulty + random.normal(0, 0.6, 1000)
        margins = margins + training_luck * random.normal(size=(1, splits, 1))
        margins = margins + random.normal(0, 0.03, (repeats, splits, 1))
        right = 100 * (margins + random.normal(0, 0.3, margins.shape) > 0)
        by_block = right.reshape(repeats, splits, 40, 25).mean(axis=(0, 3))
        found.append(Scores(right.mean(axis=2), (by_block.mean(1, keepdims=True) - by_block) / 39))
    return found


@pytest.mark.parametrize(
    ("splits", "repeats", "training_luck", "test_to_train"),
    [(10, 1, 0.05, 16.8), (1, 3, 0.0, 0.5), (1, 10, 0.0, 0.5)],
    ids=["20 per class", "one split", "one split and ten repeats"],
)
def test_on_fixed_test_nodes_false_alarms_stay_near_5_in_100(
    splits, repeats, training_luck, test_to_train
):
    def alarms(gap, tables):
        random = np.random.default_rng(0)
        pairs = (on_one_graph(random, splits, repeats, gap, training_luck) for _ in range(tables))
        found = [statistics.paired_difference(*pair, test_to_train) for pair in pairs]
        return np.mean([each.excludes_zero for each in found]), np.mean([f.mean for f in found])

    # Several splits get the widening, which these made-up ones do not need.
    assert (0.015 if splits > 1 else 0.025) < alarms(0, 1000)[0] < 0.065
    power, points = alarms(0.5, 100)
    assert power > 0.95 and 6 < points < 9


def test_a_wide_gap_rules_a_model_out():
    scores = simulated(np.random.default_rng(0), [80, 79, 78, 55])
    found = contenders(dict(enumerate(scores)), 20 / 48)
    assert (found.unbeaten, found.ruled_out) == ({0, 1, 2}, {3})


@pytest.mark.slow
def test_the_interval_covers_the_true_gap_of_real_learners_at_about_half_the_width():
    """The quick form of `python -m benchmarks.coverage`. Its bounds allow for so few draws."""
    population, random = coverage.POPULATIONS["200 nodes"], np.random.RandomState(5)
    draws = [coverage.one_draw(population, random) for _ in range(100)]
    for splits in (10, 3):
        found = coverage.summary(population, draws, splits)
        assert 92 < found["covers"] < 98.5 and found["width against wide"] < 0.6


def test_a_node_that_every_split_tests_counts_once():
    """Ten identical splits say no more than one, which is the standard error over the blocks."""
    by_block = np.random.default_rng(0).normal(size=40)
    effects = np.tile((by_block.mean() - by_block) / 39, (10, 1))
    first, second = Scores([by_block.mean()] * 10, effects), Scores([0] * 10, 0 * effects)
    found = statistics.paired_difference(first, second, 0.5)
    assert found.variance.value == pytest.approx(statistics.WIDENING * stats.sem(by_block) ** 2)
    assert found.splits_to_settle(10, margin=0, most=100) is None


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_no_verdict_depends_on_the_unit(unit):
    pair = on_one_graph(np.random.default_rng(0), 10, 1, 0.2, 0.05)
    scaled = [Scores(unit * each.replicates, unit * each.block_effects) for each in pair]
    plain, found = (statistics.paired_difference(*each, 0.5) for each in (pair, scaled))
    assert plain.excludes_zero and found.p == pytest.approx(plain.p)


def test_the_advised_number_of_splits_mostly_settles_a_gap():
    random, settled = np.random.default_rng(0), []
    while len(settled) < 100:
        noise, none = random.normal(0, 3, 100), np.zeros((100, 40))
        noise[:10] -= noise[:10].mean()  # so that the gap seen is the true one

        def gap(splits, noise=noise, none=none):
            sides = (Scores(x[:splits], none[:splits]) for x in (1.5 + noise, 0 * noise))
            return statistics.paired_difference(*sides, 0.5)

        if not gap(10).excludes_zero and (needed := gap(10).splits_to_settle(10, 1, 100)):
            settled.append(gap(needed).excludes_zero)
    assert np.mean(settled) > 0.6


@pytest.mark.parametrize(
    "scores", [([50], [100]), ([50, 55], [90, 100]), ([50, 50, 50], [100, 100, 100])]
)
def test_two_splits_or_no_variance_gives_no_verdict(scores):
    found = paired_difference(*scores, 0.4)
    assert not found.has_verdict and not found.excludes_zero and found.p == 1
    assert contenders(dict(enumerate(scores)), 0.4).why_no_verdict


@pytest.mark.parametrize(
    ("repeats", "rates"), [(1, (0.4, 1)), (3, (0.02, 0.08)), (5, (0.03, 0.07))]
)
def test_repeats_keep_a_model_from_beating_itself(repeats, rates):
    """The splits are the same for both, and only the searches' luck and the fits' differ."""
    random, alarms = np.random.default_rng(0), 0
    for _ in range(1000):
        both = 2 * random.normal(size=(2, repeats, 1)) + random.normal(size=(2, repeats, 10))
        alarms += paired_difference(*both, 20 / 48).excludes_zero
    assert rates[0] < alarms / 1000 < rates[1]


def test_the_causes_of_variance_are_told_apart():
    normal = np.random.default_rng(0).normal
    scores = normal(0, 3, (1, 400)) + normal(0, 2, (400, 1)) + normal(0, 1, (400, 400))
    assert np.sqrt(search_variance(scores)) == pytest.approx(2, rel=0.1)


# Training and test shares of 60/20/20, 50/25/25 and 48/32/20, with ten splits, five or three.
SHAPES = [(10, 1 / 3), (10, 1 / 2), (10, OVERLAP), (5, OVERLAP), (3, 1 / 2)]


def equal_models(random, models, repeats, splits, ratio, noise):
    """Nadeau and Bengio's model of overlap. Each split's own search adds to the noise."""
    of_data = random.normal(size=(models, 1, splits)) + random.normal(0, ratio**0.5, (models, 1, 1))
    return list(map(Scores, of_data + random.normal(0, noise, (models, repeats, splits))))


@pytest.mark.parametrize(("splits", "ratio"), SHAPES)
@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("noise", [0.1, 1.0, 3.0])
@pytest.mark.slow
def test_every_test_keeps_its_level_over_variances_and_shapes(splits, ratio, repeats, noise):
    random, tables, single, family, lost = np.random.default_rng(0), 200, [], 0, 0
    for _ in range(tables):
        first, *others = models = equal_models(random, 4, repeats, splits, ratio, noise)
        differences = [statistics.paired_difference(each, first, ratio) for each in others]
        single += [each.excludes_zero for each in differences]
        family += any(clear_among(differences))
        lost += 0 in statistics.contenders(dict(enumerate(models)), ratio).ruled_out
    # 5%, and two standard errors of the simulation.
    assert np.mean(single) < 0.072 and max(family, lost) / tables < 0.081


def test_holms_method_against_values_worked_by_hand():
    found = clear_among([statistics.Difference(1, p=p) for p in (0.03, 0.012, 0.2, 0.016)])
    assert found == [
        False,
        True,
        False,
        True,
    ]  # 0.012 x 4 and 0.016 x 3 hold, and 0.03 x 2 does not
