"""The options that say where fits run."""

import math
import warnings
from dataclasses import dataclass
from importlib.util import find_spec

import joblib
import psutil
import torch
from scipy import sparse

from harness.errors import InputError
from harness.fit.memory import memory_limit, total_bytes
from harness.ops.devices import card_bytes
from harness.ops.matrix import SparseMatrix
from harness.workers.base import Workers
from harness.workers.pool import Pool

BYTES_PER_WORKER = 2e9
# While one process builds a model or reads its scores, another keeps the card busy.
CARD_BYTES_PER_WORKER = 3e9
MOST_JOBS_ON_A_CARD = 6


@dataclass(frozen=True)
class Machine:
    jobs: int | None = None
    device: str = "cpu"
    scheduler: str | None = None
    max_fit_time: float | None = None  # in seconds

    def check(self) -> None:
        memory_limit()
        for device in self.devices:
            self._check_device(device)
        if len({torch.device(device).type for device in self.devices}) > 1:
            raise InputError(
                f"{self.device} are of several kinds, whose scores differ; name one kind"
            )
        if self.scheduler and self.jobs:
            raise InputError("with --scheduler each Dask worker is one job; leave out --jobs")
        if self.scheduler and len(self.devices) > 1:
            raise InputError(
                "--scheduler takes one device; use --device cuda, and give each Dask worker its "
                "card with CUDA_VISIBLE_DEVICES"
            )

    @property
    def devices(self) -> list[str]:
        return [name.strip() for name in str(self.device).split(",")]

    def _check_device(self, name: str) -> None:
        try:
            device = torch.device(name)
            if self.scheduler is None:  # a cluster's devices are not this machine's
                _try_kernels(device)
        except (RuntimeError, AssertionError, ImportError):
            raise InputError(
                f"torch cannot use the device {name!r} here, or lacks the sparse products "
                "that the models need on it; use --device cpu"
            ) from None

    def workers(self) -> Workers:
        fit_seconds = self.max_fit_time or math.inf
        if self.scheduler is None:
            return Pool(self.jobs or self._default_jobs(), fit_seconds, self.devices)
        if not find_spec("distributed"):
            raise InputError('--scheduler needs Dask; run pip install "dask[distributed]"')
        from harness.workers.cluster import Cluster

        return Cluster(self.scheduler, fit_seconds)

    def _default_jobs(self) -> int:
        by_memory = int(min(psutil.virtual_memory().available, total_bytes()) // BYTES_PER_WORKER)
        jobs = min(joblib.cpu_count(only_physical_cores=True), by_memory)
        if torch.device(self.devices[0]).type != "cpu":
            jobs = min(jobs, sum(map(_jobs_on_card, self.devices)))
        return max(jobs, len(self.devices))


def _jobs_on_card(device: str) -> int:
    by_memory = int((card_bytes(torch.device(device)) or 0) // CARD_BYTES_PER_WORKER)
    return max(1, min(by_memory, MOST_JOBS_ON_A_CARD))


def _try_kernels(device: torch.device) -> None:
    """Try our sparse products, which a device such as `mps` may lack though it holds tensors."""
    matrix = SparseMatrix.from_scipy(sparse.eye_array(2), device)
    dense = torch.ones(2, 8, device=device)
    with warnings.catch_warnings(action="ignore"):
        matrix.pattern.sample(matrix @ dense, dense).sum().item()
