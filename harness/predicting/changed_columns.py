"""Refuses a later graph in which a column has changed its meaning. Its new nodes are judged."""

from collections import Counter
from functools import partial

import numpy as np

from harness.data.dataset import Dataset, Feature
from harness.data.preparation import FeatureColumns, Preparation, Sizes
from harness.errors import InputError, every_fault_of
from harness.study.columns import key

# Fewer values than this may be odd by chance.
FEWEST_VALUES = 10
# A column is in another unit if its median has left the usual range, and moved by this factor.
UNIT_FACTOR = 8


def refuse_changed_columns(
    graph: Dataset, old_nodes: np.ndarray, fitted: list[Preparation], accepted: list[str]
) -> None:
    """Refuse columns that look different on the new nodes, unless the user has `accepted` them."""
    new = np.setdiff1d(np.arange(graph.num_nodes), old_nodes)
    trained_on = dict.fromkeys(feature for each in fitted for feature in each.features)
    names = dict.fromkeys(
        x for each in fitted for kind in ("number", "category") for x in each.columns(kind)
    )
    # With few new nodes or none, a column may still have changed for the old ones.
    nodes, which = (new, "new nodes") if len(new) >= FEWEST_VALUES else (slice(None), "nodes")
    given, preparation, known = FeatureColumns(graph, nodes), fitted[0], Counter[str]()
    for feature in trained_on:
        if feature.kind == "category":
            known[feature.column] += len(given.entries(feature)[0])
        elif feature.kind == "number":
            known[feature.column] = given.nodes - len(given.gaps(feature.column))
    fix = "write it as it was in training, or name it in --keep-columns if it is right"

    def require_known(name: str) -> None:
        had_gaps = Feature(name, "gap") in trained_on
        expected = given.nodes * preparation.known_shares.get(name, 0.0 if had_gaps else 1.0)
        if known[name] < expected / 2 and expected - known[name] >= FEWEST_VALUES:
            raise InputError(
                f"in {graph.name}, only {known[name]} of {given.nodes} {which} have a value of "
                f"{name!r} that the model knows; {fix}"
            )

    def require_same_unit(name: str) -> None:
        rows, values = given.entries(Feature(name))
        values = values[~np.isin(rows, given.gaps(name))]
        if (usual := preparation.sizes.get(name)) is None or len(values) < FEWEST_VALUES:
            return
        median = Sizes.of(values).median
        lowest = min(usual.low, usual.median / UNIT_FACTOR)
        if not lowest <= median <= max(usual.high, usual.median * UNIT_FACTOR):
            raise InputError(
                f"in {graph.name}, {name!r} is about {median:.3g} for the {which}, and was about "
                f"{usual.median:.3g} in training, so it may be in another unit; {fix}"
            )

    doubted = [name for name in names if key(name) not in map(key, accepted)]
    checks = (require_known, require_same_unit)
    every_fault_of(*(partial(check, name) for name in doubted for check in checks))
