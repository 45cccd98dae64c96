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
import pandas as pd
from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from benchmarks.stored import drive, score_of
from harness.data.dataset import Dataset
from harness.data.load import load_dataset
from harness.planning.cells import CellPlan
from harness.planning.plan import plan_request
from harness.results.records import Trial
from harness.results.snapshot import open_results
from harness.results.store import Store
from harness.search.growth import reached
from harness.search.problem import FitRequest, Problem, Steps
from harness.search.proposer import OPENING_TRIALS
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


def rival_search(
    problem: Problem, sampler: Callable[..., BaseSampler], seconds: float
) -> Steps[Selection]:
    """Optuna as it comes, until its fits have taken that long. It gets our first, small sizes,
    without which a single trial could use up its time.
    """
    space, (split,), trials = reached(problem, []).space, problem.splits, list[Trial]()
    for number in count():
        proposed = ask(sampler(seed=problem.seed + number), space, trials) if trials else {}
        (fit,) = yield [FitRequest(settings := problem.completed(proposed), split, "trial")]
        trials.append(Trial(settings=settings, estimate=fit.val, seconds=fit.seconds))
        if sum(trial.seconds for trial in trials) >= seconds:
            break
    best = max(trials, key=lambda trial: trial.merit)
    return Selection(trials, [FitRequest(best.settings, split, "trial")])


def measure(search: str, plan: CellPlan, store: Store) -> dict[str, Any]:
    scores, total = [], 0.0
    for split in range(plan.splits):
        problem = VARIANTS.get(search, VARIANTS["default"])(plan.problem([split]))
        selection, seconds = drive(tune(problem), plan, store)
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
    line = {"nodes": nodes, "search": search, "cell": cell, "seed": seed}
    if not is_logged(line, options.log):
        model, name = cell.split(":")
        dataset = with_held_out_nodes(load_dataset(name)) if options.held_out else name
        budget = {"seed": seed, "splits": options.splits, "out": options.fits}
        (plan,) = plan_request(
            request_for(suite=SUITE, models=[model], datasets=[dataset], **budget)
        ).cells
        add_line(line | measure(search, plan, Store(options.fits)), options.log)


def log_results(folder: Path, log: Path) -> None:
    """For the search of an earlier release, which only that release can run."""
    results = open_results(folder)
    for cell in results.complete():
        line = {"nodes": "test", "search": "earlier", "cell": f"{cell.row}:{cell.dataset}"}
        if not is_logged(seeded := line | {"seed": results.manifest.study.seed}, log):
            score, seconds = round(fmean(cell.scores), 2), round(cell.seconds(results.manifest))
            add_line(seeded | {"score": score, "seconds": seconds}, log)


def is_logged(line: dict[str, Any], log: Path) -> bool:
    known = pd.read_csv(log).to_dict("records") if log.exists() else []
    return any(line.items() <= each.items() for each in known)


def add_line(line: dict[str, Any], log: Path) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame([line]).to_csv(log, mode="a", header=not log.exists(), index=False)


def by_cell(lines: pd.DataFrame) -> pd.DataFrame:
    return lines.groupby(["nodes", "cell", "search"], as_index=False).agg(
        seeds=("seed", "count"),
        score=("score", "mean"),
        range=("score", lambda scores: np.ptp(scores) if len(scores) > 1 else np.nan),
        seconds=("seconds", "mean"),
    )


def overall(cells: pd.DataFrame) -> pd.DataFrame:
    """Over the cells that every search has."""
    searches = cells.groupby("nodes").search.transform("nunique")
    common = cells[cells.groupby(["nodes", "cell"]).search.transform("count") == searches]
    return common.groupby(["nodes", "search"]).agg(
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
    add("--searches", nargs="+", choices=[*VARIANTS, *RIVALS], default=["default"])
    add("--seeds", nargs="*", type=int, default=[51, 52, 53], help="none only prints the log")
    add("--splits", type=int)
    add("--held-out", action="store_true")
    add("--earlier", nargs="+", type=Path, default=[], metavar="DIR", help="log these results too")
    add("--log", type=Path, default=Path("results/searches.csv"))
    add("--fits", type=Path, default=Path("results/strategies"))
    options = parser.parse_args(arguments)
    for folder in options.earlier:
        log_results(folder, options.log)
    for seed in options.seeds:
        for cell in options.cells:
            for search in options.searches:
                complete_log(search, cell, seed, options)
    cells = by_cell(pd.read_csv(options.log))
    print(cells.round(1).to_string(index=False), overall(cells).round(2), sep="\n\n")


if __name__ == "__main__":
    main()
