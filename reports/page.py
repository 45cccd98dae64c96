"""report.html: every table and figure on one page that needs no other file."""

from base64 import b64encode
from html import escape

from harness.reports.table import Entry, Table

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; margin: 2em auto; max-width: 80em; padding: 0 1em }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
thead, tbody { border-block: 1px solid #888 }
td, th { font-size: 90%; padding: .15em .5em }
.l { text-align: left } .r { text-align: right }
img { max-width: 100% }
"""


def html_page(title: str, tables: list[Table], figures: list[tuple[str, str, bytes]]) -> str:
    """`figures` holds each one's name, caption and PNG. They follow the first table."""
    pictures = [
        f"<h2>{name.capitalize()}</h2><p>{escape(caption)}</p><img alt='{escape(caption)}' "
        f"src='data:image/png;base64,{b64encode(png).decode()}'>"
        for name, caption, png in figures
    ]
    first, *others = map(_table, tables)
    head = f"<meta charset='utf-8'><title>{escape(title)}</title><style>{STYLE}</style>"
    parts = ["<!doctype html><html lang='en'>", head, f"<h1>{escape(title)}</h1>"]
    return "\n".join([*parts, first, *pictures, *others, "</html>\n"])


def _table(table: Table) -> str:
    def row(line: list[Entry], tag: str) -> str:
        cells = zip(table.align, map(_entry, line), strict=True)
        return f"<tr>{''.join(f'<{tag} class={side}>{text}</{tag}>' for side, text in cells)}</tr>"

    bodies = [
        f"<tbody>{''.join(row(line, 'td') for line in group)}</tbody>" for group in table.groups
    ]
    notes = [f"<sup>{mark}</sup> {escape(note)}<br>" for note, mark in table.notes.items()]
    return (
        f"<h2>{table.name.capitalize()}</h2><p>{escape(table.caption)}</p><div><table>"
        f"<thead>{row(table.header, 'th')}</thead>{''.join(bodies)}</table></div>"
        f"<p><small>{''.join(notes)}</small></p>"
    )


def _entry(item: Entry) -> str:
    text = f"<b>{escape(item.text)}</b>" if item.bold else escape(item.text)
    text = f"<u>{text}</u>" if item.underlined else text
    return text + (f"<sup>{','.join(item.marks)}</sup>" if item.marks else "")
