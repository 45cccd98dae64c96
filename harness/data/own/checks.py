"""The checks and notes that hold whatever form a graph came in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.data.dataset import UNLABELLED, Dataset, Split
from harness.data.schemes import USUAL_SCHEME, generate_splits
from harness.errors import InputError

MISSING_WORDS = (
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "?",
    "-",
    "unknown",
    "unlabeled",
    "unlabelled",
)
NAMES_SHOWN = 12


def named(what: str, names: Sequence[str]) -> list[str]:
    """A note for the summary of what was read, if there are any names."""
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return [f"{what}: {', '.join(names[:NAMES_SHOWN])}{more}"] if names else []


def natural_order(text: str) -> tuple[bool, int, str]:
    """2 before 10, so that numbered nodes and classes keep their order in any format."""
    whole = text.isascii() and text.isdigit()
    return (
        not whole,
        len(text.lstrip("0")) if whole else 0,
        text.zfill(30) + text if whole else text,
    )


def with_splits(dataset: Dataset, where: str) -> Dataset:
    """Generate splits for a dataset that has none."""
    if dataset.splits:
        return dataset
    splits = generate_splits(dataset.labels)
    if not all(map(len, splits[0])):
        raise InputError(
            f"{where} has too few labelled nodes in each class to split 48/32/20; "
            "label at least 5 nodes of some class, or give your own splits"
        )
    return replace(dataset, splits=splits, split_scheme=USUAL_SCHEME)


def check_split(split: Split, labels: np.ndarray, ids: Sequence[object], where: str) -> None:
    seen: dict[str, np.ndarray] = {}
    for part, nodes in split._asdict().items():
        if not len(nodes):
            raise InputError(f"{where} has no {part} nodes; put at least one node in each part")
        for other, earlier in seen.items():
            if len(shared := np.intersect1d(nodes, earlier)):
                raise InputError(
                    f"{where}: node {ids[shared[0]]!r} is in both {other} and {part}; "
                    "keep each node in one part only"
                )
        if len(unlabelled := nodes[labels[nodes] == UNLABELLED]):
            raise InputError(
                f"{where}: node {ids[unlabelled[0]]!r} is in {part} but has no label; "
                "label it, or take it out of the split"
            )
        seen[part] = nodes
    if len(np.unique(labels[split.train])) < 2:
        raise InputError(f"{where} trains on a single class; add training nodes of another")
