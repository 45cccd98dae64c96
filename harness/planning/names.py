"""Checks the names in a suite, where a misspelt one would otherwise be ignored."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.data.catalog import CATALOG
from harness.data.load import Source, source_name
from harness.errors import InputError, unknown
from harness.planning.rows import RowPlan
from harness.plugins.builtin import builtin_modules
from harness.study.study import Study


def by_name(specs: Sequence[Source]) -> dict[str, Source]:
    named: dict[str, Source] = {}
    for spec in specs:
        name = source_name(spec)
        if named.setdefault(name, spec) != spec:
            raise InputError(f"two datasets are named {name!r}; rename one file or folder")
    return named


def check_suite_names(study: Study, datasets: Iterable[str]) -> None:
    own = map(Path, study.datasets)
    known = {*CATALOG, *datasets, *(name for path in own for name in (path.name, path.stem))}
    of_rows = (
        name
        for row in study.model.values()
        for name in [*row.on, *row.training_on, *(row.only or ())]
    )
    for name in [*study.trials_on, *study.splits_on, *study.metric_on, *study.columns, *of_rows]:
        if name not in known:
            raise unknown("dataset", name, known, " in the suite")
    for name, row in study.model.items():
        if row.base is None and ":" not in name and name not in builtin_modules():
            raise unknown("model", name, builtin_modules(), " in the suite")


def check_table_names(
    study: Study, suite: Study, rows: Sequence[RowPlan], present: Sequence[str]
) -> None:
    """Refuse unknown names in the table's options, which may name what this run leaves out."""
    models = [name.rpartition(":")[2] for name in (*suite.models, *study.models, *study.model)]
    known = {*models, *builtin_modules(), *CATALOG, *(Path(name).stem for name in study.datasets)}
    study.table.require_known({*known, *present, *(row.name for row in rows)})
    for role in ("reference", "rival"):
        name = (getattr(study, role) or "").rpartition(":")[2]
        in_table = {*present, *(row.name for row in rows), *models}
        if name and name not in in_table:
            raise unknown(role, name, in_table, " among the table's models")
    in_suite = [*study.encodings, *(e for row in study.model.values() for e in row.encodings or ())]
    encodings = {*builtin_modules("encoding"), *(name.rpartition(":")[2] for name in in_suite)}
    encodings |= {row.info.encoding.name for row in rows if row.info.encoding}
    for name in (*study.encoding, study.table.against):
        if name not in encodings:
            raise unknown("encoding", name, encodings, " in the suite")
