"""The options that say where fits run."""

from dataclasses import dataclass
from importlib.util import find_spec

import joblib
import psutil
import torch

from harness.errors import InputError
from harness.fit.memory import memory_limit
from harness.workers.base import Workers
from harness.workers.pool import Pool

BYTES_PER_WORKER = 2e9


@dataclass(frozen=True)
class Machine:
    jobs: int | None = None
    device: str = "cpu"
    scheduler: str | None = None

    def check(self) -> None:
        memory_limit()
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs is {self.jobs}; it must be 1 or more")
        try:
            device = torch.device(self.device)
            if self.scheduler is None:  # a cluster's devices are not this machine's
                torch.ones(1, device=device).item()
        except (RuntimeError, AssertionError, ImportError):
            raise InputError(
                f"torch cannot use the device {self.device!r} here; use --device cpu"
            ) from None

    def workers(self) -> Workers:
        if self.scheduler is None:
            return Pool(self.jobs or self._default_jobs())
        if not find_spec("distributed"):
            raise InputError('--scheduler needs Dask; run pip install "dask[distributed]"')
        from harness.workers.cluster import Cluster

        return Cluster(self.scheduler)

    def _default_jobs(self) -> int:
        if self.device != "cpu":
            return 1
        by_memory = int(psutil.virtual_memory().available // BYTES_PER_WORKER)
        return max(1, min(joblib.cpu_count(only_physical_cores=True), by_memory))
