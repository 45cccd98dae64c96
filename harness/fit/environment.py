"""The software and hardware that a run used."""

import platform
import re
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import psutil

from harness.plugins.builtin import ROOT

LIBRARIES = ("heterophily-harness", "torch", "torch-geometric", "optuna", "numpy", "scipy", "numba")


@cache
def versions() -> dict[str, str]:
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


@cache
def hardware() -> str:
    """This machine, which on a cluster is not where the fits ran."""
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        if named := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = named[1]
    memory = psutil.virtual_memory().total / 2**30
    return f"{processor}, {psutil.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}"
