"""Writes among a user's files, and changes only those that we wrote and nobody has edited since.

Each folder that we write to gets a list with the hash of every file of ours.
"""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from harness.errors import ResultsError
from harness.files import write_atomically

LIST = ".harness-files.json"
LIST_FORMAT = 1
BACKUP = "before-upgrade"
Hashes = dict[str, list[str]]


def write_owned(
    folder: Path,
    files: Mapping[str, str | bytes],
    obsolete: Collection[str] = (),
    from_older_release: bool = False,
) -> None:
    """Write `files`, and remove those of `obsolete` that are ours. It does all of that or none.

    Older releases kept no list. With `from_older_release`, the files of a folder without a whole
    list are therefore moved to a backup, where they would otherwise be refused.
    """
    contents = {name: x.encode() if isinstance(x, str) else x for name, x in files.items()}
    hashes = {name: _hash(content) for name, content in contents.items()}
    listed = _listed(folder)
    if listed is None and from_older_release:
        unchanged = {name: [hashes[name]] for name in files}
        _back_up(folder, _not_ours(folder, {*files, *obsolete}, unchanged))
    known = listed or {}
    removed = [name for name in obsolete if name in known and name not in files]
    # With both hashes listed, a write that is cut short leaves each file known as ours.
    either = known | {name: [*known.get(name, []), hashes[name]] for name in files}
    _refuse(folder, _not_ours(folder, [*files, *removed], either))
    staged = {name: _beside(folder / name) for name in files}
    try:
        for name, path in staged.items():
            write_atomically(path, contents[name])
        _save(folder, either)
        for name, path in staged.items():
            path.replace(folder / name)
    finally:
        for path in staged.values():
            with suppress(OSError):
                path.unlink()
    for name in removed:
        (folder / name).unlink(missing_ok=True)
    kept = {name: each for name, each in known.items() if name not in removed}
    _save(folder, kept | {name: [hashes[name]] for name in files})


def require_unedited(folder: Path) -> None:
    """Refuse an edited report now, for a command that would otherwise find it only after hours."""
    known = _listed(folder) or {}
    _refuse(folder, _not_ours(folder, known, known))


def _not_ours(folder: Path, names: Iterable[str], known: Hashes) -> list[str]:
    def is_ours(path: Path, hashes: list[str]) -> bool:
        return path.is_file() and not path.is_symlink() and _hash(path.read_bytes()) in hashes

    present = (name for name in sorted(names) if os.path.lexists(folder / name))
    return [name for name in present if not is_ours(folder / name, known.get(name, []))]


def _refuse(folder: Path, names: list[str]) -> None:
    if names:
        raise ResultsError(
            f"this would overwrite or remove {', '.join(names)} in {folder}, which the harness did "
            "not write or someone has edited; move them away, or choose another folder. Nothing "
            "was written"
        )


def _back_up(folder: Path, names: list[str]) -> None:
    candidates = (folder / f"{BACKUP}-{number}" for number in count(1))
    backup = next(path for path in candidates if not path.exists())
    for name in names:
        (backup / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).replace(backup / name)


def _listed(folder: Path) -> Hashes | None:
    """Return None if there is no list, or a damaged one."""
    try:
        stored = json.loads((folder / LIST).read_bytes())
        if stored["format"] <= LIST_FORMAT:
            return {name: list(hashes) for name, hashes in stored["files"].items()}
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError, AttributeError):
        return None
    raise ResultsError(f"{folder / LIST} has a later format; upgrade the harness")


def _save(folder: Path, files: Hashes) -> None:
    content = json.dumps({"format": LIST_FORMAT, "files": files}, indent=0, sort_keys=True)
    write_atomically(folder / LIST, content + "\n")


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.new")


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
