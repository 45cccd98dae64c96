"""How well each search strategy replicates: the mean and range of its winner's score over seeds.

A search sees the first seven splits, and its winner is judged on the validation nodes of the last
three. No test score is made. The fits are kept in --out, so a study resumes.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from benchmarks.stored import drive, fit_of
from harness.model.space import Settings
from harness.results.store import Store
from harness.runner.plan import CellPlan
from harness.runner.request import Request, plan_request
from harness.search.strategies import STRATEGIES

SEARCHED, JUDGED = list(range(7)), range(7, 10)


def judge(plan: CellPlan, settings: Settings, store: Store) -> float:
    return fmean(fit_of(plan.task(settings, split, final=False), store).val for split in JUDGED)


def measure(plan: CellPlan, seeds: list[int], store: Store) -> dict[str, object]:
    plans = [replace(plan, protocol=plan.protocol.updated({"seed": seed})) for seed in seeds]
    strategy = STRATEGIES[plan.protocol.search]
    found = [drive(strategy(each.problem(SEARCHED)), each, store) for each in plans]
    scores = [judge(each, winner, store) for each, (winner, _) in zip(plans, found, strict=True)]
    return {
        "model": plan.row.name,
        "dataset": plan.dataset.name,
        "mean": fmean(scores),
        "range": np.ptp(scores),
        "range with fixed settings": np.ptp([judge(each, found[0][0], store) for each in plans]),
        "seconds a search": fmean(sum(trial.seconds for trial in trials) for _, trials in found),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.strategies", description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", default=["gcn", "sage", "mpformer", "sgformer"])
    add("--datasets", nargs="+", default=["chameleon", "actor", "cora", "squirrel-filtered"])
    add("--search", choices=STRATEGIES, default="race")
    add("--trials", type=int, default=12)
    add("--starts", nargs="+", default=[])
    add("--seeds", nargs="+", type=int, default=[1, 2, 3])
    add("--out", type=Path, default=Path("results/strategies"))
    options = parser.parse_args()
    overrides = {"search": options.search, "trials": options.trials}
    request = Request(
        "heterophily",
        options.models,
        options.datasets,
        overrides,
        starts=options.starts,
        out=options.out,
    )
    rows = [
        measure(plan, options.seeds, Store(options.out)) for plan in plan_request(request).cells
    ]
    print(pd.DataFrame(rows).round(1).to_string(index=False))


if __name__ == "__main__":
    main()
