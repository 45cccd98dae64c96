"""Splits among named arrays. Whatever looks like one is used or refused."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from harness.data.dataset import Split
from harness.data.own.splits import PART_NAME, PARTS, SPLIT_NAME
from harness.errors import InputError
from harness.limits import require_within
from harness.study.columns import key
from harness.words import named

FIX = "name them train_masks, val_masks and test_masks, or train_idx, val_idx and test_idx"


def looks_like_split(name: str) -> bool:
    words = re.findall("[a-z]+", name.lower())
    in_words = any(word in PARTS or SPLIT_NAME.fullmatch(word) for word in words)
    return in_words or bool(PART_NAME.fullmatch(key(name)))


def array_splits(
    arrays: Mapping[str, Any], nodes: int, where: str, notes: list[str]
) -> list[Split]:
    names: dict[int, str] = {}
    strays = []
    for name in sorted(filter(looks_like_split, arrays), key=lambda name: "mask" not in name):
        found = PART_NAME.fullmatch(key(name))
        if not found or found[2] or names.setdefault(PARTS[found[1]], name) != name:
            strays.append(name)
    if len(names) < 3:
        if strays:
            raise InputError(f"{where} has {strays[0]!r}, which looks like a split; {FIX}")
        if names:
            absent = next(part for k, part in enumerate(Split._fields) if k not in names)
            raise InputError(f"{where} lacks {absent}_masks; give all three parts, or none")
        return []
    notes += named("splits from", list(names.values())) + named("not used", strays)
    masks = [_masks(np.asarray(arrays[names[k]]), names[k], nodes, where) for k in range(3)]
    splits = max(map(len, masks))
    # PyG's WikiCS has one test mask for all its splits.
    if any(len(mask) not in (1, splits) for mask in masks):
        counts = ", ".join(str(len(mask)) for mask in masks)
        raise InputError(f"{where}: the masks hold {counts} splits; give each the same number")
    whole = (np.broadcast_to(mask, (splits, nodes)) for mask in masks)
    return [Split(*map(np.flatnonzero, parts)) for parts in zip(*whole, strict=True)]


def _masks(given: np.ndarray, name: str, nodes: int, where: str) -> np.ndarray:
    """Return masks as [splits, nodes], from masks or from node numbers."""
    values = np.atleast_2d(given)
    found = f"{where}: {name} is {given.dtype} of the shape {given.shape}"
    numeric = values.dtype.kind in "biuf" and values.size and values.ndim == 2
    if numeric and nodes in values.shape and np.isin(values, (0, 1)).all():
        values = values if values.shape[1] == nodes else values.T
        require_within(where, "splits", len(values))
        return values
    if "mask" in name.lower() or values.dtype.kind == "b":
        raise InputError(
            f"{found}; give true and false, or 1 and 0, of the shape [splits, {nodes}]"
        )
    if not numeric or not np.isin(values, np.arange(nodes)).all():
        raise InputError(f"{found}; give node numbers from 0 to {nodes - 1}")
    values = values.T if values.shape[1] == 1 else values
    require_within(where, "splits", len(values))
    masks = np.zeros((len(values), nodes), bool)
    np.put_along_axis(masks, values.astype(np.int64), True, axis=1)
    return masks
