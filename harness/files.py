"""Users' text files, writes that a crash cannot leave half done, and paths that can be shared."""

import math
import os
from pathlib import Path

from charset_normalizer import from_bytes

from harness.errors import InputError

# Windows-1252 is what Excel's plain "CSV" means in western Europe and the Americas.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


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


def text_of(content: bytes, path: Path) -> str:
    readings = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    # By our order, since the library's own would take UTF-8 with few letters for Windows-1252.
    decoded = min(readings, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{path} is not text in a known encoding; save it as UTF-8")
    return text
