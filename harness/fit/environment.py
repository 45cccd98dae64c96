"""The software and hardware that compute a fit."""

import platform
import re
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import psutil
import torch

from harness.plugins.builtin import ROOT
from harness.results.records import Environment

LIBRARIES = (
    *("heterophily-harness", "torch", "torch-geometric", "optuna"),
    *("numpy", "scipy", "numba", "lightgbm"),
)


@cache
def environment(device: str) -> Environment:
    accelerator = "" if device == "cpu" else f", on {device}"
    if torch.device(device).type == "cuda":
        accelerator += f" ({torch.cuda.get_device_name(device)})"
    return Environment(versions=_versions(), hardware=_hardware() + accelerator)


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in LIBRARIES:
        try:
            found[library] = metadata.version(library)
        except metadata.PackageNotFoundError:  # run from a checkout that was never installed
            found[library] = "not installed"
    return found | ({"commit": commit} if (commit := _commit()) else {})


def _commit() -> str | None:
    if not (ROOT / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=10", "--exclude=*"]
    with suppress(OSError):
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()
    return None


def _hardware() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = named[1]
    memory = psutil.virtual_memory().total / 2**30
    return f"{processor}, {psutil.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}"
