"""How often the 95% interval holds the true gap between two learners, and how wide it is.

A population is a recipe for generated graphs. Many are drawn from it, and real learners are fitted
on each one's splits. The truth is a pair's mean gap over all the draws. The width is set against
that of Nadeau and Bengio's interval, which older snapshots keep.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
import torch
from numpy.random import RandomState
from scipy import sparse

from harness.data.dataset import Dataset, Split
from harness.data.schemes import generate_splits
from harness.fit.methods import fit_method
from harness.fit.process import prepare_torch
from harness.model import Graph
from harness.model.graph import weighted
from harness.model.randomness import seed_everything
from harness.ops.links import binary_links
from harness.planning.cells import supervision_of
from harness.plugins.pairs import load_pair
from harness.reports.statistics import Scores, paired_difference
from harness.results.blocks import block_effects
from harness.study.protocol import Protocol

COMMUNITY, FEATURES, HIDDEN = 25, 16, 48
NETWORKS = [("gcn", None), ("mpformer", "none"), ("mpformer", "heterpos")]
Learners = Callable[[Dataset, int, RandomState], Iterator[np.ndarray]]


def communities(random: RandomState, nodes: int, shares: tuple[float, ...]) -> Dataset:
    """Each community has its own mix of classes, homophily and offset, so that errors cluster."""
    group, count = np.arange(nodes) // COMMUNITY, nodes // COMMUNITY
    mixes = random.dirichlet(4.5 * np.array(shares), count)[group]
    labels = (random.rand(nodes, 1) > mixes.cumsum(axis=1)[:, :-1]).sum(axis=1)
    sources = np.repeat(np.arange(nodes), 8)
    inside = group[sources] * COMMUNITY + random.randint(COMMUNITY, size=len(sources))
    targets = np.where(random.rand(len(sources)) < 0.9, inside, random.permutation(sources))
    mixing = random.uniform(0.1, 0.9, count)[group[sources]]
    kept = (labels[sources] == labels[targets]) | (random.rand(len(sources)) < mixing)
    ends = np.stack([sources[kept], targets[kept]])
    x = np.eye(FEATURES)[labels] + random.normal(size=(nodes, FEATURES))
    x += 0.3 * random.normal(size=(count, FEATURES))[group]
    links = binary_links(ends.ravel(), ends[::-1].ravel(), nodes)
    # The splits' seeds are fixed, so the nodes must not stand in the order of their communities.
    order = random.permutation(nodes)
    features, labels = sparse.csr_array(x[order], dtype=np.float32), labels[order]
    return Dataset("drawn", features, links[order][:, order], labels, generate_splits(labels))


def balanced(random: RandomState, nodes: int = 2000) -> Dataset:
    return communities(random, nodes, (1 / 3, 1 / 3, 1 / 3))


def rare_class(random: RandomState) -> Dataset:
    return replace(communities(random, 2000, (0.92, 0.08)), metric="average_precision")


def amounts(random: RandomState) -> Dataset:
    data = balanced(random)
    around = weighted(data.links, "mean") @ data.labels
    labels = (data.labels + 2 * around + random.normal(0, 0.5, data.num_nodes))[:, None]
    return replace(data, labels=labels, task="regression", metric="r2")


def fixed_test_nodes(random: RandomState) -> Dataset:
    data = balanced(random)
    first = data.splits[0]
    rests = (random.permutation(np.r_[first.train, first.val]) for _ in data.splits)
    splits = [Split(x[: len(first.train)], x[len(first.train) :], first.test) for x in rests]
    return replace(data, splits=splits)


def few_labels(random: RandomState) -> Dataset:
    data = balanced(random)
    return replace(data, splits=generate_splits(data.labels, "20-per-class"))


def ridge_learners(data: Dataset, split: int, random: RandomState) -> Iterator[np.ndarray]:
    """Two plain ones, two whose seed matters as a network's does, one tuned, one with labels."""
    (train, val, _), mean = data.splits[split], weighted(data.links, "mean")
    x, targets = data.features.toarray(), data.target.perfect(data.labels)
    one = np.hstack([x, 2 * (mean @ x)])
    two = np.hstack([one, 3 * (mean @ (mean @ x))])

    def ridge(columns: np.ndarray, penalty: float) -> np.ndarray:
        centred, centre = columns - columns[train].mean(axis=0), targets[train].mean(axis=0)
        gram = centred[train].T @ centred[train] + penalty * np.eye(columns.shape[1])
        found = centre + centred @ np.linalg.solve(gram, centred[train].T @ targets[train])
        return found if data.task == "regression" else data.target.link(found)

    yield from (ridge(each, 10) for each in (one, two))
    for each in (one, two):
        projection = random.normal(0, each.shape[1] ** -0.5, (each.shape[1], HIDDEN))
        yield ridge(np.maximum(each @ projection, 0), 3)
    subsets = (two[:, random.rand(two.shape[1]) < 0.8] for _ in range(4))
    tried = [ridge(each, 10 ** random.uniform(0, 3)) for each in subsets]
    yield max(tried, key=lambda found: data.scorer.merit(found[val], data.labels[val]))
    known = np.zeros_like(targets)
    known[train] = targets[train] - targets[train].mean(axis=0)
    yield ridge(np.hstack([one, mean @ known]), 10)


def networks(data: Dataset, split: int, random: RandomState) -> Iterator[np.ndarray]:
    """GCN, and MPformer without and with HeterPos. Rows share a seed, as in a run."""
    graph, seed = Graph(data.features, data.links, data.target.width), random.randint(2**31)
    for names in NETWORKS:
        pair = load_pair(*names).pair
        settings = pair.default_settings() | {"features": "raw", "lr": 0.03}
        seed_everything(seed)
        given, rule = supervision_of(data, split), Protocol(max_epochs=30)
        fitted = fit_method(pair.build(graph, settings), given, settings, rule)
        yield data.target.predictions(fitted.logits(torch.arange(data.num_nodes)).numpy())


@dataclass(frozen=True)
class Population:
    draw: Callable[[RandomState], Dataset]
    learners: Learners = ridge_learners
    has_fixed_test_nodes: bool = False


POPULATIONS = {
    "clustered errors": Population(balanced),
    "200 nodes": Population(lambda random: balanced(random, 200)),
    "fixed test nodes": Population(fixed_test_nodes, has_fixed_test_nodes=True),
    "20 labels a class": Population(few_labels, has_fixed_test_nodes=True),
    "rare class, average precision": Population(rare_class),
    "amounts, R2": Population(amounts),
    "networks": Population(lambda random: balanced(random, 500), networks),
}
# The test scores as [learners, splits], their block effects, and test size over training size.
Draw = tuple[np.ndarray, np.ndarray, float]


def one_draw(population: Population, random: RandomState) -> Draw:
    data, scores, effects = population.draw(random), [], []
    for number, (_, _, test) in enumerate(data.splits):
        tested = [each[test] for each in population.learners(data, number, random)]
        rest = data.labels[test], data.blocks[test], data.target, data.scorer
        scores.append([data.scorer.merit(each, data.labels[test]) for each in tested])
        effects.append([block_effects(each, *rest) for each in tested])
    ratio = len(data.splits[0].test) / len(data.splits[0].train)
    return np.transpose(scores), np.swapaxes(effects, 0, 1), ratio


def summary(population: Population, draws: list[Draw], splits: int) -> dict[str, float]:
    covered, widths = [], []
    for pair in map(list, combinations(range(len(draws[0][0])), 2)):
        truth = -np.mean([np.diff(scores[pair], axis=0) for scores, _, _ in draws])
        ours, wide = [], []
        for scores, effects, ratio in draws:
            sides = list(zip(scores[pair, :splits], effects[pair, :splits], strict=True))
            first, second = (Scores(*side) for side in sides)
            ours.append(paired_difference(first, second, ratio))
            first, second = (
                Scores(own, (), blocks.mean(axis=0) if population.has_fixed_test_nodes else ())
                for own, blocks in sides
            )
            wide.append(paired_difference(first, second, ratio))
        covered.append(100 * np.mean([each.low <= truth <= each.high for each in ours]))
        both = [(a, b) for a, b in zip(ours, wide, strict=True) if a.has_verdict and b.has_verdict]
        new, old = np.mean([[a.high - a.mean, b.high - b.mean] for a, b in both], axis=0)
        widths.append([new / old, new / (1.96 * np.std([each.mean for each in ours]))])
    of_wide, of_ideal = np.mean(widths, axis=0)
    found = {"covers": np.mean(covered), "worst pair": min(covered)}
    return found | {"width against wide": of_wide, "against ideal": of_ideal}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coverage", description=__doc__)
    parser.add_argument("--populations", nargs="+", choices=POPULATIONS, default=POPULATIONS)
    parser.add_argument("--draws", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    options, lines = parser.parse_args(), dict[tuple[str, int], dict[str, float]]()
    prepare_torch()
    for name in options.populations:
        population, random = POPULATIONS[name], RandomState(options.seed)
        draws = [one_draw(population, random) for _ in range(options.draws)]
        lines |= {(name, splits): summary(population, draws, splits) for splits in (10, 3)}
    print(pd.DataFrame(lines).T.rename_axis(["population", "splits"]).round(2).to_string())


if __name__ == "__main__":
    main()
