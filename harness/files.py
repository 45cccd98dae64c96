"""Users' text files, writes that a crash cannot leave half done, and paths that can be shared."""

import os
import re
from pathlib import Path

import psutil
from bs4 import UnicodeDammit

# Windows-1252 is what Excel's plain "CSV" means in western Europe and the Americas.
ENCODINGS = ["utf-8", "windows-1252"]
LEFTOVER = re.compile(r"\..+\.(\d{1,9})\.(?:partial|new)")


def portable(path: Path) -> Path:
    """The path if it stays within the folder that it starts from, and otherwise its last part."""
    path = Path(os.path.normpath(path))
    return Path(path.name) if path.anchor or path.parts[0] in ("..", "~") else path


def write_atomically(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_leftovers(folder: Path) -> None:
    """Delete the half-written files of processes that were killed."""
    for path in folder.rglob(".*"):
        if (found := LEFTOVER.fullmatch(path.name)) and not psutil.pid_exists(int(found[1])):
            path.unlink(missing_ok=True)


def text_of(content: bytes) -> str:
    return UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup or ""
