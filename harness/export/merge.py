"""Joins results folders or snapshots that followed one protocol."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from harness.errors import ResultsError
from harness.results.layout import Layout
from harness.results.read import CellResult, Results, load_results
from harness.results.records import Manifest
from harness.results.snapshot import open_results
from harness.results.store import Store, locked

COPIED = ("records", "splits")


class Merged(NamedTuple):
    """`owners` has the source of each cell, and `twice` names those that a later one had too."""

    parts: list[Results]
    manifest: Manifest
    owners: dict[tuple[str, str], Results]
    twice: list[str]

    def as_published(self, folder: Path) -> Results:
        """Each cell as its source has it, for a snapshot in `folder`."""
        cells = {
            key: self.owners[key].cells[key] if key in self.owners else CellResult(*key, "not run")
            for key in product(self.manifest.rows, self.manifest.datasets)
        }
        return Results(Layout(folder), self.manifest, cells, [])

    def write_folder(self, out: Path) -> Results:
        out = out.expanduser()
        for source in (part.layout.folder / name for part in self.parts for name in COPIED):
            if out.resolve().is_relative_to(source.resolve()):
                raise ResultsError(f"{out} lies inside {source}, a source; give another --out")
        if out.exists() and any(out.iterdir()):
            raise ResultsError(f"{out} is not empty; give --out a new folder")
        out.mkdir(parents=True, exist_ok=True)
        with _emptied_on_failure(out), locked(out):
            store = Store(out)
            store.begin(self.manifest)
            for part in reversed(self.parts):
                _copy_records(part, out)
            for key, part in self.owners.items():
                _copy_cell(part, part.cells[key], store)
        return load_results(out)


@contextmanager
def _emptied_on_failure(folder: Path) -> Iterator[None]:
    """The folder was empty, and must be so again for the same command to work."""
    try:
        yield
    except (OSError, KeyboardInterrupt):
        for name in COPIED:
            shutil.rmtree(folder / name, ignore_errors=True)
        for path in folder.iterdir():
            path.unlink()
        raise


def merge(sources: Sequence[Path]) -> Merged:
    parts = list(map(open_results, sources))
    manifest = _joined_manifest(parts)
    parts = [_under_identities_of(manifest, part) for part in parts]
    owners: dict[tuple[str, str], Results] = {}
    twice = []
    for part in parts:
        for key, result in part.cells.items():
            earlier = owners.get(key)
            if result.cell and (not earlier or _worth(result) > _worth(earlier.cells[key])):
                owners[key] = part
            elif result.complete:
                twice.append(" on ".join(key))
    return Merged(parts, manifest, owners, twice)


def _joined_manifest(parts: list[Results]) -> Manifest:
    manifest = parts[0].manifest
    for part in parts[1:]:
        if causes := _conflicts(manifest, part.manifest):
            raise ResultsError(
                f"{part.layout.folder} cannot join {parts[0].layout.folder}, which has "
                f"{'; '.join(causes)}; run one of them again as the other was run"
            )
        joined = part.manifest.after(manifest)
        study = manifest.study.updated(
            {key: getattr(joined.study, key) for key in ("model", "encoding")}
        )
        manifest = joined.model_copy(update={"study": study})
    return manifest


def _under_identities_of(manifest: Manifest, part: Results) -> Results:
    """Give a part's cells the identities that the merged rows have.

    One row has another identity in a folder where it once had to start afresh.
    """
    cells = dict(part.cells)
    for key, result in cells.items():
        if result.cell:
            cell = result.cell.model_copy(update={"identity": manifest.rows[result.row].identity})
            cells[key] = replace(result, cell=cell)
    return replace(part, cells=cells)


def _conflicts(ours: Manifest, theirs: Manifest) -> list[str]:
    causes = ours.differences(theirs)
    for name in sorted(ours.datasets.keys() & theirs.datasets.keys()):
        mine, other = ours.datasets[name], theirs.datasets[name]
        if mine.hash != other.hash:
            causes.append(f"another graph or other splits as {name}")
        for budget in ("trials", "splits"):
            if (first := getattr(mine, budget)) != (second := getattr(other, budget)):
                causes.append(f"{first} {budget} on {name}, not {second}")
    for name in sorted(ours.rows.keys() & theirs.rows.keys()):
        if not ours.rows[name].is_same_as(theirs.rows[name]):
            causes.append(f"other behaviour, another revision or other pinned settings of {name}")
    return causes


def _copy_records(part: Results, out: Path) -> None:
    """Copy a part's records, with the trials' fits, so that the new folder resumes."""
    folder = part.layout.folder
    # Not by copytree, which would copy on past a full disk and hide the cause among all its errors.
    for source in (path for name in COPIED for path in (folder / name).rglob("*")):
        place = source.relative_to(folder)
        if source.is_file() and not {"run.json", "cells"}.intersection(place.parts):
            (out / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, out / place)


def _worth(result: CellResult) -> tuple[bool, int, bool]:
    return result.complete, len(result.fits) if result.complete else 0, result.origin != "copied"


def _copy_cell(part: Results, result: CellResult, store: Store) -> None:
    assert result.cell is not None
    if not part.layout.records.is_dir():
        store.save_copied_cell(result.cell, result.fits)
        return
    store.save_cell(result.cell)
    # Another source may hold a fit under the same key, with another machine's rounding.
    for key in (key for search in result.searches for key in search.finals):
        store.layout.weights(key).unlink(missing_ok=True)
        files = (part.layout.fit(key), part.layout.predictions(key), part.layout.weights(key))
        for source in filter(Path.exists, files):
            shutil.copyfile(source, store.layout.folder / source.relative_to(part.layout.folder))
