"""The generated graphs that models practise on. They stand in no table.

Each has one thing that users' graphs have, and that asks for other settings. On each, good settings
must score well above poor ones and below 100, or it would teach nothing.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState  # NumPy promises that its stream never changes
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from harness.data.dataset import Dataset, Split
from harness.ops.links import binary_links
from harness.targets import CLASSIFICATION, TARGETS

NODES, VOCABULARY = 900, 500


class Drawn(NamedTuple):
    """`labels` are whole numbers, from which `practice_graphs` makes those of any task."""

    features: np.ndarray
    labels: np.ndarray
    pairs: np.ndarray
    is_directed: bool = False
    training_share: float = 0.5
    task: str = CLASSIFICATION
    metric: str = ""


def citations(random: RandomState) -> Drawn:
    """Homophily: a few words a node, and sparse edges that mostly stay in a class."""
    labels = random.randint(6, size=NODES)
    affinity = np.where(labels[:, None] == labels, 15.0, 1.0)
    pairs = _linked(random, random.geometric(0.5, NODES), affinity)
    return Drawn(_words(random, labels, 18, 0.13), labels, pairs)


def pages(random: RandomState) -> Drawn:
    """Few training nodes, unequal classes, telling words and useless edges."""
    labels = random.choice(5, 500, p=[0.45, 0.2, 0.15, 0.1, 0.1])
    pairs = _linked(random, random.geometric(0.5, 500), np.ones((500, 500)))
    return Drawn(_words(random, labels, 60, 0.13), labels, pairs, training_share=0.25)


def friends(random: RandomState, taste: float = 0.22, degree: int = 45) -> Drawn:
    """Dense friendships. Each node prefers one class whatever its own, so only two hops tell."""
    labels, town = random.randint(2, size=NODES), random.randint(8, size=NODES)
    liking = np.outer(random.normal(0, taste, NODES), 2 * labels - 1)
    affinity = np.exp(liking + liking.T) * np.where(town[:, None] == town, 5, 1)
    pairs = _linked(random, np.full(NODES, degree), affinity)
    subject = (random.randint(12, size=NODES) + labels) % 13
    categories = (town, subject, random.zipf(1.1, NODES) % VOCABULARY)
    return Drawn(np.hstack([np.eye(each.max() + 1)[each] for each in categories]), labels, pairs)


def dating(random: RandomState) -> Drawn:
    """The same with strong tastes. Few settings learn `friends` at all, and this shows the way."""
    return friends(random, taste=0.4, degree=25)


def hubs(random: RandomState) -> Drawn:
    """No homophily. The class shows in a node's degree, and hardly in its words."""
    fame = random.lognormal(0, 1, NODES)
    labels = np.digitize(np.log(fame) + random.normal(0, 0.6, NODES), [-0.9, -0.25, 0.25, 0.9])
    degrees = np.ceil(4 * fame).astype(int).clip(max=100)
    pairs = _linked(random, degrees, np.tile(fame, (NODES, 1)))
    return Drawn(_words(random, labels, 15, 0.03), labels, pairs)


def links(random: RandomState) -> Drawn:
    """Direction: a node's class shows in which nodes it links to, and not in who links to it."""
    labels, fame = random.randint(5, size=NODES), random.lognormal(0, 1, NODES)
    affinity = (fame * random.lognormal(0, 1, (5, NODES)))[labels]
    pairs = _linked(random, 2 + random.geometric(0.2, NODES), affinity)
    return Drawn(_words(random, labels, 15, 0.03), labels, pairs, is_directed=True)


def roads(random: RandomState) -> Drawn:
    """Long range: the class is the distance to the nearest marked node, in a sparse graph."""
    nodes = np.arange(NODES)
    ring = np.column_stack([nodes, np.roll(nodes, 1)])
    pairs = np.vstack([ring, random.randint(NODES, size=(NODES // 10, 2))])
    marked = random.rand(NODES) < 0.04
    adjacency = binary_links(pairs[:, 0], pairs[:, 1], NODES)
    distances = dijkstra(adjacency, False, np.flatnonzero(marked), min_only=True)
    features = np.column_stack([marked, ~marked, random.rand(NODES, 2) < 0.3])
    return Drawn(features, np.digitize(distances, [2, 4, 6, 8, 10]), pairs)


def fraud(random: RandomState) -> Drawn:
    """A rare class: accounts that differ from their circle of contacts, in circles at risk."""
    circle = random.randint(30, size=NODES)
    habits, own = random.normal(size=(30, 8)), random.normal(0, 0.6, (NODES, 8))
    risk = np.abs(own[:, 0]) + own[:, 1] + np.sin(2 * habits[circle, 2])
    risk += random.normal(0, 0.3, NODES)
    affinity = np.where(circle[:, None] == circle, 100.0, 1.0)
    pairs = _linked(random, 1 + random.geometric(0.1, NODES), affinity)
    labels = (risk > np.quantile(risk, 0.87)).astype(int)
    return Drawn(habits[circle] + own, labels, pairs, metric="roc_auc")


def table(random: RandomState) -> Drawn:
    """A table of numbers, whose amounts depend on products of columns and on neighbours' means."""
    x = random.normal(size=(NODES, 12))
    pairs = _linked(random, np.full(NODES, 4), np.exp(-2 * (x[:, :1] - x[:, 0]) ** 2))
    adjacency = binary_links(pairs.ravel(), pairs[:, ::-1].ravel(), NODES)
    around = adjacency @ x / adjacency.sum(axis=1).clip(min=1)[:, None]
    amounts = x[:, 3] * x[:, 4] + 2 * around[:, 1] * np.sign(x[:, 5]) + 2 * around[:, 2]
    amounts += random.normal(0, 0.4, NODES)
    return Drawn(x, np.digitize(amounts, [-1.5, -0.5, 0.5, 1.5]), pairs, task="regression")


GENERATORS: tuple[Callable[[RandomState], Drawn], ...] = (
    *(citations, pages, friends, dating, hubs),
    *(links, roads, fraud, table),
)


def practice_graphs(seed: int, tasks: Sequence[str]) -> list[Dataset]:
    """Generate the graphs. One whose task is not among `tasks` gets the first of those instead."""
    graphs = []
    for number, generate in enumerate(GENERATORS):
        drawn = generate(random := RandomState([seed, number]))
        nodes, task = len(drawn.labels), drawn.task if drawn.task in tasks else tasks[0]
        pairs = drawn.pairs if drawn.is_directed else np.vstack([drawn.pairs, drawn.pairs[:, ::-1]])
        train, val = np.split(random.permutation(nodes), [round(drawn.training_share * nodes)])
        metrics = TARGETS[task].metrics
        graphs.append(
            Dataset(
                generate.__name__,
                sparse.csr_array(drawn.features, dtype=np.float32),
                binary_links(pairs[:, 0], pairs[:, 1], nodes),
                _labels_for(task, drawn.labels),
                [Split(np.sort(train), np.sort(val), val[:0])],
                metric=drawn.metric if drawn.metric in metrics else next(iter(metrics)),
                task=task,
                synthetic=True,
            )
        )
    return graphs


def _labels_for(task: str, numbers: np.ndarray) -> np.ndarray:
    if task == CLASSIFICATION:
        return numbers.astype(np.int64)
    if task == "regression":
        return numbers[:, None].astype(float)
    return np.eye(numbers.max() + 1, dtype=np.float32)[numbers]


def _words(random: RandomState, labels: np.ndarray, count: int, signal: float) -> np.ndarray:
    """Draw bags of words. A share `signal` of a node's words comes from its class's topic."""
    common = 1 / (np.arange(VOCABULARY) + 10)
    topics = random.dirichlet(np.full(VOCABULARY, 0.05), labels.max() + 1)
    chances = (1 - signal) * common / common.sum() + signal * topics
    return np.stack([random.multinomial(count, chances[label]) for label in labels]).clip(max=1)


def _linked(random: RandomState, degrees: np.ndarray, affinity: np.ndarray) -> np.ndarray:
    """Draw each node's outgoing edges in proportion to its row of `affinity`."""
    nodes = np.arange(len(degrees))
    ends = [
        random.choice(nodes, degree, p=row / row.sum())
        for degree, row in zip(degrees, affinity, strict=True)
    ]
    return np.column_stack([np.repeat(nodes, degrees), np.concatenate(ends)])
