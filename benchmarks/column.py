"""Times a column of `transformers` against another checkout of the harness, in one run.

Each model trains with the settings that won its cell in `transformers-0.2`, which every release
since can build. The two checkouts take turns. A model's ratio is weighted by what its cell cost.
Boosted trees count as unchanged.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.epochs import make_epoch, seconds_each
from harness.data.load import load_dataset
from harness.fit.process import prepare_torch
from harness.plugins.find import find_model
from harness.plugins.settings import pin
from harness.results.snapshot import open_results
from harness.workers.pool import WORKER_ENVIRONMENT

ROOT = Path(__file__).parents[1]
ROUNDS = 5


def serve() -> None:
    """Answer each line with an epoch's time. It uses only what release 0.2 has too."""
    prepare_torch()
    asked_before, epoch = "", None
    for line in sys.stdin:
        if epoch is None or line != asked_before:
            model, dataset, settings = json.loads(line)
            settings = pin(find_model(model), settings, model)
            asked_before, epoch = line, make_epoch(model, "fast", load_dataset(dataset), settings)
            epoch()
        print(seconds_each(epoch), flush=True)


@contextmanager
def timer_in(checkout: Path) -> Iterator[Any]:
    environment = os.environ | WORKER_ENVIRONMENT | {"PYTHONPATH": str(checkout.resolve())}
    command = [sys.executable, __file__, "--serve"]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        yield process


def seconds(timer: Any, *cell: object) -> float:
    print(json.dumps(cell), file=timer.stdin, flush=True)
    return float(timer.stdout.readline())


def time_column(dataset: str, ours: Any, theirs: Any) -> tuple[float, float]:
    """The column's seconds as published, and what they come to at our speed."""
    before = now = 0.0
    for cell in open_results(Path("transformers-0.2")).column(dataset):
        (search,) = cell.searches
        cost = sum(fit.seconds for fit in cell.fits) + sum(each.seconds for each in search.trials)
        ratio = 1.0
        if cell.row != "boosted-trees":
            settings = search.settings | ({"warmup": 0} if cell.row == "polynormer" else {})
            asked = cell.row, dataset, settings
            ratio = median(seconds(theirs, *asked) / seconds(ours, *asked) for _ in range(ROUNDS))
        print(f"{dataset:<20}{cell.row:<16}{cost:>8.0f} s{ratio:>8.2f}x", flush=True)
        before, now = before + cost, now + cost / ratio
    return before, now


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.column", description=__doc__)
    parser.add_argument("checkout", type=Path, help="such as a `git worktree` of release 0.2")
    parser.add_argument("--datasets", nargs="+", default=["cora", "amherst41", "twitch-engb"])
    options = parser.parse_args()
    with timer_in(ROOT) as ours, timer_in(options.checkout) as theirs:
        for dataset in options.datasets:
            before, now = time_column(dataset, ours, theirs)
            print(f"{dataset:<20}{'the column':<16}{before:>8.0f} s{before / now:>8.2f}x\n")


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
