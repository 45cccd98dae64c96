"""Chooses a type size, wraps long text and divides wide tables, so that each fits a page."""

import math
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution

from PIL import ImageFont

from harness.reports.table import Entry, Line, Table

# In points: a one-column conference page. A table across two columns has more.
LINE_WIDTH = 397
# One column of a two-column page, less a margin for the error of our estimate.
COLUMN_WIDTH = 220
# A table leaves this much of the line free, since its widths are estimates.
MARGIN = 5
# Longer text in a column wraps.
LONGEST_TEXT = 28
# An appendix's long tables, which are set small even where larger type would fit.
DENSE_TABLES = ("settings", "spaces", "cost", "effort", "environment")


@dataclass(frozen=True)
class Density:
    """Widths in points: of a digit, of one in a subscript, and of half the gap between columns."""

    size: str
    digit: float
    script: float
    gap: float
    spacing: float


TIGHT = Density("scriptsize", 4, 3.3, 1.5, 1.3)
DENSITIES = [
    Density("small", 4.7, 3.7, 4, 1.1),
    Density("scriptsize", 4, 3.3, 3, 1.3),
    TIGHT,
    Density(r"fontsize{6}{7}\selectfont", 3.67, 3.3, 1.5, 1.4),
]


@dataclass(frozen=True)
class PageFit:
    """Each block of columns is a table of its own. `wraps` gives a wrapped column's width."""

    density: Density
    blocks: list[list[int]]
    wraps: dict[int, float]
    is_narrow: bool = False


def lay_out(table: Table) -> PageFit:
    columns = list(range(len(table.align)))
    for density in DENSITIES[:2]:
        widths, long = _widths(table, density)
        if not long and sum(widths) <= COLUMN_WIDTH and table.name not in DENSE_TABLES:
            return PageFit(density, [columns], {}, is_narrow=True)
    for density in DENSITIES[1:] if table.name in DENSE_TABLES else DENSITIES:
        widths, long = _widths(table, density)
        if (spare := LINE_WIDTH - MARGIN + 2 * density.gap - sum(widths)) >= 0:
            wrapped = LONGEST_TEXT * density.digit + max(spare - MARGIN, 0) / max(len(long), 1)
            return PageFit(density, [columns], {k: min(long[k], wrapped) for k in long})
    widths, long = _widths(table, TIGHT)
    # The columns that name a line are repeated in every block.
    naming = columns[: min(2, len(columns) - len(table.align.lstrip("l")), len(columns) - 1)]
    blocks = [naming.copy()]
    for column in columns[len(naming) :]:
        if blocks[-1] != naming and sum(widths[k] for k in [*blocks[-1], column]) > LINE_WIDTH:
            blocks.append(naming.copy())
        blocks[-1].append(column)
    return PageFit(TIGHT, blocks, dict.fromkeys(long, LONGEST_TEXT * TIGHT.digit))


def printed_lines(line: Line, layout: PageFit) -> int:
    """Estimate a line's height, allowing for the room that wrapping leaves unused."""
    widths = (1.1 * _width(line[k], layout.density) / room for k, room in layout.wraps.items())
    return max([1, *map(math.ceil, widths)])


def _widths(table: Table, density: Density) -> tuple[list[float], dict[int, float]]:
    """Return each column's width with its gaps, and the width of the text in those that wrap."""
    lines = [table.header, *(line for group in table.groups for line in group)]
    columns = zip(*lines, strict=True)
    natural = [max(_width(entry, density) for entry in set(column)) for column in columns]
    limit = LONGEST_TEXT * density.digit
    long = {k: width for k, width in enumerate(natural) if table.align[k] == "l" and width > limit}
    return [(limit if k in long else w) + 2 * density.gap for k, w in enumerate(natural)], long


def _width(entry: Entry, density: Density) -> float:
    text, _, deviation = entry.text.partition(" ± ")
    text = re.sub(r"(?<!\w)-(?=\d)", "+", text)  # a minus sign is as wide as a plus
    font = _computer_modern()
    digits = font.getlength(text) / font.getlength("0") * (1.13 if entry.bold else 1)
    scripts = max(len(",".join(entry.marks)), len(deviation) + 0.6 if deviation else 0)
    return (digits + 3.5 * len(entry.cites)) * density.digit + scripts * density.script


@cache
def _computer_modern() -> ImageFont.FreeTypeFont:
    """Load LaTeX's default font, of which matplotlib has a copy."""
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/cmr10.ttf")
    return ImageFont.truetype(str(path), size=200, layout_engine=ImageFont.Layout.BASIC)
