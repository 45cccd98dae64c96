"""How well a search replicates: the mean and range of its winner's score over seeds.

A search sees the first seven splits. Its winner is retrained on all ten, as for a table, and scored
on their validation nodes. `val` is the mean of all, and `val_unseen` that of the last three, which
is what compares two strategies. No test score is made.

Each finished search adds a line to --log and is not run again, so delete a strategy's lines when
you change it. The fits are kept in --fits, and a changed strategy computes only the new ones.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

import pandas as pd

from benchmarks.stored import drive, fit_of
from harness.model.space import Settings
from harness.protocol import Spaces
from harness.results.records import Fit
from harness.results.store import Store
from harness.runner.plan import CellPlan
from harness.runner.request import Request, plan_request
from harness.search.strategies import STRATEGIES

SEARCHED = 7
STRATEGY = ["search", "spaces", "trials", "starts", "max_epochs"]
CELL = ["dataset", "model"]


def judge(plan: CellPlan, settings: Settings, store: Store) -> list[Fit]:
    return [fit_of(plan.task(settings, split, final=True), store) for split in range(plan.splits)]


def mean_score(fits: list[Fit]) -> float:
    return round(fmean(fit.val for fit in fits), 2)


def identify(plan: CellPlan) -> dict[str, Any]:
    rule = plan.protocol
    strategy = [rule.search, rule.spaces, plan.trials, bool(plan.starts), rule.max_epochs]
    values = [*strategy, plan.dataset.name, plan.row.name, rule.seed]
    return dict(zip([*STRATEGY, *CELL, "seed"], values, strict=True))


def measure(plan: CellPlan, fixed: Settings | None, store: Store) -> dict[str, Any]:
    """`fixed` is the first seed's winner. `seconds` covers the search and the final fits."""
    search = STRATEGIES[plan.protocol.search](plan.problem(list(range(SEARCHED))))
    (winner, _), seconds = drive(search, plan, store)
    fits = judge(plan, winner, store)
    return identify(plan) | {
        "val": mean_score(fits),
        "val_unseen": mean_score(fits[SEARCHED:]),
        "val_fixed": mean_score(judge(plan, fixed or winner, store)),
        "seconds": round(seconds + sum(fit.seconds for fit in fits)),
        "winner": json.dumps({name: winner[name] for name in plan.space}),
    }


def complete_log(plan: CellPlan, seeds: list[int], log: Path, store: Store) -> None:
    fixed = None
    for seed in seeds:
        seeded = replace(plan, protocol=plan.protocol.updated({"seed": seed}))
        known = pd.read_csv(log).to_dict("records") if log.exists() else []
        line = next((each for each in known if identify(seeded).items() <= each.items()), None)
        if line is None:
            line = measure(seeded, fixed, store)
            pd.DataFrame([line]).to_csv(log, mode="a", header=not log.exists(), index=False)
        fixed = fixed or plan.defaults | json.loads(line["winner"])


def summary(searches: pd.DataFrame) -> pd.DataFrame:
    def spread(scores: pd.Series) -> float:
        return scores.max() - scores.min() if len(scores) > 1 else float("nan")

    return searches.groupby([*CELL, *STRATEGY], as_index=False).agg(
        seeds=("seed", "count"),
        mean=("val", "mean"),
        unseen=("val_unseen", "mean"),
        range=("val", spread),
        floor=("val_fixed", spread),
        seconds=("seconds", "mean"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.strategies", description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", default=["gcn", "sage", "mpformer", "sgformer"])
    add("--datasets", nargs="+", default=["chameleon", "actor", "cora", "squirrel-filtered"])
    add("--search", choices=STRATEGIES, default="staged")
    add("--spaces", choices=get_args(Spaces), default="laptop")
    add("--trials", type=int, help="default: what a run with that search gets")
    add("--starts", nargs="+", default=[])
    add("--max-epochs", type=int, default=500, help="fewer make a cheap first look")
    add(
        "--seeds", nargs="*", type=int, default=[31, 32, 33], help="give none to only print the log"
    )
    add("--log", type=Path, default=Path("results/searches.csv"))
    add("--fits", type=Path, default=Path("results/strategies"))
    options = parser.parse_args()
    options.log.parent.mkdir(parents=True, exist_ok=True)
    if options.seeds:
        rule = {name: vars(options)[name] for name in ("search", "spaces", "trials", "max_epochs")}
        named = "heterophily", options.models, options.datasets
        request = Request(*named, rule, starts=options.starts, out=options.fits)
        for plan in plan_request(request).cells:
            complete_log(plan, options.seeds, options.log, Store(options.fits))
    print(summary(pd.read_csv(options.log)).round(1).to_string(index=False))


if __name__ == "__main__":
    main()
