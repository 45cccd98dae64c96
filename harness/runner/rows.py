"""Finds the model of each row of a suite, and checks its settings before any training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.compat import rules_for
from harness.errors import InputError, InterfaceError, unknown
from harness.model import Model
from harness.model.base import BaseMethod
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import ModelSpec, load_model, model_name
from harness.plugins.identity import identity, source_files
from harness.plugins.settings import pin
from harness.plugins.spaces import check_declarations
from harness.plugins.tracebacks import own_traceback
from harness.results.records import RowInfo, digest
from harness.studies.suite import Suite


@dataclass(frozen=True)
class RowPlan:
    """A table row. `error` says why, if its model cannot be imported or misuses the interface.

    `identity` is the model's own. `fits_identity` also counts what this row and folder add to it.
    """

    name: str
    key_in_suite: str
    spec: ModelSpec
    model: type[BaseMethod]
    info: RowInfo
    identity: str = ""
    fits_identity: str = ""
    source_files: frozenset[Path] = frozenset()
    home: Path = Path()  # the folder of the model's file
    reruns: int = 0
    error: str = ""

    def started_afresh(self, reruns: int) -> "RowPlan":
        """The row under keys that none of its earlier fits and cells has."""
        if not reruns:
            return self
        info = self.info.model_copy(update={"identity": digest(self.info.identity, reruns)})
        salted = digest(self.fits_identity, reruns)
        return replace(self, info=info, fits_identity=salted, reruns=reruns)


def plan_rows(suite: Suite, models: Sequence[ModelSpec], datasets: list[str]) -> list[RowPlan]:
    wanted = [
        each for model in models for each in (builtin_modules() if model == "all" else [model])
    ]
    rows: dict[str, RowPlan] = {}
    for model in dict.fromkeys(wanted):
        row = _plan_row(suite, model, datasets)
        if rows.setdefault(row.name, row) is not row:
            raise InputError(f"two models are named {row.name!r}; rename one of the classes")
        for dataset in datasets if not row.error else ():
            pin(row.model, suite.resolve(row.key_in_suite, dataset)[1], row.name)
    return list(rows.values())


def _plan_row(suite: Suite, model: ModelSpec, datasets: list[str]) -> RowPlan:
    if isinstance(model, str) and ":" not in model:
        if model not in suite.model and model not in builtin_modules() and ".py" not in model:
            raise unknown("model", model, {*suite.model, *builtin_modules(), "all"})
        name = key = model
    else:
        name = model_name(model)
        key = model if isinstance(model, str) else name
    spec = suite.resolve(model, "")[0] if isinstance(model, str) else model
    try:
        loaded = load_model(spec)
        check_declarations(loaded.model)
    except (Exception, SystemExit) as error:
        if isinstance(error, InputError) and not isinstance(error, InterfaceError):
            raise
        info = RowInfo(model=model_name(spec), identity="", family=Model.family)
        return RowPlan(name, key, spec, Model, info, error=own_traceback(error))
    named = sorted({dataset for row in suite.model.values() for dataset in row.on})
    everywhere = suite.resolve(key, "")[1]
    pinned = {d: own for d in named if (own := suite.resolve(key, d)[1]) != everywhere}
    row = suite.row(key)
    rules = [row.training, row.training_on] if row.training or row.training_on else []
    runs_on = [name for name in datasets if row.only is None or name in row.only]
    ruled = [name for name in runs_on if row.training or name in row.training_on]
    own_identity = identity(spec, loaded)
    pins = [everywhere, *pinned.values()]
    fits_identity = rules_for(suite.protocol).row_identity(own_identity, loaded.model, pins)
    info = RowInfo(
        model=model_name(spec),
        identity=digest(fits_identity, everywhere, pinned, *rules),
        built_in=spec in builtin_modules(),
        family=loaded.model.family,
        citation=loaded.model.citation,
        display_name="" if name != model_name(spec) else vars(loaded.model).get("display_name", ""),
        given_as=Path(key).name if ":" in key else "",
        settings_from=row.settings_from,
        published_as=row.published_as,
        stopping={dataset: suite.protocol_of(key, dataset) for dataset in ruled},
    )
    path, files = source_files(loaded)
    home = path.parent if path else Path.cwd()
    return RowPlan(name, key, spec, loaded.model, info, own_identity, fits_identity, files, home)
