"""Rebuilds the practice results of built-in models and encodings, in studies/practice.

By default it makes those that are missing, or were made for other ranges or another search.
"""

import argparse
import math
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness.check.traits import measure_traits
from harness.planning.practice import PracticePlan, practices_of
from harness.planning.rows import plan_rows
from harness.planning.shipped import SHIPPED, shipped_path, shipped_practice
from harness.plugins.builtin import builtin_modules
from harness.results.practice import PracticeFiles
from harness.running.practice import PracticeRun
from harness.running.progress import Progress
from harness.running.scheduler import run_jobs
from harness.study.study import OWN_ENCODING, Study
from harness.workers.machine import Machine


def plan_practice(model: str, encoding: str, folder: Path, seed: int) -> PracticePlan | None:
    """Plan the model's practice, or else the encoding's. None if it has nothing to tune."""
    (row,) = plan_rows(Study(), [model], [encoding], [], lambda *_: "")
    plan = practices_of(row.with_traits(measure_traits(row.code)), "cpu", folder)[-1]
    if encoding != OWN_ENCODING and plan.row.pair.encoding is None:
        return None
    path = folder / shipped_path(plan.row.pair.encoding or plan.row.pair.model).name
    return replace(plan, files=PracticeFiles((path,)), seed=seed)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.practice", description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", default=[], help="make these, whether or not they are up to date")
    add("--encodings", nargs="+", default=[])
    add("--seed", type=int, default=0, help="of the graphs and the studies")
    add("--out", type=Path, default=SHIPPED, metavar="DIR")
    add("--jobs", type=int)
    options = parser.parse_args(arguments)
    named = bool(options.models or options.encodings)
    models = options.models if named else builtin_modules()
    encodings = options.encodings if named else builtin_modules("encoding")
    for pair in [*((x, OWN_ENCODING) for x in models), *(("gcn", x) for x in encodings)]:
        plan = plan_practice(*pair, options.out, options.seed)
        if plan and (named or not shipped_practice(plan.row.pair.encoding or plan.row.pair.model)):
            with closing(Machine(options.jobs).workers()) as pool, Progress([plan], False) as bar:
                run_jobs([partial(PracticeRun, plan, bar)], pool, bar, math.inf)


if __name__ == "__main__":
    main()
