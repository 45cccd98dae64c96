"""Turns features as read into what a model is shown. It is fitted on the visible nodes alone.

Stored beside a model's weights, it gives a later graph the very same columns.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from harness.data.dataset import CONSTANT, Dataset, Feature
from harness.data.reading import Reading
from harness.results.records import Record

KNOTS = 65
# A column with fewer non-zeros than this share keeps its zeros, and so stays sparse.
SPARSE_BELOW = 0.25
# A column within these bounds is near enough to a standardised one, and stays as it is.
USUAL_DEVIATIONS, LARGEST_MEAN, FURTHEST_DEVIATIONS = (0.2, 2.5), 2.5, 10
USUAL_SPARSE_SIZES = (1e-4, 100)


class Scale(NamedTuple):
    """Maps each of `knots` to the normal quantile of its rank, and is straight in between."""

    knots: list[float]
    values: list[float]


class Sizes(NamedTuple):
    """Quantiles of a column's absolute values other than 0, by which a change of unit shows."""

    low: float
    median: float
    high: float

    @classmethod
    def of(cls, non_zeros: np.ndarray) -> "Sizes":
        ordered = np.sort(np.abs(non_zeros))
        return cls(*(float(ordered[int(share * len(ordered))]) for share in (0.05, 0.5, 0.95)))


class Preparation(Record):
    """`means` fill the gaps of the numeric columns, and `scales` replace the odd ones."""

    features: list[Feature]
    means: dict[str, float]
    scales: dict[str, Scale]
    reading: Reading | None = None
    known_shares: dict[str, float] = {}  # of the numeric columns that had gaps
    sizes: dict[str, Sizes] = {}

    def columns(self, kind: str) -> list[str]:
        names = (each.column for each in self.features if each.kind == kind and each != CONSTANT)
        return list(dict.fromkeys(names))

    def apply(self, dataset: Dataset) -> sparse.csr_array:
        """Encode a graph's columns as in training. A category that was not seen is all zeros."""
        described = described_features(dataset)
        has_gaps = any(feature.kind == "gap" for feature in described)
        if described == self.features and not self.scales and not has_gaps:
            return dataset.features.astype(np.float32, copy=False)
        given = FeatureColumns(dataset, slice(None))
        parts = [self._column(feature, given) for feature in self.features]
        offsets = np.cumsum([0, *(len(rows) for rows, _ in parts)])
        rows, values = (np.concatenate(each) for each in zip(*parts, strict=True))
        shape = (dataset.num_nodes, len(parts))
        matrix = sparse.csc_array((values, rows, offsets), shape, np.float32).tocsr()
        matrix.eliminate_zeros()
        return matrix

    def _column(self, feature: Feature, given: "FeatureColumns") -> tuple[np.ndarray, np.ndarray]:
        """Return a column's rows that may not be zero, and their values."""
        name = feature.column
        if feature == CONSTANT:
            return np.arange(given.nodes), np.ones(given.nodes)
        if feature.kind == "category":
            return given.entries(feature)
        gaps = given.gaps(name)
        if feature.kind == "gap":
            return gaps, np.ones(len(gaps))
        if not len(gaps) and name not in self.scales:
            return given.entries(feature)
        if not len(gaps) and not np.interp(0, *self.scales[name]):  # its zeros stay
            rows, values = given.entries(feature)
            return rows, np.interp(values, *self.scales[name])
        values = given.dense(feature)
        values[gaps] = self.means[name]
        if name in self.scales:
            values = np.interp(values, *self.scales[name])
        return np.flatnonzero(values), values[values != 0]


class FeatureColumns:
    """Some nodes' features as read, by column."""

    def __init__(self, dataset: Dataset, nodes: np.ndarray | slice) -> None:
        self._matrix = dataset.features[nodes].tocsc()
        self._positions = {each: k for k, each in enumerate(described_features(dataset))}
        self.nodes = self._matrix.shape[0]

    def entries(self, feature: Feature) -> tuple[np.ndarray, np.ndarray]:
        position, matrix = self._positions.get(feature), self._matrix
        part = slice(0) if position is None else slice(*matrix.indptr[position : position + 2])
        return matrix.indices[part], matrix.data[part]

    def gaps(self, column: str) -> np.ndarray:
        if Feature(column) not in self._positions:  # the reader drops an empty column
            return np.arange(self.nodes)
        return self.entries(Feature(column, "gap"))[0]

    def dense(self, feature: Feature) -> np.ndarray:
        rows, values = self.entries(feature)
        column = np.zeros(self.nodes)
        column[rows] = values
        return column


def described_features(dataset: Dataset) -> list[Feature]:
    width = dataset.features.shape[1]
    return list(dataset.described) or [Feature(f"column {k}") for k in range(width)]


def fit_preparation(dataset: Dataset, visible: np.ndarray | slice, rescale: bool) -> Preparation:
    given, described = FeatureColumns(dataset, visible), described_features(dataset)
    seen = [each for each in described if each.kind == "number" or len(given.entries(each)[0])]
    categories = Counter(each.column for each in seen if each.kind == "category")
    features, means, scales, shares = [], {}, {}, dict[str, float]()
    sizes: dict[str, Sizes] = {}
    for feature in seen:
        name = feature.column
        if feature.kind == "category":
            if categories[name] > 1:
                features.append(feature)
        elif (known := given.nodes - len(gaps := given.gaps(name))) > 0:
            features.append(feature)
            if feature.kind == "number":
                rows, values = given.entries(feature)
                non_zeros = values[~np.isin(rows, gaps)].astype(float)
                means[name] = float(values.dtype.type(non_zeros.sum() / known))
                shares |= {name: known / given.nodes} if len(gaps) else {}
                if dataset.described and (non_zeros != 1).any():
                    sizes[name] = Sizes.of(non_zeros)
                if rescale and (scale := _scale_for(non_zeros, known)):
                    scales[name] = scale
    return Preparation(
        features=features or [CONSTANT],
        means=means,
        scales=scales,
        reading=dataset.reading,
        known_shares=shares,
        sizes=sizes,
    )


def _scale_for(non_zeros: np.ndarray, count: int) -> Scale | None:
    """Return a rank scaling, which tames any scale or tail, or None if the column needs none."""
    is_sparse = len(non_zeros) < SPARSE_BELOW * count
    if np.all(non_zeros == 1):  # a flag
        return None
    if is_sparse and USUAL_SPARSE_SIZES[0] <= np.abs(non_zeros).max() <= USUAL_SPARSE_SIZES[1]:
        return None
    zeros, mean = count - len(non_zeros), non_zeros.sum() / count
    distances = np.abs(non_zeros - mean)
    deviation = np.sqrt((np.square(distances).sum() + zeros * mean**2) / count)
    is_usual = USUAL_DEVIATIONS[0] <= deviation <= USUAL_DEVIATIONS[1] and abs(mean) <= LARGEST_MEAN
    if (
        is_usual
        and max(distances.max(), bool(zeros) * abs(mean)) <= FURTHEST_DEVIATIONS * deviation
    ):
        return None
    knots = np.quantile(non_zeros, np.linspace(0, 1, KNOTS), method="nearest")
    knots = np.unique(np.append(knots, 0) if zeros else knots)
    values = np.sort(non_zeros)
    ranks = (values.searchsorted(knots, "left") + values.searchsorted(knots, "right")) / 2
    ranks += zeros * np.heaviside(knots, 0.5)
    normal = special.ndtri(ranks / count)
    if is_sparse:
        normal -= normal[knots == 0]
    return Scale(knots.tolist(), normal.round(6).tolist())
