"""The practice results that come with the built-in models and encodings."""

from functools import cache
from pathlib import Path

from harness.model.base import BaseMethod
from harness.model.plug_in import PlugIn
from harness.model.space import Space
from harness.plugins.find import builtin_name
from harness.plugins.spaces import search_space
from harness.results.practice import Practice, PracticeFiles
from harness.results.records import digest
from harness.studies import FOLDER
from harness.study.protocol import SEARCH

SHIPPED = FOLDER / "practice"


def practice_space(plug_in: type[PlugIn], directed: bool = True) -> Space:
    """Return the space without the backbone's own encoding, so that its list favours none."""
    pinned = plug_in.without_encoding if issubclass(plug_in, BaseMethod) else {}
    return search_space(plug_in, pinned, directed)


def shipped_path(plug_in: type[PlugIn]) -> Path:
    prefix = "" if issubclass(plug_in, BaseMethod) else "encoding-"
    return SHIPPED / f"{prefix}{builtin_name(plug_in)}.json"


def shipped_practice(plug_in: type[PlugIn]) -> Practice | None:
    """Return None for a user's own, and for a built-in one whose ranges have changed since."""
    practice = _read(shipped_path(plug_in)) if builtin_name(plug_in) else None
    made_for = SEARCH, digest(repr(practice_space(plug_in)))
    return practice if practice and (practice.search, practice.ranges) == made_for else None


@cache
def _read(path: Path) -> Practice | None:
    return PracticeFiles((path,)).read()
