"""Which files are the user's own."""

import hashlib
import sysconfig
from contextlib import suppress
from functools import cache
from pathlib import Path

from harness.plugins.builtin import ROOT

OUR_FOLDERS = [ROOT / name for name in ("harness", "heterpos", "baselines", "reports", "studies")]
SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")


def is_local(path: Path) -> bool:
    """Say whether a file is the user's: not Python's, the system's, a package's or ours."""
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not installed and not any(map(path.is_relative_to, _foreign_folders()))


def file_digest(path: Path) -> str:
    """Hash a file. One that cannot be read gives "", so that its absence is a state too."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return ""


@cache
def _foreign_folders() -> list[Path]:
    python = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib")]
    return [path.resolve() for path in (*map(Path, [*python, *SYSTEM_FOLDERS]), *OUR_FOLDERS)]
