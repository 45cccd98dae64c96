"""Starts a row afresh when the user says so, or when its code has come to behave otherwise."""

from collections.abc import Callable, Collection, Iterable

from harness.errors import unknown
from harness.planning.rows import RowPlan
from harness.results.records import Lineage, RowInfo, digest
from harness.results.store import Store


def rows_to_rerun(names: Iterable[str], rows: list[RowPlan]) -> set[str]:
    """Find the rows by their name, their model's, their encoding's, or that in --models."""
    by_name: dict[str, set[str]] = {}
    for row in rows:
        encoding = [row.info.encoding.name] if row.info.encoding else []
        for name in (row.name, row.info.model, row.key_in_suite, *encoding):
            by_name.setdefault(name, set()).add(row.name)
    for name in names:
        if name not in by_name:
            raise unknown("model", name, by_name, " among those of this run, for --rerun")
    return {row for name in names for row in by_name[name]}


def continuing(
    rows: list[RowPlan], store: Store, forced: Collection[str], say: Callable[[str], None]
) -> list[RowPlan]:
    """Give the rows the keys of the folder's fits, if those are still this code's."""
    known, continued = store.known_rows(), []
    for row in rows:
        if row.info.lineage:
            lineage = _continued(row, row.info.lineage, known, store, say)
            if row.name in forced:
                lineage = lineage.model_copy(update={"salt": digest(lineage.salt, "rerun")})
            row = row.with_lineage(lineage)
        continued.append(row)
    return continued


def _continued(
    row: RowPlan, now: Lineage, known: dict[str, RowInfo], store: Store, say: Callable[[str], None]
) -> Lineage:
    # Rows with the same code share their fits. This row's own record counts first.
    relatives = [known[name] for name in sorted(known, key=lambda name: name != row.name)]
    relatives = [info for info in relatives if _plug_ins(info) == _plug_ins(row.info)]
    afresh = now.model_copy(update={"salt": digest(now.model_dump(include={"behaviour", "files"}))})
    for earlier in (info.lineage for info in relatives):
        if earlier and earlier.code == now.code:
            if not earlier.behaves_as(now):
                say(f"{row.name} behaves otherwise than before, so its fits are made again")
                return afresh
            seen = {
                "behaviour": now.behaviour | earlier.behaviour,
                "files": now.files | earlier.files,
            }
            return now.model_copy(update={"salt": earlier.salt, **seen})
    if row.code.is_built_in:
        return now
    # The folder may hold fits of this very code, from a time when it behaved otherwise.
    has_history = relatives or (not known and store.layout.records.exists())
    return afresh if has_history else now


def _plug_ins(info: RowInfo) -> tuple[str, str]:
    encoding = info.encoding.name if info.encoding else "none"
    return info.model, encoding
