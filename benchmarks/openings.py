"""Rebuilds studies/starts.json, the stored evaluations that opening lists are made from.

It adds the authors' settings, and what the results given with --add have evaluated. That takes no
training. With --models it also scores each of their candidates on the first split of --graphs,
where that has not been done. No test score is made. A changed file needs a new `protocol.SEARCH`.
"""

import argparse
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from benchmarks.stored import fit_of
from harness.data.catalog import CATALOG
from harness.model.space import Settings, Uniform, unconditional, within
from harness.planning.plan import plan_request
from harness.planning.starts import OURS, evaluations_in
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import find_model
from harness.plugins.own_ranges import moved_into
from harness.plugins.settings import pin
from harness.plugins.spaces import search_space
from harness.results.evaluations import Candidate, Evaluations, GraphMarks
from harness.results.snapshot import load_snapshot
from harness.results.store import Store
from harness.search.growth import reached
from harness.search.problem import FitRequest, Problem
from harness.search.scales import place_of, value_at
from harness.studies.suite import load_suite
from harness.study.request import request_for

GRAPHS = [
    *("wisconsin", "chameleon-filtered", "cora", "squirrel-filtered", "amherst41", "chameleon"),
    "synthetic-hops",  # the one cheap graph whose few features are all needed
]
# A candidate may give up once it cannot come within this many points of a graph's best.
NEAR = 2.0


def as_an_opening_trial(model: str, settings: Settings) -> Settings:
    """The searched settings, moved into their default ranges and cut to the first sizes."""
    plug_in = find_model(model)
    space, defaults = search_space(plug_in, {}, directed=True), pin(plug_in, {}, model)
    moved = moved_into(space, defaults | settings)
    for name, values in space.items():
        if isinstance(plain := unconditional(values), Uniform):  # to round it
            moved[name] = value_at(plain, place_of(plain, moved[name]))
    small = reached(Problem(defaults, space, 1, [0], standard_error=abs, patience=1, seed=0), [])
    return within(space, small.limited(moved))


def add_recipes(known: Evaluations) -> None:
    """A recipe comes from the graph that it was published for."""
    authors = load_suite("authors")
    for name, row in authors.model.items():
        for graph in dict.fromkeys([*row.on, *(row.only or ())]):
            model, settings = authors.resolve(name, graph)
            known.add(
                model, Candidate(settings=as_an_opening_trial(model, settings), origins=[graph])
            )
            known.graphs.setdefault(graph, GraphMarks(nodes=CATALOG[graph].nodes))


def add_results(known: Evaluations, folder: Path) -> None:
    snapshot = load_snapshot(folder)
    found = evaluations_in(snapshot)
    known.graphs |= found.graphs
    for model in (model for model in found.models if model in builtin_modules()):
        for candidate in found.models[model]:
            settings = as_an_opening_trial(model, candidate.settings)
            # A score holds only for the very settings and stopping rule that it was made with.
            holds = not snapshot.manifest.study.is_retired and (
                candidate.settings.items() <= settings.items()
            )
            scores = candidate.scores if holds else {}
            known.add(model, Candidate(settings=settings, origins=candidate.origins, scores=scores))


def compare(file: Path, model: str, graph: str, fits: Path) -> None:
    (plan,) = plan_request(request_for(models=[model], datasets=[graph], out=fits)).cells
    with editing(file) as known:
        candidates = known.models[model]
    for each in (each for each in candidates if graph not in each.scores):
        best = max(other.scores.get(graph, 0) for other in candidates)
        settings = plan.problem([0]).completed(within(plan.space, each.settings))
        fit = fit_of(
            plan.task(FitRequest(settings, 0, "trial", best - NEAR if best else None)), Store(fits)
        )
        each.scores[graph] = round(fit.val, 2)
    with editing(file) as known:
        for each in candidates:
            known.add(model, each)
        data = plan.dataset
        known.graphs[graph] = GraphMarks(nodes=data.num_nodes, feature_hash=data.feature_hash)


@contextmanager
def editing(file: Path) -> Iterator[Evaluations]:
    """Several processes may each take some models. The file has a line for each candidate."""
    with FileLock(Path("results", "openings.lock")):
        known = Evaluations.model_validate_json(file.read_bytes())
        yield known
        text = json.dumps(known.model_dump(), separators=(",", ":"))
        file.write_text(text.replace('{"settings"', '\n{"settings"') + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.openings", description=__doc__)
    add = parser.add_argument
    add("--add", nargs="+", type=Path, default=[], metavar="DIR", help="results or snapshots")
    add("--models", nargs="+", default=[])
    add("--graphs", nargs="+", default=GRAPHS)
    add("--file", type=Path, default=OURS)
    add("--fits", type=Path, default=Path("results/openings"))
    options = parser.parse_args()
    with editing(options.file) as known:
        add_recipes(known)
        for folder in options.add:
            add_results(known, folder)
    for graph in options.graphs:
        for model in options.models:
            compare(options.file, model, graph, options.fits)
            print(f"{model} on {graph}: done", flush=True)


if __name__ == "__main__":
    main()
