"""In plain words: who leads on each graph, whether that is real, and how own models stand."""

from statistics import fmean

from harness.reports.encodings import CellPair, Gain, baseline, gains
from harness.reports.frames import column_contenders
from harness.reports.names import display_names, encoding_names
from harness.reports.statistics import Contenders
from harness.reports.table import counted
from harness.reports.tables.labels import metric_of, subset
from harness.reports.tables.search_notes import how_to_confirm, is_unsettled
from harness.results.read import CellResult, Results

NAMES_SHOWN = 4
# The rows that a confirmation repeats, beside the user's own.
NEAREST_RIVALS = 3


def verdicts(results: Results) -> dict[str, list[str]]:
    """Sentences, by the dataset's display name. All of them rest on the main table's tie mark."""
    names = display_names(results.manifest)
    return {names[name]: _verdict(results, name, names) for name in results.manifest.datasets}


def encoding_verdicts(results: Results) -> dict[str, list[str]]:
    """Whether each encoding helps, and where. The user's own come first."""
    manifest, found = results.manifest, gains(results)
    own = {
        row.encoding.name
        for row in manifest.rows.values()
        if row.encoding and not row.encoding.built_in
    }
    names = encoding_names(manifest)
    return {
        f"{'Your encoding' if name in own else 'The encoding'} {names[name]}": _encoding_verdict(
            results, found[name], names[baseline(manifest)]
        )
        for name in sorted(found, key=lambda name: name not in own)
    }


def _encoding_verdict(results: Results, gain: Gain, against: str) -> list[str]:
    pooled = gain.pooled
    size = (
        f"{pooled.mean:+z.1f} points against the encoding {against}, over "
        f"{counted(gain.backbones, 'backbone')} and {counted(gain.graphs, 'graph')}"
    )
    if not pooled.has_verdict:
        return [f"It scores {size}. There is no verdict: {pooled.why_no_verdict}."]
    overall = "It has no clear effect"
    if pooled.excludes_zero:
        overall = "It helps" if pooled.mean > 0 else "It hurts"
    sentences = [
        f"{overall} overall: {size} (95% interval {pooled.low:+z.1f} to {pooled.high:+z.1f})."
    ]
    for verb, pairs in (("helps", gain.helps), ("hurts", gain.hurts)):
        if pairs:
            sentences.append(f"It {verb} {', '.join(_place(results, pair) for pair in pairs)}.")
    if gain.searched_once:
        sentences.append("This holds for the settings found; --repeats 3 would confirm it.")
    return sentences


def _place(results: Results, pair: CellPair) -> str:
    cell, names = pair[0], display_names(results.manifest)
    return f"{names[results.manifest.rows[cell.row].backbone]} on {names[cell.dataset]}"


def _verdict(results: Results, dataset: str, names: dict[str, str]) -> list[str]:
    column = results.column(dataset)
    ranked = sorted((c for c in column if c.complete), key=lambda cell: -fmean(cell.scores))
    if not ranked:
        return ["No model has finished."]
    found = column_contenders(results, dataset)
    leaders = _leaders(results, ranked)
    score = f"{fmean(ranked[0].scores):.1f} {metric_of(results.manifest.datasets[dataset])}"
    verb = "leads" if len(leaders) == 1 else "tie"
    sentences = [
        f"{' and '.join(names[cell.row] for cell in leaders)} {verb}, with {score}.",
        _lead(found, ranked, leaders, names) + subset(results),
    ]
    # An own encoding is judged within each backbone, by `encoding_verdicts`.
    own = [cell for cell in column if not results.manifest.rows[cell.row].built_in]
    for cell in own:
        if cell not in leaders:
            sentences.append(f"Your {names[cell.row]} {_standing(found, cell, ranked)}.")
    if unsettled := [names[cell.row] for cell in ranked if is_unsettled(cell)]:
        sentences.append(f"The search has not settled for {', '.join(unsettled)}.")
    if missing := len(column) - len(ranked):
        sentences.append(f"Of {len(column)} models, {missing} had no score.")
    deciding = [*ranked[:NEAREST_RIVALS], *(cell for cell in own if cell.complete)]
    if len(ranked) > 1 and any(cell.searched_once for cell in deciding):
        sentences.append(how_to_confirm(results, deciding))
    return sentences


def _leaders(results: Results, ranked: list[CellResult]) -> list[CellResult]:
    """Those that the main table prints in bold."""
    printed = [round(fmean(cell.scores), results.manifest.table.decimals) for cell in ranked]
    return ranked[: printed.count(printed[0])]


def _lead(
    found: Contenders, ranked: list[CellResult], leaders: list[CellResult], names: dict[str, str]
) -> str:
    if found.why_no_verdict:
        return f"There is no verdict: {found.why_no_verdict}."
    others = ranked[len(leaders) :]
    if rivals := [names[cell.row] for cell in others if cell.row in found.models]:
        if len(rivals) > NAMES_SHOWN:
            rivals[NAMES_SHOWN:] = [f"{len(rivals) - NAMES_SHOWN} more"]
        return (
            f"The lead may be chance: the best could be {' or '.join(rivals)}. "
            f"This graph cannot show a gap under {found.detectable:.1f} points."
        )
    if not others:
        return "There is no other model."
    if any(cell.searched_once for cell in ranked):
        return "With the settings found, every other model is ruled out."
    return "The lead is real: every other model is ruled out."


def _standing(found: Contenders, cell: CellResult, ranked: list[CellResult]) -> str:
    if not cell.complete:
        return f"has no score: {cell.state}"
    gap = fmean(ranked[0].scores) - fmean(cell.scores)
    place = f"is number {ranked.index(cell) + 1} of {len(ranked)}, {gap:.1f} points behind"
    if found.why_no_verdict:
        return place
    if cell.row in found.models:
        return f"{place}, which may be chance"
    if cell.searched_once or ranked[0].searched_once:
        return f"{place}, which rules it out with the settings found"
    return f"{place}, a real gap"
