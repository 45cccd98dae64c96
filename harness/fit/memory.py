"""How much memory a fit may take, and how much it took."""

import os
import re
from contextlib import suppress
from pathlib import Path

import psutil

from harness.errors import InputError


def memory_limit() -> float:
    """Bytes that one fit may need. It ignores --jobs, which must not change any result."""
    text = os.environ.get("HARNESS_MEMORY_GB")
    try:
        return 1e9 * float(text) if text else psutil.virtual_memory().total / 2
    except ValueError:
        raise InputError(f"HARNESS_MEMORY_GB is {text!r}; set it to a number, as in 8") from None


def forget_peak() -> None:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def peak_bytes() -> int:
    """This process's peak since `forget_peak`. Only Linux keeps one; elsewhere, its size now."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text()):
            return 1024 * int(found[1])
    return psutil.Process().memory_info().rss
