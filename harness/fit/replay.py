"""Records an epoch's kernels as a CUDA graph, and replays them.

On these small graphs, launching a kernel from Python takes several times as long as running it.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor


class Replay:
    """Calling it does what `epoch` does, to the last digit.

    The first epoch runs as it is, and fills the caches. So does the second, to show that it never
    waits for the card. One that waits cannot be recorded, and goes on running as it is.
    """

    def __init__(self, epoch: Callable[[], Tensor]) -> None:
        self._epoch, self._calls = epoch, 0
        self._recording: tuple[torch.cuda.CUDAGraph, Tensor] | None = None

    def __call__(self) -> Tensor:
        if self._recording:
            graph, output = self._recording
            graph.replay()
            return output.clone()
        self._calls += 1
        if self._calls != 2:
            return self._epoch()
        with _waits() as waits:
            output = self._epoch()
        if not waits:
            self._recording = self._record()
        return output

    def _record(self) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        # `torch.cuda.graph` would also empty every cache, which takes longer than many a fit.
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin()
        try:
            output = self._epoch()
        finally:
            graph.capture_end()
        return graph, output


@contextmanager
def recordable_stream(device: torch.device) -> Iterator[None]:
    """The default stream cannot be recorded."""
    default, own = torch.cuda.current_stream(device), _stream(device)
    own.wait_stream(default)
    try:
        with torch.cuda.stream(own):
            yield
    finally:
        default.wait_stream(own)


@cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


@contextmanager
def _waits() -> Iterator[list[warnings.WarningMessage]]:
    """On leaving, the list holds a warning for each time that Python waited for the card."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield caught
        finally:
            torch.cuda.set_sync_debug_mode("default")
        caught[:] = [each for each in caught if "called a synchronizing" in str(each.message)]
