"""Reads a results folder, and decides which cells may stand in one table."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, Literal

import numpy as np

from harness.errors import ResultsError, headline
from harness.results.blocks import block_effects, blocks_along
from harness.results.layout import SNAPSHOT_FILE, Layout, read_manifest, read_record
from harness.results.nodes import PARTS, load_nodes
from harness.results.records import Cell, DatasetInfo, Fit, Manifest, Names, Search
from harness.targets import TARGETS

State = Literal[
    "complete", "incomplete", "not run", "outdated", "other budget", "failed", "declined"
]


@dataclass(frozen=True)
class CellResult:
    """Only a complete cell is ever averaged."""

    row: str
    dataset: str
    state: State
    reason: str = ""
    cell: Cell | None = None
    fits: list[Fit] = field(default_factory=list)
    sign: int = 1  # turns a merit into a score

    @property
    def complete(self) -> bool:
        return self.state == "complete"

    @property
    def origin(self) -> str:
        return self.cell.origin if self.cell else ""

    @property
    def searches(self) -> list[Search]:
        return self.cell.searches if self.cell else []

    @property
    def scores(self) -> list[float]:
        """Return the test scores, in the metric's own direction."""
        return [self.sign * fit.test for fit in self.fits if fit.test is not None]

    @property
    def merit(self) -> float:
        return self.sign * fmean(self.scores)

    @property
    def val_merit(self) -> float:
        return fmean(fit.val for fit in self.fits)

    @property
    def repeats(self) -> int:
        return self.cell.repeats if self.cell else 0

    @property
    def searched_once(self) -> bool:
        """Say whether all splits share one search, whose luck the score then includes."""
        return self.cell is not None and self.cell.trials > 1 and len(self.searches) == 1

    @property
    def replicates(self) -> np.ndarray:
        """A complete cell's test merits, as [repeats, splits]."""
        return self.sign * np.reshape(self.scores, (self.fits[-1].repeat + 1, -1))

    def seconds(self) -> float:
        """Return what its trials took, and any selected fit that was not one of them."""
        trials = [trial.seconds for search in self.searches for trial in search.trials]
        return sum(trials) + sum(fit.seconds for fit in self.fits if fit.length == "plain")

    def measured(self, name: str) -> list[float]:
        """One of the model's diagnostics on each split, or nothing if any split lacks it."""
        values = [fit.diagnostics[name] for fit in self.fits if name in fit.diagnostics]
        return values if self.complete and len(values) == len(self.fits) else []

    def summary(self) -> dict[str, float]:
        if not self.complete:
            return {}
        summary = {}
        for name, values in (
            ("test", self.scores),
            ("val", [self.sign * fit.val for fit in self.fits]),
        ):
            summary[f"{name}_mean"] = fmean(values)
            if len(values) > 1:
                summary[f"{name}_std"] = stdev(values)
        return summary


@dataclass(frozen=True)
class Results:
    layout: Layout
    manifest: Manifest
    cells: dict[tuple[str, str], CellResult]
    damaged: list[Path]
    omitted_rows: int = 0  # those of the folder that this subset leaves out

    def column(self, dataset: str) -> list[CellResult]:
        return [self.cells[row, dataset] for row in self.manifest.rows]

    def main(self) -> "Results":
        """Return these results without the ablations and sweeps, unless there is nothing else."""
        rows = [name for name, row in self.manifest.rows.items() if not row.is_a_variation]
        return self.only(rows, list(self.manifest.datasets), is_a_subset=False) if rows else self

    def only(self, rows: list[str], datasets: list[str], is_a_subset: bool = True) -> "Results":
        chosen: dict[str, dict[str, Any]] = {
            "rows": {row: self.manifest.rows[row] for row in rows},
            "datasets": {name: self.manifest.datasets[name] for name in datasets},
        }
        cells = {(row, name): self.cells[row, name] for row in rows for name in datasets}
        omitted = self.omitted_rows + is_a_subset * (len(self.manifest.rows) - len(rows))
        manifest = self.manifest.model_copy(update=chosen)
        return replace(self, manifest=manifest, cells=cells, omitted_rows=omitted)

    def complete(self) -> list[CellResult]:
        return [cell for cell in self.cells.values() if cell.complete]


def layout_of(folder: Path) -> Layout:
    """The layout of a folder that holds results."""
    layout = Layout(folder.expanduser())
    _manifest_of(layout, [])
    return layout


def _manifest_of(layout: Layout, damaged: list[Path]) -> Manifest:
    if manifest := read_manifest(layout, damaged):
        return manifest
    if damaged:
        raise ResultsError(
            f"{damaged[0]} is damaged; repeat the `run` command, which reuses the finished fits"
        )
    if (layout.folder / SNAPSHOT_FILE).exists():
        raise ResultsError(
            f"{layout.folder} holds a snapshot; read it with `run --from`, `compare` or "
            "`report --share`"
        )
    raise ResultsError(f"{layout.folder} holds no results; give the folder that `run` wrote to")


def load_results(folder: Path) -> Results:
    layout = Layout(folder.expanduser())
    damaged: list[Path] = []
    manifest = _manifest_of(layout, damaged)
    cells = {
        (row, dataset): read_cell(layout, manifest, row, dataset, damaged)
        for row in manifest.rows
        for dataset in manifest.datasets
    }
    if manifest.study.is_retired:
        for name, data in manifest.datasets.items():
            _add_blocks(layout, name, data, [cells[row, name] for row in manifest.rows])
    return Results(layout, manifest, cells, damaged)


def _add_blocks(layout: Layout, name: str, data: DatasetInfo, column: list[CellResult]) -> None:
    """Give an older folder's fits their blocks, from its predictions. It kept no edges, so the
    blocks are runs of nodes. A column with a copied cell or a user's metric stays without.
    """
    nodes, names = load_nodes(layout, data.hash), read_record(Names, layout.names(name), [])
    metric, complete = (
        TARGETS[data.task].metrics.get(data.metric),
        [x for x in column if x.complete],
    )
    if not (nodes and names and metric) or any(cell.origin == "copied" for cell in complete):
        return
    target, is_test = TARGETS[data.task](names.classes), nodes.parts == PARTS.index("test")
    block_of = blocks_along(np.arange(len(nodes.labels)), is_test.any(axis=0))
    for cell in complete:
        for key, fit in zip((k for x in cell.searches for k in x.finals), cell.fits, strict=True):
            with suppress(OSError, ValueError, EOFError):  # its interval then says that it is wide
                test = is_test[fit.split]
                tested = np.load(layout.predictions(key))[test], nodes.labels[test], block_of[test]
                fit.block_effects = block_effects(*tested, target, metric)


def read_cell(
    layout: Layout, manifest: Manifest, row: str, dataset: str, damaged: list[Path]
) -> CellResult:
    path, data = layout.cell(row, dataset), manifest.datasets[dataset]
    cell = read_record(Cell, path, damaged)
    if cell is None:
        if path in damaged:
            return CellResult(row, dataset, "incomplete", "its record is damaged")
        return CellResult(row, dataset, "not run")
    if manifest.has_outdated(cell):
        reason = "the model, its settings or the data changed after this cell was run"
        return CellResult(row, dataset, "outdated", reason)
    keys = [key for search in cell.searches for key in search.finals]
    stored = (read_record(Fit, layout.fit(key), damaged) for key in keys)
    fits = [fit for fit in stored if fit and fit.test is not None]
    if cell.state != "ok":
        reason = headline(cell.reason)
        return CellResult(row, dataset, cell.state, reason, cell, fits, data.sign)
    if (cell.trials, cell.splits) != (data.trials, data.splits):
        reason = f"run with {cell.trials} trials on {cell.splits} splits, so not comparable"
        return CellResult(row, dataset, "other budget", reason, cell, fits, data.sign)
    repeats = cell.repeats
    if len(fits) < cell.splits * repeats:
        unit = "splits" if repeats == 1 else "final fits"
        reason = f"{len(fits)} of {cell.splits * repeats} {unit} finished"
        return CellResult(row, dataset, "incomplete", reason, cell, fits, data.sign)
    return CellResult(row, dataset, "complete", "", cell, fits, data.sign)
