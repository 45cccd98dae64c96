"""Joins results folders or snapshots that followed one protocol into a new folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from harness.errors import ResultsError
from harness.results.read import CellResult, Results, load_results
from harness.results.records import Manifest
from harness.results.snapshot import open_results
from harness.results.store import Store, locked


def merge(sources: Sequence[Path], out: Path) -> tuple[Results, list[str]]:
    """Return the new results, and the cells that two sources had. The first one's is kept."""
    out, parts = out.expanduser(), list(map(open_results, sources))
    if out.exists() and any(out.iterdir()):
        raise ResultsError(f"{out} is not empty; give --out a new folder")
    manifest = parts[0].manifest
    for part in parts[1:]:
        if causes := _conflicts(manifest, part.manifest):
            raise ResultsError(
                f"{part.layout.folder} cannot join {parts[0].layout.folder}, which has "
                f"{'; '.join(causes)}; run one of them again as the other was run"
            )
        joined = part.manifest.after(manifest)
        manifest = manifest.model_copy(update={"rows": joined.rows, "datasets": joined.datasets})
    out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        store = Store(out)
        store.begin(manifest)
        twice = _copy_cells(parts, store)
    return load_results(out), twice


def _conflicts(ours: Manifest, theirs: Manifest) -> list[str]:
    causes = ours.differences(theirs)
    if ours.protocol.repeats != theirs.protocol.repeats:
        causes.append(f"repeats {ours.protocol.repeats}, not {theirs.protocol.repeats}")
    for name in sorted(ours.datasets.keys() & theirs.datasets.keys()):
        mine, other = ours.datasets[name], theirs.datasets[name]
        causes += [f"another graph or other splits as {name}"] * (mine.hash != other.hash)
        for budget in ("trials", "splits"):
            if (first := getattr(mine, budget)) != (second := getattr(other, budget)):
                causes.append(f"{first} {budget} on {name}, not {second}")
    for name in sorted(ours.rows.keys() & theirs.rows.keys()):
        if ours.rows[name].identity != theirs.rows[name].identity:
            causes.append(f"another revision or other pinned settings of {name}")
    return causes


def _copy_cells(parts: list[Results], store: Store) -> list[str]:
    for part in reversed(parts):  # trials' fits too, so that the new folder resumes
        for name in ("records", "splits"):
            if (source := part.layout.folder / name).is_dir():
                skipped = shutil.ignore_patterns("run.json", "cells")
                shutil.copytree(
                    source, store.layout.folder / name, ignore=skipped, dirs_exist_ok=True
                )
    chosen: dict[tuple[str, str], tuple[Results, CellResult]] = {}
    twice = []
    for part in parts:
        for key, result in part.cells.items():
            if result.cell and (key not in chosen or _worth(result) > _worth(chosen[key][1])):
                chosen[key] = part, result
            elif result.complete:
                twice.append(" on ".join(key))
    for part, result in chosen.values():
        _copy_cell(part, result, store)
    return twice


def _worth(result: CellResult) -> tuple[bool, bool]:
    return result.complete, result.origin != "copied"


def _copy_cell(part: Results, result: CellResult, store: Store) -> None:
    assert result.cell is not None
    if not part.layout.records.is_dir():
        store.save_copied_cell(result.cell, result.fits)
        return
    store.save_cell(result.cell)
    # Another source may hold a fit under the same key, with another machine's rounding.
    for key in (key for search in result.searches for key in search.finals):
        for source in filter(Path.exists, (part.layout.fit(key), part.layout.probabilities(key))):
            shutil.copyfile(source, store.layout.folder / source.relative_to(part.layout.folder))
