"""Checks the names in a suite, where a misspelt one would otherwise be ignored."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from harness.data.catalog import CATALOG
from harness.data.load import Source, source_name
from harness.errors import InputError, unknown
from harness.plugins.builtin import builtin_modules
from harness.runner.rows import RowPlan
from harness.studies.suite import Suite


def by_name(specs: Sequence[Source]) -> dict[str, Source]:
    named: dict[str, Source] = {}
    for spec in specs:
        name = source_name(spec)
        if named.setdefault(name, spec) != spec:
            raise InputError(f"two datasets are named {name!r}; rename one file or folder")
    return named


def check_suite_names(suite: Suite, datasets: Mapping[str, object]) -> None:
    own = map(Path, suite.datasets)
    known = {*CATALOG, *datasets, *(name for path in own for name in (path.name, path.stem))}
    of_rows = (
        name
        for row in suite.model.values()
        for name in [*row.on, *row.training_on, *(row.only or ())]
    )
    for name in [*suite.trials_on, *suite.metric_on, *suite.columns, *of_rows]:
        if name not in known:
            raise unknown("dataset", name, known, " in the suite")
    for name, row in suite.model.items():
        if row.base is None and ":" not in name and name not in builtin_modules():
            raise unknown("model", name, builtin_modules(), " in the suite")
    if suite.reference is not None and suite.reference not in {*suite.models, *suite.model}:
        raise unknown("reference", suite.reference, {*suite.models, *suite.model}, " in the suite")


def check_table_names(suite: Suite, rows: Sequence[RowPlan], present: Iterable[str]) -> None:
    """A table option may also name what this run leaves out."""
    listed = (name.rpartition(":")[2] for name in (*suite.models, *suite.model))
    known = {*listed, *builtin_modules(), *CATALOG, *(Path(name).stem for name in suite.datasets)}
    suite.table.require_known({*known, *present, *(row.name for row in rows)})
    in_suite = [*suite.encodings, *(e for row in suite.model.values() for e in row.encodings or ())]
    encodings = {*builtin_modules("encoding"), *(name.rpartition(":")[2] for name in in_suite)}
    encodings |= {row.info.encoding.name for row in rows if row.info.encoding}
    for name in (*suite.encoding, suite.table.against):
        if name not in encodings:
            raise unknown("encoding", name, encodings, " in the suite")
