"""Plans the practice of a row's model and encoding, and says where the results are kept."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from harness.data.download import cache_folder
from harness.data.practice import GENERATORS, NODES, practice_graphs
from harness.fit.task import Task
from harness.model.space import Settings, Space
from harness.planning.cells import CellPlan
from harness.planning.rows import RowPlan
from harness.planning.shipped import practice_space, shipped_path, shipped_practice
from harness.plugins.find import load
from harness.plugins.identity import identity
from harness.plugins.pairs import Pair, host_of, prefixed_space, tasks_of
from harness.plugins.settings import pin
from harness.results.layout import Layout
from harness.results.practice import Practice, PracticeFiles
from harness.results.records import digest
from harness.search.practice import FEWEST_TRIALS, expected_fits, practise, trials_for
from harness.search.problem import FitRequest, Steps
from harness.study.protocol import NO_LISTS, SEARCH, Protocol

MAX_EPOCHS = 120


@dataclass(frozen=True, eq=False)
class PracticePlan:
    """The practice of a backbone without any encoding, or of an encoding in its host."""

    row: RowPlan
    device: str
    files: PracticeFiles
    seed: int = 0

    effort = 3 * NODES  # as `planning.cells.effort` counts it

    @property
    def title(self) -> str:
        return f"{self.row.name} on the practice graphs"

    @property
    def expected_fits(self) -> int:
        return expected_fits(self._space(directed=True), len(GENERATORS))

    def _space(self, directed: bool) -> Space:
        model, encoding = self.row.pair.model, self.row.pair.encoding
        space = practice_space(encoding or model, directed)
        return prefixed_space(space) if encoding else space

    def _defaults(self, graph: str) -> Settings:
        """Return the starting settings. An encoding's host has its best ones for that graph."""
        pair = self.row.pair
        if pair.encoding is None:
            return pin(pair.model, pair.switches_off(), self.row.name)
        host = shipped_practice(pair.model)
        assert host is not None
        place = host.graphs.index(graph)
        best = max(host.candidates, key=lambda each: each.scores[place] or float("-inf"))
        return pair.default_settings() | best.settings

    @cached_property
    def cells(self) -> list[CellPlan]:
        cells = []
        for number, data in enumerate(practice_graphs(self.seed, tasks_of(self.row.pair.model))):
            protocol = Protocol(max_epochs=MAX_EPOCHS, seed=self.seed * len(GENERATORS) + number)
            defaults, space = self._defaults(data.name), self._space(data.directed)
            budget = trials_for(space), 1
            cells.append(CellPlan(self.row, data, protocol, *budget, self.device, defaults, space))
        return cells

    def task(self, wanted: FitRequest, repeat: int = 0) -> Task:
        """Describe a fit, with no predictions. A request's `split` is the number of its graph."""
        return self.cells[wanted.split].task(wanted._replace(split=0, to_beat=float("inf")))

    def steps(self) -> Steps[Practice]:
        problems = {
            cell.dataset.name: replace(cell.problem([0]), splits=[number])
            for number, cell in enumerate(self.cells)
        }
        practice = yield from practise(problems, list(self._space(directed=True)))
        ranges = digest(repr(practice_space(self.row.pair.encoding or self.row.pair.model)))
        made_by = {"search": SEARCH, "ranges": ranges, "seed": self.seed}
        return practice.model_copy(update=made_by | {"traits": self.row.traits})


def practices_of(row: RowPlan, device: str, folder: Path) -> list[PracticePlan]:
    """Return the backbone's practice, and the encoding's if that has settings to tune."""
    plans = []
    for part in [_backbone_alone(row), *([_in_its_host(row)] if row.pair.encoding else [])]:
        plug_in = part.pair.encoding or part.pair.model
        if shipped_practice(plug_in):
            paths: tuple[Path, ...] = (shipped_path(plug_in),)
        else:  # the folder has a copy, so that it resumes alike on another machine
            key = digest(SEARCH, part.code.identities, repr(practice_space(plug_in)))
            paths = (Layout(folder).practice(key), cache_folder() / "practice" / f"{key}.json")
        if trials_for(practice_space(plug_in)):
            plans.append(PracticePlan(part, device, PracticeFiles(paths)))
    return plans


def with_practices(
    cells: list[CellPlan], folder: Path, rerun: Collection[str]
) -> tuple[list[CellPlan], list[PracticePlan]]:
    """Tell each cell where its practice results are. Also return the practices still to do."""
    planned, to_do = [], dict[PracticeFiles, PracticePlan]()
    for cell in cells:
        has_a_list = cell.trials >= FEWEST_TRIALS and cell.row.info.starts_from != [NO_LISTS]
        if has_a_list and cell.searches_to_make and not cell.row.error:
            practices = practices_of(cell.row, cell.device, folder)
            cell = replace(cell, practices=[each.files for each in practices])
            for each in practices:
                is_stale = cell.row.name in rerun and not each.row.code.is_built_in
                if each.files not in to_do and (is_stale or each.files.read() is None):
                    to_do[each.files] = each
        planned.append(cell)
    return planned, list(to_do.values())


def _backbone_alone(row: RowPlan) -> RowPlan:
    code = replace(row.code, encoding=None, encoding_identity="")
    return replace(row, name=row.info.model, code=code, pair=Pair(row.pair.model))


def _in_its_host(row: RowPlan) -> RowPlan:
    encoding = row.pair.encoding
    assert encoding and row.info.encoding
    name = host_of(encoding)
    host = load(name, "model")
    code = replace(row.code, model=name, model_identity=identity(name, host))
    pair = Pair(host.plug_in, encoding)
    return replace(row, name=row.info.encoding.name, code=code, pair=pair).with_traits(None)
