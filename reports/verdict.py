"""In plain words: who leads on each graph, whether that is real, and whether the graph helps."""

from statistics import fmean

from harness.reports.encodings import FEWEST_GRAPHS, CellPair, Gain, baseline, gains
from harness.reports.frames import cell_difference, column_contenders
from harness.reports.names import display_names, encoding_names
from harness.reports.statistics import Contenders
from harness.reports.table import counted
from harness.reports.tables.labels import SEARCHED_ONCE, interval, metric_of, subset
from harness.results.read import CellResult, Results

NAMES_SHOWN = 4


def verdicts(results: Results) -> dict[str, list[str]]:
    """Sentences, by the dataset's display name. Those on who leads rest on the table's tie mark."""
    names = display_names(results.manifest)
    return {names[name]: _verdict(results, name, names) for name in results.manifest.datasets}


def whether_the_graph_helps(results: Results, dataset: str) -> str | None:
    """The best row that reads edges against the best that does not, each chosen on validation."""
    manifest, names = results.manifest, display_names(results.manifest)
    ranked = sorted(
        filter(lambda cell: cell.complete, results.column(dataset)), key=lambda x: x.val_merit
    )
    best = {manifest.rows[cell.row].reads_edges: cell for cell in ranked}
    if len(best) < 2:
        return None
    found = cell_difference(results, best[True], best[False])
    digits = manifest.datasets[dataset].decimals(1)
    metric = manifest.datasets[dataset].metric_title
    answer = "the graph helps" if found.low > 0 else "the graph is not shown to help"
    spread = (
        f"95% interval {interval(found, digits)}"
        if found.has_verdict
        else f"no interval: {found.why_no_verdict}"
    )
    return (
        f"On {names[dataset]}, {answer}: {names[best[True].row]}, the best on validation of the "
        f"models that use edges, gains {found.mean:+z.{digits}f} in {metric} over "
        f"{names[best[False].row]}, the best that does not ({spread})."
    )


def beside_a_constant(results: Results, cell: CellResult) -> str:
    if not cell.complete:
        return ""
    data = results.manifest.datasets[cell.dataset]
    digits, guess = data.decimals(2), data.constant_score
    rival = "" if guess is None else f", where a constant guess scores {guess:z.{digits}f}"
    score = f"{fmean(cell.scores):.{digits}f}"
    return f"{cell.row} scores {score} on the test nodes{rival} ({metric_of(data)})."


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
    pooled, names, digits = gain.pooled, display_names(results.manifest), gain.decimals
    size = (
        f"{pooled.mean:+z.{digits}f} against the encoding {against}, over "
        f"{counted(len(gain.by_backbone), 'backbone')} and {counted(gain.graphs, 'graph')}"
    )
    if pooled.has_verdict:
        effect = (
            ("helps" if pooled.mean > 0 else "hurts") if gain.is_clear else "has no clear effect"
        )
        scope = "overall" if gain.graphs >= FEWEST_GRAPHS else "here"
        sentences = [f"It {effect} {scope}: {size} (95% interval {interval(pooled, digits)})."]
    else:
        sentences = [f"It scores {size}. There is no verdict: {pooled.why_no_verdict}."]
    if len(gain.by_backbone) > 1:
        each = (f"{mean:+z.{digits}f} in {names[name]}" for name, mean in gain.by_backbone.items())
        sentences.append(f"That is {', '.join(each)}.")

    def place(pair: CellPair) -> str:
        backbone = results.manifest.model_and_encoding(pair[0].row)[0]
        return f"{names[backbone]} on {names[pair[0].dataset]}"

    for verb, pairs in (("helps", gain.helps), ("hurts", gain.hurts)):
        sentences += [f"It {verb} {', '.join(map(place, pairs))}."] if pairs else []
    return [*sentences, SEARCHED_ONCE] if gain.searched_once else sentences


def _verdict(results: Results, dataset: str, names: dict[str, str]) -> list[str]:
    column, data = results.column(dataset), results.manifest.datasets[dataset]
    ranked = sorted((cell for cell in column if cell.complete), key=lambda cell: -cell.merit)
    if not ranked:
        return ["No model has finished."]
    found, digits = column_contenders(results, dataset), data.decimals(1)
    # Those that the main table prints in bold.
    printed = [round(x.merit, data.decimals(results.manifest.study.table.decimals)) for x in ranked]
    leaders = ranked[: printed.count(printed[0])]
    sentences = [
        f"{' and '.join(names[cell.row] for cell in leaders)} {'tie' if leaders[1:] else 'leads'}, "
        f"with {fmean(ranked[0].scores):.{digits}f} ({metric_of(data)}).",
        _lead(found, ranked, len(leaders), names, digits) + subset(results),
    ]
    # An own encoding is judged within each backbone, by `encoding_verdicts`.
    for cell in column:
        if not results.manifest.rows[cell.row].built_in and cell not in leaders:
            sentences.append(f"Your {names[cell.row]} {_standing(found, cell, ranked, digits)}.")
    if missing := len(column) - len(ranked):
        sentences.append(f"Of {len(column)} models, {missing} had no score.")
    if len(ranked) > 1 and any(cell.searched_once for cell in ranked):
        sentences.append(SEARCHED_ONCE)
    return [*sentences, *filter(None, [whether_the_graph_helps(results, dataset)])]


def _lead(
    found: Contenders, ranked: list[CellResult], leaders: int, names: dict[str, str], digits: int
) -> str:
    if found.why_no_verdict:
        return f"There is no verdict: {found.why_no_verdict}."
    if rivals := [names[cell.row] for cell in ranked[leaders:] if cell.row in found.models]:
        if len(rivals) > NAMES_SHOWN:
            rivals[NAMES_SHOWN:] = [f"{len(rivals) - NAMES_SHOWN} more"]
        return (
            f"The lead may be chance: the best could be {' or '.join(rivals)}. Among {len(ranked)} "
            f"models, it takes a lead of {found.detectable:.{digits}f} to rule one out."
        )
    return "Every other model is ruled out." if ranked[leaders:] else "There is no other model."


def _standing(found: Contenders, cell: CellResult, ranked: list[CellResult], digits: int) -> str:
    if not cell.complete:
        return f"has no score: {cell.state}"
    gap = ranked[0].merit - cell.merit
    place = f"is number {ranked.index(cell) + 1} of {len(ranked)}, {gap:.{digits}f} behind"
    if found.why_no_verdict:
        return place
    return f"{place}, which {'may be chance' if cell.row in found.models else 'rules it out'}"
