"""Encodes feature columns, numeric or categorical, whole or with gaps. No label is ever used."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from harness.data.dataset import CONSTANT, Feature
from harness.data.own.dates import Dates, read_dates
from harness.data.own.numbers import WHOLE_FLOAT, read_numbers
from harness.data.own.sheet import Sheet
from harness.data.reading import Reading, SettledColumns
from harness.errors import InputError, every_fault_of
from harness.limits import require_within
from harness.study.columns import HOW_TO_IGNORE
from harness.words import MISSING_WORDS, named, natural_order, plainly

LARGEST = 3.4e38  # in float32
# A column that spans less than this share of its size has few distinct values in float32.
FINEST_SPAN = 1e-3
# Past this many values, a text column whose values hardly repeat holds names and not categories.
FEW_CATEGORIES = 20


class Features(NamedTuple):
    matrix: sparse.csr_array
    described: list[Feature]
    reading: Reading = Reading()


def read_features(
    sheet: Sheet,
    columns: list[int],
    declared: set[int],
    order: np.ndarray,
    notes: list[str],
    settled: SettledColumns | None = None,
) -> Features:
    """Read the features, with rows in `order` and columns sorted, so their order changes nothing.

    `declared` are the columns that the user calls categorical.
    """
    columns = sorted(columns, key=lambda position: _column_order(sheet.keys[position]))
    known = (settled and settled.reading) or Reading()
    dates: dict[int, Dates] = {}
    numeric: dict[str, np.ndarray] = {}
    categorical: dict[str, Features] = {}
    empty: list[str] = []

    def find_dates(position: int) -> None:
        if found := read_dates(sheet, position, known.dates.get(sheet.header[position], "")):
            dates[position] = found

    def read(position: int) -> None:
        name, is_declared = sheet.header[position], position in declared
        values: Any = dates[position].days if position in dates else numbers.values.get(position)
        is_text = is_declared or (position not in dates and _is_text(sheet, position, values))
        if settled and not is_declared and (is_text or values.notna().any()):
            kind = "text" if is_text else "dates" if position in dates else "numbers"
            _require_settled_kind(sheet, name, kind, settled.reading)
        if is_text and (is_declared or sheet.text(position).nunique() > 1):
            categorical[name] = _one_hot(sheet, position, order, is_declared)
        elif is_text or values.isna().all():
            empty.append(name)
        else:
            numeric[name] = values.to_numpy()[order]

    undeclared = [position for position in columns if position not in declared]
    every_fault_of(*(partial(find_dates, position) for position in undeclared))
    numbers = read_numbers(sheet, [k for k in undeclared if k not in dates], known.decimal_mark)
    every_fault_of(*(partial(read, position) for position in columns))
    layouts = {sheet.header[position]: each.layout for position, each in dates.items()}
    notes += named("numbers", [name for name in numeric if name not in layouts])
    notes += named("dates, as numbers", list(layouts))
    notes += named("left out as constant or empty", empty)
    notes += named("one-hot", list(categorical))
    blocks = list(categorical.values())
    if numeric:
        blocks.insert(0, with_gaps_filled(np.stack(list(numeric.values())).T, list(numeric), notes))
    described = [feature for block in blocks for feature in block.described]
    require_within(sheet.path, "features", len(described))
    if not blocks:
        return no_features(len(order), notes)
    matrices = [block.matrix for block in blocks]
    matrix = sparse.hstack(matrices, format="csr") if categorical else matrices[0]
    return Features(matrix, described, Reading(dates=layouts, decimal_mark=numbers.decimal_mark))


def _require_settled_kind(sheet: Sheet, name: str, kind: str, reading: Reading | None) -> None:
    trained_on = "dates" if reading and name in reading.dates else "numbers"
    if kind != trained_on and (reading or kind == "text"):
        raise InputError(
            f"the column {name!r} of {sheet.path} holds {kind}, and the model was trained on "
            f"{trained_on} there; give {trained_on} or empty cells"
        )


def no_features(nodes: int, notes: list[str]) -> Features:
    notes.append("no features, so every node gets the constant 1")
    return Features(sparse.csr_array(np.ones((nodes, 1), np.float32)), [CONSTANT])


def with_gaps_filled(values: np.ndarray, names: list[str], notes: list[str]) -> Features:
    """Fill each gap with its column's mean, and add a column that marks the gaps."""
    described, values = [Feature(name) for name in names], _narrowed(values)
    if (gaps := np.isnan(values)).any():
        counts, gappy = (~gaps).sum(axis=0), gaps.any(axis=0)
        means = np.nansum(values, axis=0, dtype=np.float64) / np.maximum(counts, 1)
        values = np.hstack([np.where(gaps, means.astype(values.dtype), values), gaps[:, gappy]])
        with_gaps = np.array(names)[gappy].tolist()
        described += [Feature(name, "gap") for name in with_gaps]
        notes += named("gaps filled with the mean, and marked", with_gaps)
    # Much faster than SciPy's own conversion, which goes by way of coordinates.
    values = np.ascontiguousarray(values)
    kept = values != 0
    offsets = np.concatenate([[0], kept.sum(axis=1).cumsum()])
    kind = np.int32 if offsets[-1] < 2**31 else np.int64
    indices = np.broadcast_to(np.arange(values.shape[1], dtype=kind), values.shape)[kept]
    layout = (values[kept], indices, offsets.astype(kind))
    return Features(sparse.csr_array(layout, shape=values.shape), described)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Convert to float32, unless that would blur a column, as it does close Unix times."""
    if values.dtype == np.float32:
        return values
    low, high = (bound.reduce(values).astype(float) for bound in (np.fmin, np.fmax))
    with np.errstate(over="ignore", invalid="ignore"):  # the caller refuses what is not finite
        is_blurred = (high > low) & (high - low < FINEST_SPAN * np.abs(high))
        return values.astype(np.float64 if is_blurred.any() else np.float32)


def _is_text(sheet: Sheet, position: int, values: pd.Series) -> bool:
    """Say whether a column holds categories. A word among numbers is only a slip."""
    faulty = values.abs() > LARGEST
    if sheet.frame[position].dtype.kind not in "biuf":
        words = values.isna() & ~sheet.text(position).str.lower().isin(["", *MISSING_WORDS])
        if words.sum() > values.notna().sum():
            return True
        faulty |= words
    if faulty.any():
        row, cell = faulty.idxmax(), str(sheet.frame[position][faulty.idxmax()])
        raise InputError(
            f"{sheet.at(row)}: the feature {sheet.header[position]!r} is {cell[:40]!r}; give a "
            f"finite number below 3e38 or an empty cell, or {HOW_TO_IGNORE}"
        )
    return False


def _one_hot(sheet: Sheet, position: int, order: np.ndarray, is_declared: bool) -> Features:
    texts = sheet.text(position).str.replace(WHOLE_FLOAT, r"\1", regex=True)
    codes, categories = pd.factorize(texts, sort=True)
    # Such as 12 kg, which would be a category for each amount.
    are_amounts = categories.str.match(r"\W?\d").mean() > 0.9
    if not is_declared and len(categories) > max(
        FEW_CATEGORIES, 0 if are_amounts else len(codes) / 2
    ):
        raise InputError(
            f"{sheet.path}: the column {sheet.header[position]!r} holds text such as "
            f"{categories[-1][:40]!r}, with too many values to be categories; write plain numbers "
            f"or dates, name it in --categorical-columns, or {HOW_TO_IGNORE}"
        )
    if not is_declared:  # `north` beside `North` is a slip, and gets the commoner spelling
        commonest_last = categories[np.bincount(codes).argsort(kind="stable")]
        usual = {plainly(each): each for each in commonest_last}
        merged, categories = categories.map(plainly).map(usual).factorize(sort=True)
        codes = merged[codes]
    layout = (np.ones(len(codes), np.float32), codes[order], np.arange(len(codes) + 1))
    described = [Feature(sheet.header[position], "category", each) for each in categories]
    return Features(sparse.csr_array(layout, shape=(len(codes), len(categories))), described)


def _column_order(key: str) -> tuple[str, tuple[bool, int, str]]:
    """Return a sort key that puts f2 before f10."""
    stem = key.rstrip("0123456789")
    return stem, natural_order(key[len(stem) :])
