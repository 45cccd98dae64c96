"""What the race's dropping of trials saves and costs, and how TPE compares with random search.

Only validation scores are made. The fits are kept in --out, so an interrupted study resumes.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import pandas as pd

from benchmarks.stored import drive, fit_of
from harness.data.load import load_dataset
from harness.protocol import Protocol
from harness.results.records import Trial
from harness.results.store import Store
from harness.runner.plan import CellPlan, plan_cells
from harness.runner.rows import plan_rows
from harness.search.race import Sampler, race
from harness.search.sampling import suggest
from harness.studies.suite import load_suite


def search(plan: CellPlan, sampler: Sampler, store: Store) -> list[Trial]:
    (_, trials), _ = drive(race(plan.problem(list(range(plan.splits))), sampler), plan, store)
    return trials


def winning_score(trials: list[Trial]) -> float:
    return max(fmean(trial.scores) for trial in trials if trial.state == "complete")


def full_score(trial: Trial, plan: CellPlan, store: Store) -> float:
    tasks = [plan.task(trial.settings, split, final=False) for split in range(plan.splits)]
    return fmean(fit_of(task, store).val for task in tasks)


def measure(model: str, dataset: str, seeds: int, store: Store) -> Iterator[dict[str, object]]:
    for seed in range(seeds):
        protocol = Protocol(seed=seed, search="race", spaces="first")
        suite = load_suite("heterophily").model_copy(update={"protocol": protocol})
        rows = plan_rows(suite, [model], [dataset])
        (plan,) = plan_cells(suite, rows, [load_dataset(dataset)], "cpu")
        guided = search(plan, suggest, store)
        random = search(plan, lambda space, _, seed: suggest(space, [], seed), store)
        fits = sum(len(trial.scores) for trial in guided)
        yield {
            "dataset": dataset,
            "seed": seed,
            "fits saved (%)": 100 - 100 * fits / (plan.trials * plan.splits),
            "TPE": winning_score(guided),
            "none dropped": max(full_score(trial, plan, store) for trial in guided),
            "random": winning_score(random),
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument("--model", default="gcn")
    graphs = [*load_suite("webkb").datasets, "chameleon-filtered"]
    parser.add_argument("--datasets", nargs="+", default=graphs)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("results/search"))
    options = parser.parse_args()
    for dataset in options.datasets:
        found = pd.DataFrame(measure(options.model, dataset, options.seeds, Store(options.out)))
        means = found.groupby("dataset", as_index=False).mean().assign(seed="mean")
        print(pd.concat([found, means]).round(2).to_string(index=False), "\n", flush=True)


if __name__ == "__main__":
    main()
