"""In plain words: who leads on each graph, whether that is real, and how own models stand."""

from statistics import fmean

from harness.reports.frames import cell_difference, column_contenders
from harness.reports.names import display_names
from harness.reports.tables.labels import METRICS
from harness.results.read import CellResult, Results

NAMES_SHOWN = 4


def verdicts(results: Results) -> dict[str, list[str]]:
    """Sentences, by the dataset's display name."""
    names = display_names(results.manifest)
    return {names[name]: _verdict(results, name, names) for name in results.manifest.datasets}


def _verdict(results: Results, dataset: str, names: dict[str, str]) -> list[str]:
    column = results.column(dataset)
    cells = sorted((c for c in column if c.complete), key=lambda cell: -fmean(cell.scores))
    if not cells:
        return ["No model has finished."]
    leader, found = cells[0], column_contenders(results, dataset)
    metric = METRICS[results.manifest.datasets[dataset].metric]
    sentences = [f"{names[leader.row]} leads, with {fmean(leader.scores):.1f} {metric}."]
    if found is None:
        sentences.append(
            "There is no verdict: that takes two models, two splits and varying scores."
        )
    elif rivals := [names[cell.row] for cell in cells[1:] if cell.row in found.models]:
        more = f" or {len(rivals) - NAMES_SHOWN} more" * (len(rivals) > NAMES_SHOWN)
        sentences.append(
            f"The lead may be chance: the best could be {' or '.join(rivals[:NAMES_SHOWN])}{more}. "
            f"This graph cannot show a gap under {found.detectable:.1f} points."
        )
    else:
        sentences.append("The lead is real: every other model is ruled out.")
    for cell in column:
        if not results.manifest.rows[cell.row].built_in and cell is not leader:
            sentences.append(f"Your {names[cell.row]} {_standing(results, cell, cells)}.")
    if missing := len(column) - len(cells):
        sentences.append(f"Of {len(column)} models, {missing} had no score.")
    return sentences


def _standing(results: Results, cell: CellResult, ranked: list[CellResult]) -> str:
    if not cell.complete:
        return f"has no score: {cell.state}"
    gap = cell_difference(results, ranked[0], cell)
    place = f"is number {ranked.index(cell) + 1} of {len(ranked)}, {gap.mean:.1f} points behind"
    if not gap.has_verdict:
        return place
    return f"{place}, {'a real gap' if gap.excludes_zero else 'which may be chance'}"
