"""A table as plain text and emphasis, before it is set in LaTeX, Markdown or a terminal."""

from dataclasses import dataclass, field
from string import ascii_lowercase

from harness.study.table import Footnote, TableOptions


@dataclass(frozen=True)
class Entry:
    text: str
    bold: bool = False
    marks: tuple[str, ...] = ()
    underlined: bool = False
    cites: tuple[str, ...] = ()
    latex: str = ""  # the user's own, in place of the text


Line = list[Entry]


@dataclass
class Table:
    """Rules divide the `groups` of lines. `align` has an l, c or r for each column."""

    name: str
    caption: str = ""
    align: str = ""
    header: Line = field(default_factory=list)
    groups: list[list[Line]] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    headings: list[str] = field(default_factory=list)  # of the first groups, in LaTeX and HTML
    heading_column: int | None = None  # in LaTeX and HTML it becomes the groups' headings
    remark: str = ""  # a footnote that belongs to no single entry
    protocol: str = ""  # a paragraph after the caption. LaTeX and HTML have it once, elsewhere
    options: TableOptions = field(default_factory=TableOptions)

    def mark(self, *notes: str, kind: Footnote = "other") -> tuple[str, ...]:
        """Add footnotes and return their marks. Equal notes share a mark."""
        notes = notes if kind in self.options.footnotes else ()
        for note in notes:
            round_, letter = divmod(len(self.notes), len(ascii_lowercase))
            self.notes.setdefault(note, ascii_lowercase[letter] * (round_ + 1))
        return tuple(self.notes[note] for note in notes)


def entries(*texts: str) -> Line:
    return [Entry(text) for text in texts]


def mean_and_std(mean: float, std: float | None, decimals: int = 2) -> str:
    return " ± ".join(f"{value:.{decimals}f}" for value in (mean, std) if value is not None)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
