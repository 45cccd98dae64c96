"""Encodes feature columns, numeric or categorical, whole or with gaps. No label is ever used."""

import numpy as np
import pandas as pd
from scipy import sparse

from harness.data.own.checks import MISSING_WORDS, named, natural_order
from harness.data.own.columns import HOW_TO_IGNORE
from harness.data.own.limits import require_within
from harness.data.own.numbers import as_numbers
from harness.data.own.sheet import Sheet
from harness.errors import InputError

LARGEST = 3.4e38  # in float32
# Past this many values, a text column whose values hardly repeat holds names and not categories.
FEW_CATEGORIES = 20


def read_features(
    sheet: Sheet, columns: list[int], order: np.ndarray, notes: list[str]
) -> sparse.csr_array:
    """Rows come in `order`. Columns are sorted, so that their order in the file changes nothing."""
    columns = sorted(columns, key=lambda position: _column_order(sheet.keys[position]))
    numeric, categorical, empty = {}, {}, []
    for position, values in as_numbers(sheet, columns).items():
        name = sheet.header[position]
        if _is_categorical(sheet, position, values):
            if sheet.text(position).nunique() > 1:
                categorical[position] = _one_hot(sheet, position)[order]
            else:
                empty.append(name)
        elif values.isna().all():
            empty.append(name)
        else:
            numeric[position] = values.to_numpy(np.float32)[order]
    notes += named("left out as constant or empty", empty)
    notes += named("one-hot", [sheet.header[position] for position in categorical])
    blocks = list(categorical.values())
    if numeric:
        names = [sheet.header[position] for position in numeric]
        blocks.insert(0, with_gaps_filled(np.stack(list(numeric.values())).T, names, notes))
    require_within(sheet.path, "features", sum(block.shape[1] for block in blocks))
    if not blocks:
        return no_features(len(order), notes)
    return sparse.hstack(blocks, format="csr") if categorical else blocks[0]


def no_features(nodes: int, notes: list[str]) -> sparse.csr_array:
    notes.append("no features, so every node gets the constant 1")
    return sparse.csr_array(np.ones((nodes, 1), np.float32))


def with_gaps_filled(values: np.ndarray, names: list[str], notes: list[str]) -> sparse.csr_array:
    """A gap gets its column's mean, and a further column marks where the gaps were."""
    if (gaps := np.isnan(values)).any():
        counts, gappy = (~gaps).sum(axis=0), gaps.any(axis=0)
        means = np.nansum(values, axis=0, dtype=np.float64) / np.maximum(counts, 1)
        values = np.hstack([np.where(gaps, means.astype(np.float32), values), gaps[:, gappy]])
        notes += named("gaps filled with the mean, and marked", np.array(names)[gappy].tolist())
    # Much faster than SciPy's own conversion, which goes by way of coordinates.
    kept = np.ascontiguousarray(values != 0)
    offsets = np.concatenate([[0], kept.sum(axis=1).cumsum()])
    kind = np.int32 if offsets[-1] < 2**31 else np.int64
    indices = np.broadcast_to(np.arange(values.shape[1], dtype=kind), values.shape)[kept]
    return sparse.csr_array((values[kept], indices, offsets.astype(kind)), shape=values.shape)


def _is_categorical(sheet: Sheet, position: int, values: pd.Series) -> bool:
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


def _one_hot(sheet: Sheet, position: int) -> sparse.csr_array:
    codes, categories = pd.factorize(sheet.text(position), sort=True)
    if len(categories) > max(FEW_CATEGORIES, len(codes) / 2):
        raise InputError(
            f"{sheet.path}: the column {sheet.header[position]!r} holds text such as "
            f"{categories[-1][:40]!r}, with too many values to be categories; make it numbers, or "
            f"{HOW_TO_IGNORE}"
        )
    layout = (np.ones(len(codes), np.float32), codes, np.arange(len(codes) + 1))
    return sparse.csr_array(layout, shape=(len(codes), len(categories)))


def _column_order(key: str) -> tuple[str, tuple[bool, int, str]]:
    """f2 before f10."""
    stem = key.rstrip("0123456789")
    return stem, natural_order(key[len(stem) :])
