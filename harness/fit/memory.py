"""How much memory a fit may take, and how much it took."""

import ctypes
import os
import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from harness.errors import InputError
from harness.ops.devices import card_bytes

CPU = torch.device("cpu")
CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # glibc's numbers for its options
MALLOC_OPTIONS = {M_TRIM_THRESHOLD: 2**29, M_MMAP_THRESHOLD: 2**25}


def total_bytes() -> int:
    """The machine's memory, or the share that a container or a batch job is given."""
    limits = [psutil.virtual_memory().total]
    for file in _limit_files():
        with suppress(OSError, ValueError):  # "max" stands for no limit
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files() -> Iterator[Path]:
    """Yield the memory limits' files of this control group and its ancestors, in both versions."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for each in (group, *group.parents):
            if not controllers:
                yield CGROUPS / each / "memory.max"
            elif "memory" in controllers.split(","):
                yield CGROUPS / "memory" / each / "memory.limit_in_bytes"


def keep_freed_memory() -> None:
    """Stop glibc from returning large tensors to the system, to fault them in every epoch.

    A call, since Dask's nanny sets the environment variable that would do it to the opposite.
    """
    if platform.libc_ver()[0] == "glibc":
        for option, value in MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)


def is_out_of_memory(error: BaseException) -> bool:
    """Recognise the error. torch raises a plain RuntimeError on a CPU, and cuBLAS has its own."""
    phrases = ("can't allocate memory", "not enough memory", "out of memory", "ALLOC_FAILED")
    said = isinstance(error, RuntimeError) and any(phrase in str(error) for phrase in phrases)
    return said or isinstance(error, MemoryError)


def memory_limit(device: torch.device = CPU) -> float:
    """Return the bytes that one fit may need. It ignores --jobs, which must change no result."""
    text = os.environ.get("HARNESS_MEMORY_GB")
    try:
        return 1e9 * float(text) if text else (card_bytes(device) or total_bytes()) / 2
    except ValueError:
        raise InputError(f"HARNESS_MEMORY_GB is {text!r}; set it to a number, as in 8") from None


def free_card(device: torch.device) -> None:
    """Give back what a fit took of a card, which other processes share."""
    if device.type == "cuda":
        with suppress(RuntimeError):  # a card that the fit broke would hide the fit's own error
            torch.cuda.empty_cache()


def settled_bytes(device: torch.device = CPU) -> int:
    """This process's size once free memory is given back, where a later peak would hide in it."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        return torch.cuda.memory_allocated(device)
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.malloc_trim(0)
        # That spares the end of a thread's own heap, as on Dask, which only a large free shrinks.
        libc.mallopt(M_TRIM_THRESHOLD, 0)
        bytearray(2**17)
        keep_freed_memory()
    forget_peak()
    return peak_bytes()


def forget_peak() -> None:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def peak_bytes(device: torch.device = CPU) -> int:
    """This process's peak since it was last reset, on a card if the device is one.

    It is 0 where no peak is kept, which for the host's memory is anywhere but on Linux.
    """
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text()):
            return 1024 * int(found[1])
    return 0
