"""Helpers for reading users' words, and for listing names in a sentence."""

import unicodedata
from collections.abc import Sequence

MISSING_WORDS = (
    *("na", "n/a", "#n/a", "nan", "null", "none", "?", "-"),
    *("unknown", "unlabeled", "unlabelled"),
)
NAMES_SHOWN = 12


def named(what: str, names: Sequence[str]) -> list[str]:
    """A note for the summary of what was read, if there are any names."""
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return [f"{what}: {', '.join(names[:NAMES_SHOWN])}{more}"] if names else []


def listed(names: Sequence[str]) -> str:
    """Join names as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def plainly(text: str) -> str:
    """What is left of a word when one ignores how it was typed."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".0").rstrip(".")


def natural_order(text: str) -> tuple[bool, int, str]:
    """Return a sort key that puts 2 before 10, for numbered nodes and classes."""
    whole = text.isascii() and text.isdigit()
    return (
        not whole,
        len(text.lstrip("0")) if whole else 0,
        text.zfill(30) + text if whole else text,
    )
