"""The footnotes that say how far a cell's search can be trusted."""

import math
import shlex
from collections.abc import Iterable
from statistics import mode

import numpy as np

from harness.reports.statistics import luck
from harness.reports.table import Table, counted
from harness.results.read import CellResult, Results
from harness.results.records import Manifest

# Repeats disagree if their means span this many points, and this many times their own error.
WIDE_POINTS, WIDE_ERRORS = 2.0, 3.0
UNSETTLED = (
    f"Its repeats' means lie over {WIDE_POINTS:g} points apart, so its search has not settled."
)


def search_marks(table: Table, results: Results, cell: CellResult) -> tuple[str, ...]:
    notes = [_repeats(results, cell), _memory(cell), *(cell.cell.notes if cell.cell else ())]
    if is_unsettled(cell):
        notes.append(UNSETTLED)
    return table.mark(*filter(None, notes), kind="protocol")


def usual_repeats(results: Results) -> int:
    return mode(
        [cell.repeats for cell in results.complete()] or [results.manifest.protocol.repeats]
    )


def is_unsettled(cell: CellResult) -> bool:
    repeats, splits = cell.replicates.shape
    if repeats < 2 or not cell.cell or cell.cell.trials == 1:
        return False
    error_of_a_gap = math.sqrt(2 * luck(cell.replicates).fits / splits)
    spread = float(np.ptp(cell.replicates.mean(axis=1)))
    return spread > max(WIDE_POINTS, WIDE_ERRORS * error_of_a_gap)


def how_to_confirm(results: Results, cells: Iterable[CellResult]) -> str:
    options = shlex.join(row_options(results.manifest, [cell.row for cell in cells]))
    return f"To confirm it, repeat the run command with --repeats 3 {options}"


def row_options(manifest: Manifest, rows: Iterable[str]) -> list[str]:
    """The options of `run` for the smallest grid of models and encodings that has these rows."""
    models: dict[str, None] = {}
    encodings: dict[str, None] = {}
    for name in rows:
        row = manifest.rows[name]
        models[row.given_as or row.backbone or name] = None
        encodings[(row.encoding.given_as or row.encoding.name) if row.encoding else "own"] = None
    options = ["--models", ",".join(models)]
    has_encodings = any(row.encoding for row in manifest.rows.values())
    return [*options, "--encodings", ",".join(encodings)] if has_encodings else options


def _repeats(results: Results, cell: CellResult) -> str | None:
    return None if cell.repeats == usual_repeats(results) else f"{counted(cell.repeats, 'repeat')}."


def _memory(cell: CellResult) -> str | None:
    lost = sum(trial.out_of_memory for search in cell.searches for trial in search.trials)
    return f"{counted(lost, 'trial')} ran out of memory." if lost else None
