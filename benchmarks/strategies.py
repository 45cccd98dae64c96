"""How near a search comes to the best score known for a cell, and how well it replicates.

A search sees the first four splits. Its winner is retrained on the other six, as for a table, and
scored on their validation nodes. No test score is made.

Each finished search adds a line to --log and is not run again, so delete a search's lines when
you change it. The fits are kept in --fits, and a changed search computes only the new ones.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

from benchmarks.stored import drive
from harness.results.records import Search
from harness.results.store import Store
from harness.runner.plan import CellPlan
from harness.runner.request import Request, plan_request
from harness.runner.steps import final_fits

SEEN, UNSEEN = [0, 1, 2, 3], [4, 5, 6, 7, 8, 9]
SUITE = Path(__file__).with_name("search_cells.toml")
# Where the staged search missed, with the best validation score that had been found by hand. The
# joint search and the models' first trials were developed on these six.
KNOWN_MISSES = {
    "mpformer:squirrel": 54.8,
    "sgformer:amherst41": 82.7,
    "no-encoding:amherst41": 76.1,
    "difformer:amherst41": 81.0,
    "sage:squirrel-filtered": 40.8,
    "gcn:squirrel-filtered": 45.1,
}
# Chosen for their cost and spread, and never used in development.
OTHER_CELLS = [
    *("gcn:cora", "sage:cora", "sgformer:squirrel-filtered", "mpformer:squirrel-filtered"),
    *("mpformer:amherst41", "gcn:amherst41", "nagphormer:chameleon-filtered", "mlp:actor"),
]
NEAR, FAR = 1.5, 3.0


def measure(plan: CellPlan, store: Store) -> dict[str, Any]:
    """`seconds` is what a table's cell would cost: the search, and final fits on all ten splits."""
    (winner, trials), searching = drive(plan.rules.strategy()(plan.problem(SEEN)), plan, store)
    keys = [plan.task(winner, split, final=True).key for split in UNSEEN]
    search = Search(splits=UNSEEN, trials=trials, settings=winner, finals=keys)
    _, training = drive(final_fits(plan, search), plan, store)
    fits = [fit for key in search.finals if (fit := store.stored_fit(key))]
    return {
        "val": round(fmean(fit.val for fit in fits), 2),
        "seconds": round(searching + training * plan.splits / len(UNSEEN)),
        "winner": json.dumps({name: winner[name] for name in plan.space}),
    }


def complete_log(search: str, cell: str, seed: int, log: Path, fits: Path) -> None:
    line = {"search": search, "cell": cell, "seed": seed}
    known = pd.read_csv(log).to_dict("records") if log.exists() else []
    if not any(line.items() <= each.items() for each in known):
        model, dataset = cell.split(":")
        request = Request(SUITE, [model], [dataset], {"search": search, "seed": seed}, out=fits)
        (plan,) = plan_request(request).cells
        line |= measure(plan, Store(fits))
        pd.DataFrame([line]).to_csv(log, mode="a", header=not log.exists(), index=False)


def with_gaps(searches: pd.DataFrame) -> pd.DataFrame:
    """Adds how far each search ended behind the best score that anyone has found for its cell."""
    found = searches.groupby("cell").val.transform("max")
    best = pd.concat([found, searches.cell.map(KNOWN_MISSES)], axis=1).max(axis=1)
    return searches.assign(best=best, behind=best - searches.val)


def by_cell(searches: pd.DataFrame) -> pd.DataFrame:
    return searches.groupby(["cell", "search"], as_index=False).agg(
        seeds=("seed", "count"),
        best=("best", "max"),
        mean=("val", "mean"),
        range=("val", lambda scores: scores.max() - scores.min()),
        worst=("behind", "max"),
        seconds=("seconds", "mean"),
    )


def overall(searches: pd.DataFrame) -> pd.DataFrame:
    cells = by_cell(searches).groupby("search")
    behind = searches.groupby("search").behind
    return pd.DataFrame(
        {
            "searches": behind.count(),
            f"within {NEAR}": behind.agg(lambda gaps: int((gaps <= NEAR).sum())),
            f"over {FAR} behind": behind.agg(lambda gaps: int((gaps > FAR).sum())),
            "median range": cells["range"].median(),
            "seconds": cells["seconds"].sum(),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.strategies", description=__doc__)
    add = parser.add_argument
    add("--cells", nargs="+", default=[*KNOWN_MISSES, *OTHER_CELLS], metavar="MODEL:DATASET")
    add("--searches", nargs="+", default=["joint", "staged"])
    add("--seeds", nargs="*", type=int, default=[51, 52, 53], help="none only prints the log")
    add("--log", type=Path, default=Path("results/searches.csv"))
    add("--fits", type=Path, default=Path("results/strategies"))
    options = parser.parse_args()
    options.log.parent.mkdir(parents=True, exist_ok=True)
    for seed in options.seeds:
        for cell in options.cells:
            for search in options.searches:
                complete_log(search, cell, seed, options.log, options.fits)
    searches = with_gaps(pd.read_csv(options.log))
    print(by_cell(searches).round(1).to_string(index=False), overall(searches).round(1), sep="\n\n")


if __name__ == "__main__":
    main()
