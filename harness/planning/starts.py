"""`run --starts`: gives rows the winners of earlier results, to try beside their opening lists."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError
from harness.planning.resolve import Resolved
from harness.planning.rows import RowPlan
from harness.plugins.pairs import PREFIX
from harness.results.records import Start, digest
from harness.results.snapshot import Snapshot, load_snapshot
from harness.study.protocol import NO_LISTS


def with_starts(
    rows: list[RowPlan], named: Sequence[str | Path], resolved: Resolved, say: Callable[[str], None]
) -> list[RowPlan]:
    """Give rows the winners of --starts. Without it, a row keeps those that it had before."""
    theirs = resolved.snapshot.manifest.rows if resolved.snapshot else {}
    if not named:
        known = theirs | (resolved.earlier.rows if resolved.earlier else {})
        return [
            _starting(row, info.starts_from, info.starts) if (info := known.get(row.name)) else row
            for row in rows
        ]
    for row in (row for row in rows if row.name in theirs):
        raise InputError(
            f"--starts is for new rows, and the snapshot has {row.name}; leave it out of --models"
        )
    if NO_LISTS in named:
        return [_starting(row, [NO_LISTS], []) for row in rows]
    sources, started = [load_snapshot(Path(each)) for each in named], []
    for row in rows:
        found = {each.manifest.study.name: _winners(each, row.info.model) for each in sources}
        winners = [start for each in sources for start in _winners(each, row.info.model)]
        started.append(_starting(row, [name for name in found if found[name]], winners))
        if not winners:
            say(f"--starts has no winners of {row.info.model}, so {row.name} opens as usual")
    return started


def _starting(row: RowPlan, sources: list[str], starts: list[Start]) -> RowPlan:
    if not sources or (lineage := row.info.lineage) is None:
        return row
    info = row.info.model_copy(update={"starts_from": sources, "starts": starts})
    definition = digest(lineage.definition, sources, [each.model_dump() for each in starts])
    return replace(row, info=info).with_lineage(
        lineage.model_copy(update={"definition": definition})
    )


def _winners(source: Snapshot, model: str) -> list[Start]:
    """Return the backbone's own settings alone, so that its rows open alike."""
    manifest, found = source.manifest, list[Start]()
    for cell in (each.cell for each in source.cells if manifest.rows[each.cell.row].model == model):
        data = manifest.datasets[cell.dataset]
        for search in (search for search in cell.searches if search.trials):
            settings = {k: search.settings[k] for k in cell.space if not k.startswith(PREFIX)}
            start = Start(settings=settings, nodes=data.nodes, feature_hash=data.feature_hash)
            found += [] if start in found else [start]
    return found
