"""Sets a table in Markdown, CSV or plain text."""

import csv
import io
import textwrap
from collections.abc import Callable

from harness import escape
from harness.reports.table import Entry, Table

TERMINAL_WIDTH = 100


def to_markdown(table: Table) -> str:
    def entry(item: Entry) -> str:
        text = escape.markdown(item.text)
        text = f"**{text}**" if item.bold else text
        text = f"<ins>{text}</ins>" if item.underlined else text
        return text + (f"<sup>{','.join(item.marks)}</sup>" if item.marks else "")

    header, *body = _lines(table, entry)
    rule = [{"l": ":--", "c": ":-:", "r": "--:"}[side] for side in table.align]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in [header, rule, *body])
    notes = [f"<sup>{mark}</sup> {escape.markdown(note)}" for note, mark in table.notes.items()]
    parts = [escape.markdown(table.caption), grid, *notes]
    parts += map(escape.markdown, (table.remark, table.protocol))
    return "\n\n".join(filter(None, parts)) + "\n"


def to_csv(table: Table) -> str:
    """The footnotes follow the cells, so that no figure loses its caveat."""
    notes = [[f"({mark}) {note}"] for note, mark in table.notes.items()]
    text = io.StringIO()
    lines = _lines(table, lambda item: escape.spreadsheet(item.text + _bracketed_marks(item)))
    csv.writer(text, lineterminator="\n").writerows(lines + notes)
    return text.getvalue()


def to_text(table: Table) -> str:
    def entry(item: Entry) -> str:
        return ("*" if item.bold else "") + escape.one_line(item.text) + _bracketed_marks(item)

    lines = _lines(table, entry)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    grid = [
        "  ".join(
            text.ljust(width) if side == "l" else text.rjust(width)
            for text, width, side in zip(line, widths, table.align, strict=True)
        ).rstrip()
        for line in lines
    ]
    caption = table.caption.replace("in bold", "starred").replace(", second underlined", "")
    caption = textwrap.fill(caption, TERMINAL_WIDTH)
    notes = [f"({mark}) {escape.one_line(note)}" for note, mark in table.notes.items()]
    notes += [textwrap.fill(x, TERMINAL_WIDTH) for x in (table.remark, table.protocol) if x]
    return "\n".join([caption, "", *grid, *([""] if notes else []), *notes]) + "\n"


def _lines(table: Table, entry: Callable[[Entry], str]) -> list[list[str]]:
    body = [line for group in table.groups for line in group]
    return [list(map(entry, line)) for line in [table.header, *body]]


def _bracketed_marks(item: Entry) -> str:
    return f" ({','.join(item.marks)})" if item.marks else ""
