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
from harness.ops.matrix import SparseMatrix
from harness.workers.base import Workers
from harness.workers.pool import Pool

BYTES_PER_WORKER = 2e9


@dataclass(frozen=True)
class Machine:
    jobs: int | None = None
    device: str = "cpu"
    scheduler: str | None = None
    max_fit_time: float | None = None  # in seconds

    def check(self) -> None:
        memory_limit()
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs is {self.jobs}; it must be 1 or more")
        if self.max_fit_time is not None and not self.max_fit_time > 0:
            raise InputError(f"max_fit_time is {self.max_fit_time}; give seconds, above 0")
        try:
            device = torch.device(self.device)
            if self.scheduler is None:  # a cluster's devices are not this machine's
                _try_kernels(device)
        except (RuntimeError, AssertionError, ImportError):
            raise InputError(
                f"torch cannot use the device {self.device!r} here, or lacks the sparse products "
                "that the models need on it; use --device cpu"
            ) from None

    def workers(self) -> Workers:
        if self.scheduler is None:
            return Pool(self.jobs or self._default_jobs(), self.max_fit_time or math.inf)
        if not find_spec("distributed"):
            raise InputError('--scheduler needs Dask; run pip install "dask[distributed]"')
        from harness.workers.cluster import Cluster

        return Cluster(self.scheduler, self.max_fit_time or math.inf)

    def _default_jobs(self) -> int:
        if self.device != "cpu":
            return 1
        by_memory = int(min(psutil.virtual_memory().available, total_bytes()) // BYTES_PER_WORKER)
        return max(1, min(joblib.cpu_count(only_physical_cores=True), by_memory))


def _try_kernels(device: torch.device) -> None:
    """A device such as `mps` can hold a tensor and still lack these."""
    matrix = SparseMatrix.from_scipy(sparse.eye_array(2), device)
    dense = torch.ones(2, 8, device=device)
    with warnings.catch_warnings(action="ignore"):
        matrix.pattern.sample(matrix @ dense, dense).sum().item()
