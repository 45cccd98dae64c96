"""In plain words: who leads on each graph, whether that is real, and whether the graph helps."""

from collections import Counter
from statistics import fmean

from harness.reports.comparisons import (
    CellPair,
    cell_difference,
    claims,
    column_contenders,
    differences,
    margin_of,
    poolable,
    subject_of,
)
from harness.reports.encodings import Gain, baseline, gains
from harness.reports.names import display_names, encoding_names
from harness.reports.statistics import Contenders, Difference
from harness.reports.tables import labels
from harness.reports.tables.labels import SEARCHED_ONCE, interval, metric_of, subset
from harness.reports.tables.paired import outcomes
from harness.results.read import CellResult, Results
from harness.words import listed

NAMES_SHOWN = 4
EFFECTS = {
    "win": "It helps",
    "loss": "It hurts",
    "equal": "It makes no practical difference",
    "undecided": "Its effect is undecided",
}
GRAPH_HELPS = "the graph helps"
AMONG_MANY = ", though among this many comparisons that can be chance"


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
    if len(best) < 2 or not manifest.datasets[dataset].edges:
        return None
    found = cell_difference(results, best[True], best[False])
    digits = manifest.datasets[dataset].decimals(1)
    metric = manifest.datasets[dataset].metric_title
    # A network may beat trees without any edge, so it needs a network as its control.
    controls = {_is_a_network(cell) for cell in ranked if not manifest.rows[cell.row].reads_edges}
    answer = GRAPH_HELPS if found.low > 0 else "the graph is not shown to help"
    if found.low > 0 and _is_a_network(best[True]) not in controls:
        answer = "the gain may come from the learner, since none of its kind runs without edges"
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


def _is_a_network(cell: CellResult) -> bool:
    return any(fit.parameters for fit in cell.fits)


def main_rival(results: Results, subject: str) -> str | None:
    """Return the declared rival, or else the one over which the subject gains least."""
    manifest = results.manifest
    found = {
        x: each
        for x in manifest.rows
        if x != subject and (each := differences(results, subject, x))
    }

    def mean_gain(rival: str) -> float:
        return fmean(found[rival][x].mean for x in poolable(manifest, found[rival]) or found[rival])

    return manifest.rival if manifest.rival in found else min(found, key=mean_gain, default=None)


def leaders(results: Results) -> str:
    """Say who has the best mean on each graph, and on how many that lead is shown."""
    manifest, names = results.manifest, display_names(results.manifest)
    led, shown = dict[str, list[str]](), 0
    for name in manifest.plain_datasets:
        if cells := [cell for cell in results.column(name) if cell.complete]:
            led.setdefault(max(cells, key=lambda cell: cell.merit).row, []).append(names[name])
            found = column_contenders(results, name)
            shown += len(found.unbeaten) == 1 and not found.why_no_verdict
    if not (graphs := sum(map(len, led.values()))):
        return "No model has finished."
    (first, where), *others = sorted(led.items(), key=lambda pair: -len(pair[1]))
    parts = [f"{names[first]} has the best mean on {listed(where)}"]
    parts += [f"{names[row]} on {listed(where)}" for row, where in others]
    if graphs == 1:
        return f"{parts[0]}, {'and beats every other model' if shown else 'which may be chance'}."
    clear = f"On {shown} of the {graphs} graphs, the leader is shown to beat all other models."
    clear = clear if shown else "No leader is shown to beat all other models."
    return f"{'; '.join(parts)}. {clear}"


def answer(results: Results) -> list[str]:
    """Return at most three lines: the author's question, the reader's, and the graph's worth."""
    own = [f"{x} {' '.join(said[:2])}" for x, said in subject_verdict(results).items()]
    own += [f"{x}: {said[0]}" for x, said in encoding_verdicts(results).items()]
    found = [whether_the_graph_helps(results, name) for name in results.manifest.plain_datasets]
    graphs = [each for each in found if each]
    if len(graphs) > 1:
        helped = sum(GRAPH_HELPS in each for each in graphs)
        graphs = [f"Using the edges is shown to help on {helped} of {len(graphs)} graphs."]
    return [*own[:1], leaders(results), *graphs]


def subject_verdict(results: Results) -> dict[str, list[str]]:
    """Answer whether the subject is better: against its main rival, or else its strongest."""
    manifest, names = results.manifest, display_names(results.manifest)
    if (subject := subject_of(manifest)) is None or (rival := main_rival(results, subject)) is None:
        return {}
    found = claims(results, subject)
    claim, kind = found[rival], "main" if rival == manifest.rival else "strongest"
    sentences = [f"Its {kind} rival is {names[rival]}."]
    if claim.overall:
        where = labels.pooled_over(results, poolable(manifest, claim.by_dataset))
        sentences.append(
            f"It gains {_gain(results, claim.overall, claim.is_clear, None)}, {where}."
        )
    sentences += [
        f"On {names[name]} it gains {_gain(results, each.difference, each.is_clear, name)}."
        for name, each in claim.by_dataset.items()
    ]
    counts = sum((outcomes(results, each) for each in found.values()), Counter[str]())
    sentences.append(
        f"Over all rivals and graphs, it wins {counts['win']}, loses {counts['loss']}, is "
        f"practically equal in {counts['equal']}, and leaves {counts['undecided']} undecided."
    )
    return {f"Is {names[subject]} better?": sentences}


def _gain(results: Results, gain: Difference, is_clear: bool, dataset: str | None) -> str:
    digits = results.manifest.datasets[dataset].decimals(1) if dataset else 1
    if not gain.has_verdict:
        return f"{gain.mean:+z.{digits}f}, with no verdict: {gain.why_no_verdict}"
    words = f"{gain.mean:+z.{digits}f} {interval(gain, digits)}"
    doubt = AMONG_MANY if gain.excludes_zero and not is_clear else ""
    return f"{words}: {labels.outcome(results.manifest, gain, dataset)}{doubt}"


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
    models = " and ".join(names[name] for name in gain.by_backbone)
    size = (
        f"{models} gain{'s' * (len(gain.by_backbone) == 1)} {pooled.mean:+z.{digits}f} with it "
        f"against the encoding {against}, "
        f"{labels.pooled_over(results, gain.graphs)}"
    )
    if pooled.has_verdict:
        margin = margin_of(results.manifest, results.manifest.datasets[gain.graphs[0]])
        effect = EFFECTS[pooled.outcome(margin)]
        effect += AMONG_MANY if pooled.excludes_zero and not gain.is_clear else ""
        sentences = [f"{effect}: {size} (95% interval {interval(pooled, digits)})."]
    else:
        sentences = [f"There is no verdict, since {pooled.why_no_verdict}: {size}."]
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
    best = ranked[: printed.count(printed[0])]
    sentences = [
        f"{' and '.join(names[cell.row] for cell in best)} {'tie' if best[1:] else 'leads'}, "
        f"with {fmean(ranked[0].scores):.{digits}f} ({metric_of(data)}).",
        _lead(found, ranked, len(best), names) + subset(results),
    ]
    # An own encoding is judged within each backbone, by `encoding_verdicts`.
    for cell in column:
        if not results.manifest.rows[cell.row].built_in and cell not in best:
            sentences.append(f"Your {names[cell.row]} {_standing(found, cell, ranked, digits)}.")
    if missing := len(column) - len(ranked):
        sentences.append(f"Of {len(column)} models, {missing} had no score.")
    if len(ranked) > 1 and any(cell.searched_once for cell in ranked):
        sentences.append(SEARCHED_ONCE)
    return [*sentences, *filter(None, [whether_the_graph_helps(results, dataset)])]


def _lead(found: Contenders, ranked: list[CellResult], ahead: int, names: dict[str, str]) -> str:
    if found.why_no_verdict:
        return f"There is no verdict: {found.why_no_verdict}."
    others = [cell.row for cell in ranked[ahead:]]
    if rivals := [names[row] for row in others if row in found.unbeaten]:
        if len(rivals) > NAMES_SHOWN:
            rivals[NAMES_SHOWN:] = [f"{len(rivals) - NAMES_SHOWN} more"]
        return f"The lead may be chance: no model is shown to be better than {' or '.join(rivals)}."
    if set(others) - found.ruled_out:
        return f"Every other model loses a paired comparison{AMONG_MANY}."
    return "Every other model is ruled out." if others else "There is no other model."


def _standing(found: Contenders, cell: CellResult, ranked: list[CellResult], digits: int) -> str:
    if not cell.complete:
        return f"has no score: {cell.state}"
    gap = ranked[0].merit - cell.merit
    place = f"is number {ranked.index(cell) + 1} of {len(ranked)}, {gap:.{digits}f} behind"
    if found.why_no_verdict:
        return place
    if cell.row in found.unbeaten:
        return f"{place}, which may be chance"
    if cell.row in found.ruled_out:
        return f"{place}, and is ruled out"
    return f"{place}, and loses a paired comparison{AMONG_MANY}"
