"""The tables' footnotes, for figures: one that is pasted alone must not lose them."""

import textwrap

from matplotlib.figure import Figure

from harness.reports.names import display_names
from harness.reports.tables.labels import ORIGINS, approximation_notes
from harness.results.read import Results

POINTS = 7
CHARACTERS_AN_INCH = 17


def caveats(results: Results) -> list[str]:
    names = display_names(results.manifest)
    affected: dict[str, dict[str, list[str]]] = {}
    for cell in results.complete():
        for note in approximation_notes(cell) + ([ORIGINS[cell.origin]] if cell.origin else []):
            affected.setdefault(note, {}).setdefault(cell.row, []).append(cell.dataset)

    def named(row: str, datasets: list[str]) -> str:
        everywhere = len(datasets) == len(results.manifest.datasets)
        return names[row] + ("" if everywhere else f" on {', '.join(names[x] for x in datasets)}")

    return [
        f"{note} ({'; '.join(named(*pair) for pair in rows.items())})"
        for note, rows in affected.items()
    ]


def add_notes(figure: Figure, notes: list[str]) -> None:
    """Print these notes under the figure, after any that it has already."""
    notes = [figure.get_supxlabel(), *notes]
    width = int(CHARACTERS_AN_INCH * figure.get_figwidth())
    if lines := [line for note in notes for line in textwrap.wrap(note, width)]:
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=POINTS)
        figure.set_figheight(figure.get_figheight() + len(lines) * 1.2 * POINTS / 72)
