"""Tries users' code in a process of its own, so that a fault costs only that code's rows."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from harness.check.rehearsal import RealGraph, Rehearsal, rehearse, try_import
from harness.check.traits import measure_traits
from harness.data.dataset import Dataset
from harness.data.stages import stages_of
from harness.fit.process import one_thread
from harness.fit.task import Code
from harness.model.space import Settings, unconditional, without_unused
from harness.planning.cells import graph_data, row_search, supervision_of
from harness.planning.rows import RowPlan
from harness.planning.shipped import shipped_practice
from harness.plugins.builtin import Kind
from harness.plugins.find import Spec
from harness.results.practice import Traits
from harness.study.study import Study
from harness.workers.pool import IMPORT_SECONDS, Died, Sandbox

# Past this a rehearsal is given up, and the model is known by its source alone.
REHEARSAL_SECONDS = 30
MEASURING = 120  # seconds
NOT_IN_A_WORKER = (
    "it computes something else in a worker process than here. A value that was set on an "
    "imported module, as in config.WIDTH = 8, does not reach the workers; make it a setting of the "
    "model, or write it in that module's file"
)


class Rehearsals:
    def __init__(self, max_fit_time: float | None, say: Callable[[str], None]) -> None:
        self._sandbox, self._say = Sandbox(), say
        self._import_seconds = max(IMPORT_SECONDS, max_fit_time or 0)
        self._faults: dict[str, str] = {}  # by file or module
        self._measured: dict[str, Traits | None] = {}  # by the model's identity

    def close(self) -> None:
        self._sandbox.close()

    def import_fault(self, spec: Spec, kind: Kind) -> str:
        """Say why importing it would crash or hang.

        A class given as an object is imported already.
        """
        location = spec.rpartition(":")[0] if isinstance(spec, str) else ""
        if location and location not in self._faults:
            self._faults[location] = ""
            try:
                self._call(f"importing {location}", self._import_seconds, try_import, spec, kind)
            except Died as death:
                self._faults[location] = f"importing {location} crashed: {death}"
            except TimeoutError:
                self._faults[location] = (
                    f"importing {location} took over {self._import_seconds:g} s; keep long work "
                    'under `if __name__ == "__main__":`, or allow more with --max-fit-time'
                )
        return self._faults.get(location, "")

    def rehearsed(self, row: RowPlan, study: Study, datasets: list[Dataset]) -> RowPlan:
        """Return the row with its behaviour and its model's traits, or with its fault."""
        if (lineage := row.info.lineage) is None:
            return row
        if row.code.is_built_in:
            return row.with_traits(self._traits(row, None))
        graphs = [_whole(data) for data in datasets if not data.variant]
        arguments, found = (row.code, _cases(row, study), graphs), Rehearsal()
        with suppress(Exception):  # a crash, say, which the real fits will meet and report
            found = self._call(f"trying {row.name}", REHEARSAL_SECONDS, rehearse, *arguments)
        if found.fault:
            return row.failed(f"{row.name}: {found.fault}.")
        lineage = found.of(lineage)
        if found.behaviour and _may_differ_here(row.code):
            with one_thread():
                here = lineage.model_copy(update={"behaviour": rehearse(*arguments).behaviour})
            if not here.behaves_as(lineage):
                return row.failed(f"{row.name}: {NOT_IN_A_WORKER}.")
        return row.with_lineage(lineage).with_traits(self._traits(row, graphs[0]))

    def _traits(self, row: RowPlan, real: RealGraph | None) -> Traits | None:
        if practice := shipped_practice(row.pair.model):
            return practice.traits
        if (model := row.code.model_identity) not in self._measured:
            self._measured[model] = None
            with suppress(Exception):
                arguments = (measure_traits, row.code, real)
                self._measured[model] = self._call(f"measuring {row.name}", MEASURING, *arguments)
        return self._measured[model]

    def _call(
        self, what: str, seconds: float, function: Callable[..., Any], *arguments: Any
    ) -> Any:
        def warn() -> None:
            self._say(f"Still {what}; it is given {seconds:g} s.")

        return self._sandbox.call(seconds, warn, function, *arguments)


def _whole(data: Dataset) -> RealGraph:
    return graph_data(stages_of(data, 0).whole, data.target), supervision_of(data, 0)


def _cases(row: RowPlan, study: Study) -> list[Settings]:
    """The defaults, and two opposite corners of the space, to reach the code of other settings."""
    defaults, space, _ = row_search(study, row, "", directed=False)
    cases = [defaults]
    for end in (0, -1):
        corner = {name: unconditional(values).extremes[end] for name, values in space.items()}
        # A high rate would let rounding grow within these few steps.
        corner.pop("lr", None)
        cases.append(without_unused(defaults | corner, space, defaults))
    return [case for position, case in enumerate(cases) if case not in cases[:position]]


def _may_differ_here(code: Code) -> bool:
    """Say whether this process may have changed the code. A file is always imported afresh."""
    specs = [spec for spec in (code.model, code.encoding) if spec is not None]
    return any(not isinstance(spec, str) or (":" in spec and ".py:" not in spec) for spec in specs)
