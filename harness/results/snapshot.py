"""A snapshot: a folder's complete cells in one small file, for others to build on."""

import json
from pathlib import Path
from typing import Any

from pydantic import field_validator

from harness.errors import ResultsError
from harness.results.layout import SNAPSHOT_FILE, Layout, read_record
from harness.results.packing import packed, unpacked
from harness.results.read import CellResult, Results, load_results
from harness.results.records import NEWEST_FORMAT, Cell, Fit, Manifest, Record

# The wheel carries our snapshots inside the package. In a checkout they are part of the docs.
_INSTALLED = Path(__file__).parents[1] / "snapshots"
OURS = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[2] / "docs" / "results"

LEFT_OUT: dict[str, Any] = {"curves": {}, "kept": [], "loss_lows": [], "diagnostics": {}}


class SnapshotCell(Record):
    cell: Cell
    fits: list[Fit]

    @field_validator("cell", mode="before")
    @classmethod
    def _unpack(cls, cell: Any) -> Any:
        return unpacked(cell) if isinstance(cell, dict) else cell


class Snapshot(Record):
    format: int = NEWEST_FORMAT
    manifest: Manifest
    cells: list[SnapshotCell]
    # Rows and datasets. Any other cell that is missing was begun, so its table is partial.
    not_run: list[tuple[str, str]] = []

    def cell(self, row: str, dataset: str) -> SnapshotCell | None:
        return next((x for x in self.cells if (x.cell.row, x.cell.dataset) == (row, dataset)), None)


def snapshot_of(results: Results) -> Snapshot:
    """Make a snapshot, without curves or the settings that no trial could change."""
    cells = []
    for result in results.complete():
        assert result.cell is not None
        cell = result.cell.model_copy(deep=True)
        for trial in (trial for search in cell.searches for trial in search.trials):
            trial.settings = {k: v for k, v in trial.settings.items() if k in cell.space}
        fits = [fit.model_copy(update=LEFT_OUT) for fit in result.fits]
        cells.append(SnapshotCell(cell=cell, fits=fits))
    not_run = [key for key, result in results.cells.items() if result.state == "not run"]
    return Snapshot(manifest=results.manifest, cells=cells, not_run=not_run)


def snapshot_json(results: Results) -> str:
    """Write a line for each cell, so that a new column is a small change under version control."""
    snapshot = snapshot_of(results)
    # Most of a cell's fields are at their defaults, which a new format alone may change.
    dumps = (json.loads(each.model_dump_json(exclude_defaults=True)) for each in snapshot.cells)
    lines = (each | {"cell": packed(each["cell"])} for each in dumps)
    cells = ",\n".join(json.dumps(line, separators=(",", ":")) for line in lines)
    return f'{snapshot.model_dump_json(exclude={"cells"})[:-1]},"cells":[\n{cells}]}}\n'


def load_snapshot(folder: Path) -> Snapshot:
    """Read a folder that `report --share` wrote, or a whole results folder."""
    folder = _folder_of(folder)
    if not folder.exists():
        names = ", ".join(sorted(path.parent.name for path in OURS.glob(f"*/{SNAPSHOT_FILE}")))
        raise ResultsError(f"there is no folder {folder}; check the path, or name ours: {names}")
    if Layout(folder).records.is_dir():
        return snapshot_of(load_results(folder))
    path, damaged = folder / SNAPSHOT_FILE, list[Path]()
    snapshot = read_record(Snapshot, path, damaged)
    if damaged:
        raise ResultsError(f"{path} is damaged; get a fresh copy of it")
    if snapshot is None:
        raise ResultsError(
            f"{folder} has no {SNAPSHOT_FILE}; give a folder that `run` or `report --share` wrote"
        )
    for each in snapshot.cells:
        if fault := _fault(each, snapshot.manifest):
            cell = f"{each.cell.row} on {each.cell.dataset}"
            raise ResultsError(f"{path} is damaged: {cell} {fault}; get a fresh copy of it")
    return snapshot


def open_results(folder: Path) -> Results:
    """Open a results folder or a snapshot, for readers that need no curves or predictions."""
    folder = _folder_of(folder)
    if Layout(folder).records.is_dir() or not (folder / SNAPSHOT_FILE).exists():
        return load_results(folder)
    snapshot = load_snapshot(folder)
    cells = {
        (row, dataset): CellResult(row, dataset, "incomplete", "it is not in the snapshot")
        for row in snapshot.manifest.rows
        for dataset in snapshot.manifest.datasets
    }
    for key in cells.keys() & snapshot.not_run:
        cells[key] = CellResult(*key, "not run")
    for each in snapshot.cells:
        key = (each.cell.row, each.cell.dataset)
        data = snapshot.manifest.datasets[each.cell.dataset]
        cells[key] = CellResult(*key, "complete", "", each.cell, each.fits, data.sign)
    return Results(Layout(folder), snapshot.manifest, cells, [])


def _folder_of(path: Path) -> Path:
    """Find a snapshot's folder from its file, our name for it or its path in a clone."""
    path = path.expanduser()
    path = path.parent if path.name == SNAPSHOT_FILE else path
    by_name = path.parent in (Path(), Path("docs", "results")) and not path.exists()
    return OURS / path.name if by_name and (OURS / path.name).is_dir() else path


def _fault(each: SnapshotCell, manifest: Manifest) -> str | None:
    cell = each.cell
    if cell.row not in manifest.rows or cell.dataset not in manifest.datasets:
        return "is not a cell of its table"
    splits = manifest.datasets[cell.dataset].splits
    searches = manifest.study.protocol.model_copy(update={"repeats": cell.repeats}).searches(splits)
    expected = [(repeat, split) for repeat, group in searches for split in group]
    if [(fit.repeat, fit.split) for fit in each.fits if fit.test is not None] != expected:
        return f"lacks a test score for each of {splits} splits"
    if [(search.repeat, search.splits) for search in cell.searches] != searches:
        return f"was not searched under {manifest.study.selection} selection"
    return None
