"""Sets a process up so that a fit's numbers depend on its task alone, and it takes one core."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module

import psutil
import torch
from threadpoolctl import threadpool_limits

from harness.fit.memory import keep_freed_memory


def prepare_torch(device: str = "cpu") -> None:
    _prepare_once()
    torch.set_num_threads(1)  # the thread count changes results
    torch.set_flush_denormal(True)  # decayed weights turn denormal, and slow every product
    warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
    if device.startswith("cuda"):
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        # An operation without a deterministic kernel then warns, by name, and still runs.
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        torch.cuda.set_device(torch.device(device).index or 0)


def helper_seconds() -> float:
    """The CPU time of the processes that this one has started, as scikit-learn's `n_jobs` may."""
    ended = os.times()
    seconds = ended.children_user + ended.children_system
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(child.cpu_times()[:2])
    return seconds


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit the user's own process to one thread, and give it its threads back afterwards."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _limit_blas():
            yield
    finally:
        torch.set_num_threads(threads)


@cache
def _prepare_once() -> None:
    keep_freed_memory()
    _limit_blas()


def _limit_blas() -> threadpool_limits:
    import_module("scipy.linalg")  # it has a BLAS of its own, which must be loaded first
    return threadpool_limits(1, "blas")
