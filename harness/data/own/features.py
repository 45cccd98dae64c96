"""Encodes feature columns, numeric or categorical, whole or with gaps. No label is ever used."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from harness.data.dataset import CONSTANT, Feature
from harness.data.own.checks import MISSING_WORDS, named, natural_order
from harness.data.own.columns import HOW_TO_IGNORE
from harness.data.own.dates import as_days
from harness.data.own.limits import require_within
from harness.data.own.numbers import as_numbers
from harness.data.own.sheet import Sheet
from harness.errors import InputError

LARGEST = 3.4e38  # in float32
# Past this many values, a text column whose values hardly repeat holds names and not categories.
FEW_CATEGORIES = 20


class Features(NamedTuple):
    matrix: sparse.csr_array
    described: list[Feature]


def read_features(
    sheet: Sheet, columns: list[int], declared: set[int], order: np.ndarray, notes: list[str]
) -> Features:
    """Rows come in `order`. Columns are sorted, so that their order in the file changes nothing.

    `declared` are the columns that the user calls categorical.
    """
    columns = sorted(columns, key=lambda position: _column_order(sheet.keys[position]))
    days = {k: as_days(sheet, k) for k in columns if k not in declared}
    dates = {position: values for position, values in days.items() if values is not None}
    numbers = as_numbers(sheet, [position for position in days if position not in dates]) | dates
    numeric, categorical, empty = {}, {}, []
    for position in columns:
        name, is_declared = sheet.header[position], position in declared
        if is_declared or (position not in dates and _is_text(sheet, position, numbers[position])):
            if is_declared or sheet.text(position).nunique() > 1:
                categorical[name] = _one_hot(sheet, position, order, is_declared)
            else:
                empty.append(name)
        elif numbers[position].isna().all():
            empty.append(name)
        else:
            numeric[position] = numbers[position].to_numpy(np.float32)[order]
    date_columns = [sheet.header[position] for position in dates]
    notes += named("numbers", [sheet.header[k] for k in numeric if k not in dates])
    notes += named("dates, as numbers", date_columns)
    notes += named("left out as constant or empty", empty)
    notes += named("one-hot", list(categorical))
    blocks = list(categorical.values())
    if numeric:
        names = [sheet.header[position] for position in numeric]
        blocks.insert(0, with_gaps_filled(np.stack(list(numeric.values())).T, names, notes))
    described = [feature for block in blocks for feature in block.described]
    require_within(sheet.path, "features", len(described))
    if not blocks:
        return no_features(len(order), notes)
    matrices = [block.matrix for block in blocks]
    matrix = sparse.hstack(matrices, format="csr") if categorical else matrices[0]
    return Features(matrix, described)


def no_features(nodes: int, notes: list[str]) -> Features:
    notes.append("no features, so every node gets the constant 1")
    return Features(sparse.csr_array(np.ones((nodes, 1), np.float32)), [CONSTANT])


def with_gaps_filled(values: np.ndarray, names: list[str], notes: list[str]) -> Features:
    """A gap gets its column's mean, and a further column marks where the gaps were."""
    described = [Feature(name) for name in names]
    if (gaps := np.isnan(values)).any():
        counts, gappy = (~gaps).sum(axis=0), gaps.any(axis=0)
        means = np.nansum(values, axis=0, dtype=np.float64) / np.maximum(counts, 1)
        values = np.hstack([np.where(gaps, means.astype(np.float32), values), gaps[:, gappy]])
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


def _is_text(sheet: Sheet, position: int, values: pd.Series) -> bool:
    """A word among numbers is a slip, which must not turn them all into categories."""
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
    codes, categories = pd.factorize(sheet.text(position), sort=True)
    if not is_declared and len(categories) > max(FEW_CATEGORIES, len(codes) / 2):
        raise InputError(
            f"{sheet.path}: the column {sheet.header[position]!r} holds text such as "
            f"{categories[-1][:40]!r}, with too many values to be categories; name it in "
            f"--categorical-columns if they are, or "
            f"{HOW_TO_IGNORE}"
        )
    layout = (np.ones(len(codes), np.float32), codes[order], np.arange(len(codes) + 1))
    described = [Feature(sheet.header[position], "category", each) for each in categories]
    return Features(sparse.csr_array(layout, shape=(len(codes), len(categories))), described)


def _column_order(key: str) -> tuple[str, tuple[bool, int, str]]:
    """f2 before f10."""
    stem = key.rstrip("0123456789")
    return stem, natural_order(key[len(stem) :])
