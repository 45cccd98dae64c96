"""How well the search does, how well it replicates, and what it costs, beside simpler searches.

With --held-out, a quarter of each split's training nodes is hidden from the search and takes the
place of the test nodes. Make every decision about the search that way.

Each finished cell adds a line to --log and is not run again, so delete a search's lines when you
change it. The fits are kept in --fits, and a changed search computes only the new ones.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import optuna
import pandas as pd
from optuna.pruners import SuccessiveHalvingPruner
from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from benchmarks.stored import drive, score_of
from harness.data.dataset import Dataset
from harness.data.load import load_dataset
from harness.planning.cells import CellPlan
from harness.planning.plan import plan_request
from harness.results.practice import PracticeFiles
from harness.results.records import Trial
from harness.results.store import Store
from harness.search.growth import sizes_in, space_up_to
from harness.search.practice import LARGEST_SIZE
from harness.search.problem import FitRequest, Problem, Steps
from harness.search.proposer import OPENING_TRIALS
from harness.search.race import PAUSES, Pause, Race, Runner
from harness.search.sampling import ask
from harness.search.tuning import Selection, tune
from harness.study.request import request_for

SUITE = Path(__file__).with_name("search_cells.toml")
CELLS = [
    *("gcn:amherst41", "sgformer:amherst41", "gcn:squirrel-filtered", "sage:squirrel-filtered"),
    *("sgformer:squirrel-filtered", "mpformer:squirrel-filtered", "gcn:cora", "sage:cora"),
    *("nagphormer:chameleon-filtered", "mlp:actor", "difformer:amherst41", "mpformer:amherst41"),
    *("no-encoding:amherst41", "mpformer:squirrel"),
]
# Ours, and ours with a part left out.
VARIANTS: dict[str, Callable[[Problem], Problem]] = {
    "default": lambda problem: problem,
    "no-list": lambda problem: replace(problem, opening_list=()),
    "opening-only": lambda problem: replace(problem, trials=OPENING_TRIALS),
}
RIVALS: dict[str, Callable[..., BaseSampler]] = {"tpe": TPESampler, "random": RandomSampler}
HALVING = "halving"


def rival_search(
    problem: Problem, sampler: Callable[..., BaseSampler], seconds: float
) -> Steps[Selection]:
    """Run Optuna as it comes, until its fits have taken that long. It gets the sizes of practice,
    without which a single trial could use up its time.
    """
    space = space_up_to(problem, dict.fromkeys(sizes_in(problem), LARGEST_SIZE))
    (split,), trials = problem.splits, list[Trial]()
    for number in count():
        proposed = ask(sampler(seed=problem.seed + number), space, trials)[0] if trials else {}
        (fit,) = yield [FitRequest(settings := problem.completed(proposed), split, "trial")]
        trials.append(Trial(settings=settings, estimate=fit.val, seconds=fit.seconds))
        if sum(trial.seconds for trial in trials) >= seconds:
            break
    best = max(trials, key=lambda trial: trial.merit)
    return Selection(trials, [FitRequest(best.settings, split, "trial")])


class HalvingRace(Race):
    """Our trials and pauses, with Optuna's successive halving to decide which go on."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        first = round(PAUSES[0].patiences * problem.patience)
        pruner = SuccessiveHalvingPruner(min_resource=first, reduction_factor=2)
        self._study = optuna.create_study(direction="maximize", pruner=pruner)
        self._asked: dict[int, optuna.Trial] = {}

    def _goes_on(self, runner: Runner, epochs: int, pause: Pause) -> bool:
        if id(runner) not in self._asked:
            self._asked[id(runner)] = self._study.ask()
        if runner.trial.scores:
            self._asked[id(runner)].report(runner.score_at(epochs), epochs)
        return not self._asked[id(runner)].should_prune() and runner.is_paused


def measure(search: str, plan: CellPlan, store: Store) -> dict[str, Any]:
    scores, total = [], 0.0
    for split in range(plan.splits):
        problem = VARIANTS.get(search, VARIANTS["default"])(plan.problem([split]))
        race = HalvingRace(problem) if search == HALVING else None
        selection, seconds = drive(tune(problem, race), plan, store)
        if search in RIVALS:
            selection, seconds = drive(rival_search(problem, RIVALS[search], seconds), plan, store)
        scores.append(score_of(selection.fits[0], plan, store))
        total += seconds
    return {"score": round(fmean(scores), 2), "seconds": round(total)}


def with_held_out_nodes(dataset: Dataset) -> Dataset:
    splits = []
    for split in dataset.splits:
        hidden, train = np.split(
            np.random.RandomState(0).permutation(split.train), [len(split.train) // 4]
        )
        splits.append(split._replace(train=np.sort(train), test=np.sort(hidden)))
    return replace(dataset, splits=splits)


def complete_log(search: str, cell: str, seed: int, options: argparse.Namespace) -> None:
    nodes = "held-out" if options.held_out else "test"
    title = f"{search}, practice of {options.practice.name}" if options.practice else search
    line = {"nodes": nodes, "search": title, "cell": cell, "seed": seed, "splits": options.splits}
    if not is_logged(line, options.log):
        model, name = cell.split(":")
        dataset = with_held_out_nodes(load_dataset(name)) if options.held_out else name
        budget = {"seed": seed, "splits": options.splits, "out": options.fits}
        (plan,) = plan_request(
            request_for(suite=SUITE, models=[model], datasets=[dataset], **budget)
        ).cells
        if options.practice:
            others = [(options.practice / each.paths[0].name,) for each in plan.practices]
            plan = replace(plan, practices=list(map(PracticeFiles, others)))
        add_line(line | measure(search, plan, Store(options.fits)), options.log)


def is_logged(line: dict[str, Any], log: Path) -> bool:
    known = pd.read_csv(log).to_dict("records") if log.exists() else []
    return any(line.items() <= each.items() for each in known)


def add_line(line: dict[str, Any], log: Path) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame([line]).to_csv(log, mode="a", header=not log.exists(), index=False)


def by_cell(lines: pd.DataFrame) -> pd.DataFrame:
    return lines.groupby(["nodes", "splits", "cell", "search"], as_index=False).agg(
        seeds=("seed", "count"),
        score=("score", "mean"),
        range=("score", lambda scores: np.ptp(scores) if len(scores) > 1 else np.nan),
        seconds=("seconds", "mean"),
    )


def overall(cells: pd.DataFrame) -> pd.DataFrame:
    """Over the cells that every search has."""
    searches = cells.groupby(["nodes", "splits"]).search.transform("nunique")
    common = cells[cells.groupby(["nodes", "splits", "cell"]).search.transform("count") == searches]
    return common.groupby(["nodes", "splits", "search"]).agg(
        cells=("cell", "count"),
        score=("score", "mean"),
        median_range=("range", "median"),
        largest_range=("range", "max"),
        seconds=("seconds", "sum"),
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.strategies", description=__doc__)
    add = parser.add_argument
    add("--cells", nargs="+", default=CELLS, metavar="MODEL:DATASET")
    add("--searches", nargs="+", choices=[*VARIANTS, *RIVALS, HALVING], default=["default"])
    add("--seeds", nargs="*", type=int, default=[51, 52, 53], help="none only prints the log")
    add("--splits", type=int, default=10)
    add("--held-out", action="store_true")
    add(
        "--practice", type=Path, metavar="DIR", help="from `benchmarks.practice --seed N --out DIR`"
    )
    add("--log", type=Path, default=Path("results/searches.csv"))
    add("--fits", type=Path, default=Path("results/strategies"))
    options = parser.parse_args(arguments)
    for seed in options.seeds:
        for cell in options.cells:
            for search in options.searches:
                complete_log(search, cell, seed, options)
    cells = by_cell(pd.read_csv(options.log))
    print(cells.round(1).to_string(index=False), overall(cells).round(2), sep="\n\n")


if __name__ == "__main__":
    main()
