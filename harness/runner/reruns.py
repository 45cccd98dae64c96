"""Starts a model afresh when the user says so, or when a file that it has read has changed."""

import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path

from harness.errors import unknown
from harness.plugins.local_files import file_digest
from harness.results.records import ModelInputs
from harness.results.store import Store
from harness.runner.plan import CellPlan
from harness.runner.rows import RowPlan


def models_to_rerun(names: Iterable[str], rows: list[RowPlan]) -> set[str]:
    """A name may be a row's, a model's, or what was given to --models."""
    known = {name: row.info.model for row in rows for name in (row.info.model, row.key_in_suite)}
    known |= {row.name: row.info.model for row in rows}
    for name in names:
        if name not in known:
            raise unknown("model", name, known, " among those of this run, for --rerun")
    return {known[name] for name in names}


def restarts(
    cells: list[CellPlan], store: Store, forced: Collection[str], say: Callable[[str], None]
) -> dict[str, ModelInputs]:
    """The new record of each model that must start afresh."""
    found = {}
    for model, row in {cell.row.info.model: cell.row for cell in cells}.items():
        stored = store.model_inputs(model)
        changed = [n for n, known in stored.files.items() if file_digest(row.home / n) != known]
        if changed and not row.error:
            say(f"{model} reads {changed[0]}, which has changed, so its fits are made again")
        if (changed and not row.error) or model in forced:
            found[model] = ModelInputs(reruns=stored.reruns + 1)
    return found


def with_reruns(
    cells: list[CellPlan], store: Store, restarted: dict[str, ModelInputs]
) -> list[CellPlan]:
    models = {cell.row.info.model for cell in cells}
    reruns = {model: (restarted.get(model) or store.model_inputs(model)).reruns for model in models}
    return [replace(c, row=c.row.started_afresh(reruns[c.row.info.model])) for c in cells]


def note_files(row: RowPlan, files: frozenset[Path], store: Store) -> None:
    """Paths start at the model's folder, so that a project can move. The first digest stays."""
    if not (beyond_source := files - row.source_files):
        return
    stored = store.model_inputs(row.info.model)
    names = {_from(row.home, path): path for path in beyond_source}
    if new := {name: file_digest(path) for name, path in names.items() if name not in stored.files}:
        stored.files |= new
        store.save_model_inputs(row.info.model, stored)


def _from(folder: Path, path: Path) -> str:
    return os.path.relpath(path, folder) if path.drive == folder.drive else str(path)
