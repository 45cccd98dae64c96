"""Times the networks of `transformers` on a CUDA card, beside the plain scripts.

First an epoch of each at its defaults. Then, for each of --columns, a real run of the whole column.
The plain scripts are charged the epochs that the run kept, at the price of their defaults, and
nothing for starting, searching or building. The ratio therefore understates our gain.
"""

import argparse
import gc
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import pandas as pd
import torch

from benchmarks.epochs import RIVALS, Epoch, make_epoch, settings_for
from harness.data.dataset import Dataset
from harness.data.load import load_dataset
from harness.fit.process import prepare_torch
from harness.fit.task import Outcome, Task
from harness.fit.training import clock
from harness.planning.plan import plan_request
from harness.running.driver import run_plan
from harness.studies.suite import load_suite
from harness.study.request import request_for
from harness.workers.base import Workers
from harness.workers.machine import Machine

CUDA = torch.device("cuda")
NETWORKS = [name for name in load_suite("transformers").models if name in RIVALS]
SECONDS = 0.3
EPOCHS_AT_ONCE = 8


def milliseconds(epoch: Epoch) -> float:
    """Epochs are timed in groups, since reading the clock waits for the card."""
    for _ in range(1 + EPOCHS_AT_ONCE):
        epoch()
    started, count = clock(CUDA), 0
    while (elapsed := clock(CUDA) - started) < SECONDS:
        for _ in range(EPOCHS_AT_ONCE):
            epoch()
        count += EPOCHS_AT_ONCE
    return 1e3 * elapsed / count


def time_epoch(name: str, version: str, dataset: Dataset) -> float:
    """Not a number if the card's memory is too small. Only ours must repeat exactly."""
    torch.set_deterministic_debug_mode("warn" if version == "fast" else "default")
    settings = settings_for(name, dataset.name)
    try:
        return milliseconds(make_epoch(name, version, dataset, settings, CUDA))
    except torch.OutOfMemoryError:
        return float("nan")
    finally:
        gc.collect()
        torch.cuda.empty_cache()


def time_epochs(models: list[str], dataset: Dataset) -> pd.DataFrame:
    times = pd.DataFrame(
        {
            "ours ms": {name: time_epoch(name, "fast", dataset) for name in models},
            "plain ms": {name: time_epoch(name, "plain", dataset) for name in models},
        }
    )
    return times.assign(ratio=times["plain ms"] / times["ours ms"])


@dataclass(frozen=True)
class CountingMachine(Machine):
    """Adds up, for each model, the epochs of the fits that its workers finish."""

    epochs: Counter[str] = field(default_factory=Counter)

    def workers(self) -> Workers:
        workers = super().workers()
        finished = workers.finished

        def counted(timeout: float | None) -> Iterator[tuple[Task, Outcome]]:
            for task, outcome in finished(timeout):
                self.epochs[str(task.code.model)] += outcome.fit.epochs if outcome.fit else 0
                yield task, outcome

        workers.finished = counted  # type: ignore[method-assign]
        return workers


def time_column(models: list[str], dataset: str, jobs: int | None) -> tuple[float, Counter[str]]:
    """The run's wall seconds, and the epochs that each model trained for."""
    machine, started = CountingMachine(jobs, "cuda"), time.perf_counter()
    with TemporaryDirectory() as folder:
        quietly = {"out": folder, "track": False, "quiet": True, "with_figures": False}
        plan = plan_request(
            request_for(models=models, datasets=[dataset], device="cuda", **quietly)
        )
        cells = run_plan(replace(plan, machine=machine)).asked
    if failed := [f"{cell.row}: {cell.reason}" for cell in cells if not cell.complete]:
        raise SystemExit("\n".join(failed))
    return time.perf_counter() - started, machine.epochs


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=NETWORKS, default=NETWORKS)
    parser.add_argument("--datasets", nargs="*", default=["cora", "amherst41", "cornell5"])
    parser.add_argument("--columns", nargs="*", default=["cora", "amherst41"])
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.exit(2, "error: torch finds no CUDA card; install a CUDA build of torch\n")
    prepare_torch("cuda")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    for name in dict.fromkeys([*options.datasets, *options.columns]):
        times = time_epochs(options.models, load_dataset(name))
        print(f"\n{name}\n{times.round(2)}")
        print(f"Geometric mean: {geometric_mean(times.ratio.dropna()):.1f} times", flush=True)
        if name in options.columns:
            seconds, epochs = time_column(options.models, name, options.jobs)
            plain = sum(count * times["plain ms"][model] / 1e3 for model, count in epochs.items())
            print(
                f"The column: {epochs.total()} epochs in {seconds:.0f} s. The plain scripts need "
                f"{plain:.0f} s, {plain / seconds:.1f} times as long.",
                flush=True,
            )


if __name__ == "__main__":
    main()
