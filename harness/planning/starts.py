"""Finds each cell's opening list, among our stored evaluations and those of `run --starts`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from statistics import fmean

from harness.data.catalog import CATALOG, kin
from harness.data.dataset import Dataset
from harness.model.space import within
from harness.planning.cells import CellPlan
from harness.plugins.pairs import PREFIX
from harness.results import migrate
from harness.results.evaluations import Candidate, Evaluations, GraphMarks
from harness.results.records import Cell, Trial, digest
from harness.results.snapshot import Snapshot
from harness.search.lists import opening_list
from harness.search.proposer import OPENING_TRIALS
from harness.studies import FOLDER
from harness.study.protocol import NO_LISTS

OURS = FOLDER / "starts.json"


@cache
def our_evaluations() -> Evaluations:
    return Evaluations.model_validate_json(OURS.read_bytes())


def evaluations_in(source: Snapshot) -> Evaluations:
    """The winners of its searches, and the listed settings that they tried, by backbone."""
    found, manifest = Evaluations(), source.manifest
    for cell in (each.cell for each in source.cells):
        data, model = manifest.datasets[cell.dataset], manifest.rows[cell.row].model
        graph = data.variant.of if data.variant else cell.dataset
        found.graphs[graph] = GraphMarks(nodes=data.nodes, feature_hash=data.feature_hash)
        shaped_by = [graph, *migrate.further_origins(manifest.study.search)]
        for trials in _worth_keeping(cell):
            first = trials[0]
            searched = [name for name in cell.space if not name.startswith(PREFIX)]
            candidate = Candidate(
                settings={name: first.settings[name] for name in searched},
                origins=first.origins if first.stage == "list" else shaped_by,
                scores={graph: round(fmean(trial.estimate or 0 for trial in trials), 2)},
            )
            found.add(model, candidate)
    return found


def _worth_keeping(cell: Cell) -> list[list[Trial]]:
    """Grouped by their settings. A snapshot may know the settings of its winners only."""
    alike = defaultdict(list)
    for search in (search for search in cell.searches if search.trials):
        best = max(search.trials, key=lambda trial: trial.merit)
        listed = [t for t in search.trials if t.stage == "list" and t.scores and t is not best]
        for trial in [best.model_copy(update={"settings": search.settings}), *listed]:
            alike[digest(trial.settings)].append(trial)
    return list(alike.values())


def source_name(source: Snapshot) -> str:
    """For the protocol. Two sources of one suite have the same name only if their lists agree."""
    return f"{source.manifest.study.name}@{digest(evaluations_in(source).model_dump())[:6]}"


def with_lists(plans: list[CellPlan], given: Sequence[Evaluations]) -> list[CellPlan]:
    sources = [*given, our_evaluations()]
    return [
        replace(plan, opening_list=_list_for(plan, sources))
        if plan.is_tuned and plan.protocol.starts != [NO_LISTS]
        else plan
        for plan in plans
    ]


def _list_for(plan: CellPlan, sources: Sequence[Evaluations]) -> list[Candidate]:
    """The model's own lists, and then that of our model with the most settings in common."""
    model, ours = plan.row.info.model, our_evaluations()
    wanted = [(source, model) for source in sources]
    wanted.append((ours, max(ours.models, key=partial(_likeness, plan), default="")))
    lists = (
        opening_list(source.models.get(name, []), partial(_is_related, plan.dataset, source))
        for source, name in wanted
    )
    usable = (
        each.model_copy(update={"settings": within(plan.space, each.settings), "scores": {}})
        for each in chain.from_iterable(lists)
    )
    # Some may turn out to be the same trial, once they are cut to this space and to small sizes.
    return list(islice((each for each in usable if each.settings), 2 * OPENING_TRIALS))


def _likeness(plan: CellPlan, model: str) -> tuple[bool, float]:
    """A model whose settings were compared across graphs goes before one that only has winners."""
    candidates = our_evaluations().models[model]
    theirs = {name for each in candidates for name in each.settings}
    own = {name for name in plan.row.pair.default_settings() if not name.startswith(PREFIX)}
    is_compared = any(len(each.scores) > 1 for each in candidates)
    return is_compared, len(own & theirs) / len(own | theirs)


def _is_related(dataset: Dataset, source: Evaluations, graph: str) -> bool:
    """Whether that graph's labels are, or nearly are, this dataset's.

    A graph may come under another name and with rescaled features, so its number of nodes counts
    too. Mistaking a stranger for a relative costs only a few settings.
    """
    nodes, marks = dataset.num_nodes, source.graphs.get(graph)
    names = [dataset.name_in_suite, *(name for name in CATALOG if CATALOG[name].nodes == nodes)]
    if marks and (marks.nodes == nodes or marks.feature_hash == dataset.feature_hash):
        return True
    return kin(graph) in map(kin, names)
