"""Chooses a type size, wraps long text and divides wide tables, so that each fits a page."""

from dataclasses import dataclass
from string import ascii_uppercase

from harness.reports.table import Entry, Table

# In points: a one-column conference page. A table across two columns has more.
LINE_WIDTH = 397
# Longer text in a column wraps.
LONGEST_TEXT = 28
WIDTHS = dict.fromkeys(ascii_uppercase, 1.45) | dict.fromkeys("mwMW%&+", 1.65)
WIDTHS |= dict.fromkeys("ijlrtfI.,:;'|()[]- ", 0.65) | dict.fromkeys("bdhnpu", 1.1)


@dataclass(frozen=True)
class Density:
    """`em` is the width of a digit, and `gap` half of that between two columns."""

    size: str
    em: float
    gap: float
    spacing: float


DENSITIES = [
    Density("small", 4.7, 4, 1.1),
    Density("scriptsize", 4, 3, 1.3),
    Density("scriptsize", 4, 1.5, 1.3),
]


@dataclass(frozen=True)
class Layout:
    """Each block of columns is a table of its own. `wraps` gives a wrapped column's width."""

    density: Density
    blocks: list[list[int]]
    wraps: dict[int, float]


def lay_out(table: Table) -> Layout:
    lines = [table.header, *(line for group in table.groups for line in group)]
    digits = [max(map(_digits, column)) for column in zip(*lines, strict=True)]
    long = [k for k, side in enumerate(table.align) if side == "l" and digits[k] > LONGEST_TEXT]
    for density in DENSITIES:
        wraps = dict.fromkeys(long, LONGEST_TEXT * density.em)
        widths = [
            wraps.get(k, size * density.em) + 2 * density.gap for k, size in enumerate(digits)
        ]
        if (spare := LINE_WIDTH + 2 * density.gap - sum(widths)) >= 0:
            wider = {k: min(digits[k] * density.em, wraps[k] + spare / len(long)) for k in long}
            return Layout(density, [list(range(len(digits)))], wider)
    # The columns that name a line are repeated in every block.
    naming = list(range(min(2, len(table.align) - len(table.align.lstrip("l")), len(digits) - 1)))
    blocks = [naming.copy()]
    for column in range(len(naming), len(digits)):
        if blocks[-1] != naming and sum(widths[k] for k in [*blocks[-1], column]) > LINE_WIDTH:
            blocks.append(naming.copy())
        blocks[-1].append(column)
    return Layout(density, blocks, wraps)


def _digits(entry: Entry) -> float:
    """An estimate of its width, in digits."""
    text, _, deviation = entry.text.partition(" ± ")
    letters = sum(WIDTHS.get(character, 1) for character in text)
    small = max(0.8 * len(",".join(entry.marks)), 0.8 * len(deviation) + 0.5 if deviation else 0)
    return letters * (1.13 if entry.bold else 1) + small + 3.5 * len(entry.cites)
