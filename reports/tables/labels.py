"""The captions, headings and footnotes that the tables share."""

from collections import defaultdict
from collections.abc import Callable
from statistics import mode

from harness.reports.comparisons import further_splits, margin_of
from harness.reports.names import display_names
from harness.reports.statistics import Difference
from harness.reports.table import Entry, Table, counted, mean_and_std
from harness.results.read import CellResult, Results
from harness.results.records import DatasetInfo, Manifest
from harness.study.protocol import NO_LISTS, PER_CLASS, TEMPORAL, Protocol

KEPT = {
    "metric": "epoch with the best validation score",
    "loss": "epoch with the lowest validation loss",
    "last": "last epoch",
}
SPACES = {"laptop": "the default spaces", "full": "the full spaces"}
SELECTION = {
    "shared": "shared selection (one setting for all splits, by mean validation score)",
    "per-split": "per-split selection (each split tuned on its own validation nodes)",
}
INDUCTIVE = "inductive (no validation or test node, nor its edges, is seen in training)"
SEARCHED_ONCE = "Where all splits share one search, this holds only for the settings that it found."
WIDE = "the wider ones for overlapping splits (Nadeau and Bengio 2003)"
UNLESS = ", unless a note says otherwise"
USED_WEIGHTS = "Used the edges' weights."
VARIANTS = {
    "label_share": "With only that share of each split's training labels.",
    "edge_noise": "With that share of its edges moved to random pairs of nodes.",
    "homophily": "A block model in which that share of the edges joins equal classes.",
    "budget": "The same graph, searched with that many trials for each model.",
}
ORIGINS = {
    "copied": "Copied from an earlier run under this protocol, and not run here.",
    "repeated": "Run here with the settings that an earlier run chose, and not tuned again.",
}


def protocol(results: Results) -> str:
    manifest, rule = results.manifest, results.manifest.study
    trials = _by_dataset(manifest, lambda data: counted(data.trials, "trial"))
    untuned = all(data.trials == 1 for data in manifest.datasets.values())
    sentences = [f"Scores are means over {_splits(manifest)}."]
    if any(data.inductive for data in manifest.datasets.values()):
        setting = _by_dataset(manifest, lambda x: INDUCTIVE if x.inductive else "transductive")
        sentences.append(f"The setting is {setting}.")
    if untuned:
        sentences.append(f"There is {trials} for each model, so no tuning.")
    else:
        sentences.append(
            f"Hyperparameters are tuned with {trials} for each model, by {_search(results)}."
        )
        sentences.append(f"We use {SELECTION[rule.selection]}.")
    own_rules = any(row.stopping for row in manifest.rows.values())
    sentences.append(f"Training runs for {stopping(rule)}{UNLESS if own_rules else ''}.")
    if rule.max_parameters:
        sentences.append(f"A model has at most {rule.max_parameters:,} parameters.")
    repeats = usual_repeats(results)
    unless = UNLESS if any(cell.repeats != repeats for cell in results.complete()) else ""
    if repeats > 1:
        sentences.append(f"There are {repeats} independent repeats of the whole procedure{unless}.")
    elif rule.selection == "shared" and not untuned:
        sentences.append(f"There is one repeat{unless}, so the search's luck is not counted.")
    elif unless:
        sentences.append(f"There is one repeat{unless}.")
    return " ".join([*sentences, f"All runs derive from seed {rule.seed}."])


def mean_over(manifest: Manifest) -> str:
    """Say briefly what a cell of scores is. The protocol has each dataset's own budget."""

    def span(counts: set[int], noun: str) -> str:
        return f"{min(counts)} to " * (len(counts) > 1) + counted(max(counts), noun)

    kind = "inductive " * all(data.inductive for data in manifest.datasets.values())
    splits = span({data.splits for data in manifest.datasets.values()}, f"{kind}split")
    trials = {data.trials for data in manifest.datasets.values()}
    tuning = "no tuning" if trials == {1} else f"{span(trials, 'tuning trial')} for each model"
    shared = " and one setting for all splits" * (manifest.study.selection == "shared")
    return f"mean ± sample standard deviation over {splits}, with {tuning}{shared}"


def usual_repeats(results: Results) -> int:
    return mode([cell.repeats for cell in results.complete()] or [results.manifest.study.repeats])


def use_of_test_nodes(manifest: Manifest) -> str:
    if manifest.study.selection == "shared" and any(
        x.trials > 1 for x in manifest.datasets.values()
    ):
        return (
            "Some test nodes were used for selection: one setting was chosen for all splits by "
            "their validation nodes, among which are other splits' test nodes."
        )
    return (
        "No test node was used for selection: each split's settings and epoch were chosen on its "
        "own validation nodes."
    )


def search_marks(table: Table, results: Results, cell: CellResult) -> tuple[str, ...]:
    notes = (
        [] if cell.repeats == usual_repeats(results) else [f"{counted(cell.repeats, 'repeat')}."]
    )
    if lost := sum(trial.out_of_memory for search in cell.searches for trial in search.trials):
        notes.append(f"{counted(lost, 'trial')} ran out of memory.")
    return table.mark(*notes, *(cell.cell.notes if cell.cell else ()), kind="protocol")


def _search(results: Results) -> str:
    rule = results.manifest.study
    if rule.is_retired:
        return rule.search
    has_lists = any(cell.cell and cell.cell.practice_fits for cell in results.complete())
    opening = "settings from practice on generated graphs" if has_lists else "a covering design"
    return (
        f"{opening} and then Optuna's TPE (Akiba et al. 2019), over {SPACES[rule.spaces]}, where "
        "trials may be pruned and the winner may train on"
    )


def subset(results: Results) -> str:
    if not results.omitted_rows:
        return ""
    return f" This is a subset, which leaves out {counted(results.omitted_rows, 'model')}."


def stopping(rule: Protocol) -> str:
    kept = KEPT[rule.keep]
    return f"at most {rule.max_epochs} epochs with patience {rule.patience}, keeping the {kept}"


def _splits(manifest: Manifest) -> str:
    parts = [_by_dataset(manifest, lambda data: counted(data.splits, "split"))]
    where = defaultdict(list)
    for name, data in manifest.datasets.items():
        if data.split_scheme:
            where[data.split_scheme].append(display_names(manifest)[name])
    for scheme, names in where.items():
        only = f" on {', '.join(names)}" if len(names) < len(manifest.datasets) else ""
        parts.append(_generated(scheme) + only)
    return ", ".join(parts)


def _generated(scheme: str) -> str:
    if scheme == TEMPORAL:
        return "temporal (trained on the earliest nodes, and tested on the latest)"
    if per_class := PER_CLASS.fullmatch(scheme):
        return f"generated with {per_class[1]} training nodes of each class"
    return f"generated as a stratified {scheme}"


def row_notes(table: Table, manifest: Manifest, row: str) -> tuple[str, ...]:
    info, where = manifest.rows[row], defaultdict(list)
    for dataset, rule in info.stopping.items():
        if dataset in manifest.datasets:
            where[stopping(rule)].append(display_names(manifest)[dataset])
    usual, *others = sorted(where, key=lambda text: -len(where[text])) or [""]
    rules = [usual, *(f"on {', '.join(where[text])}, {text}" for text in others)]
    notes = []
    if info.settings_from:
        notes.append(f"Settings from {info.settings_from}.")
    if info.own_ranges:
        notes.append(f"Searched over other ranges of {', '.join(info.own_ranges)}.")
    if info.starts_from == [NO_LISTS]:
        notes.append("Its search opened with a covering design, and no list.")
    elif info.starts_from:
        notes.append(f"Its search also tried the winners of {', '.join(info.starts_from)}.")
    if usual:
        notes.append(f"Trained for {'; '.join(rules)}.")
    return table.mark(" ".join(notes), kind="sources") if notes else ()


def edge_weights(table: Table, cell: CellResult) -> tuple[str, ...]:
    used = any(fit.used_edge_weights for fit in cell.fits)
    return table.mark(USED_WEIGHTS) if used else ()


def metric(manifest: Manifest) -> str:
    return _by_dataset(manifest, metric_of)


def metric_of(data: DatasetInfo) -> str:
    positive = f" for the positive class {data.positive_class}" if data.positive_class else ""
    unit = (
        " in percent"
        if data.in_percent
        else ", where lower is better"
        if data.lower_is_better
        else ""
    )
    return data.metric_title + positive + unit


def constant_guess(table: Table, manifest: Manifest) -> list[Entry]:
    """A line's entries under the datasets. It is empty for results that did not record them."""
    scores = [
        (x.constant_score, x.decimals(table.options.decimals)) for x in manifest.datasets.values()
    ]
    texts = ["" if score is None else f"{score:z.{digits}f}" for score, digits in scores]
    return list(map(Entry, texts)) if any(texts) else []


def interval(difference: Difference, digits: int) -> str:
    return f"[{difference.low:+z.{digits}f}, {difference.high:+z.{digits}f}]"


def interval_method(results: Results) -> str:
    """Say which interval these results have."""
    fits = [fit for cell in results.complete() for fit in cell.fits]
    if not any(fit.block_effects for fit in fits):
        return f"The intervals are {WIDE}, since these results keep no blocks of test nodes."
    ours = "The intervals count the sampling error of the test nodes, in blocks, and of the splits"
    lacking = {x.dataset for x in results.complete() if not all(f.block_effects for f in x.fits)}
    names = ", ".join(display_names(results.manifest)[name] for name in sorted(lacking))
    return f"{ours}. On {names} some are {WIDE}, for lack of blocks." if lacking else f"{ours}."


def margin(manifest: Manifest) -> str:
    points = f"{manifest.study.table.margin:g} point{'s' * (manifest.study.table.margin != 1)}"
    in_units = not all(data.in_percent for data in manifest.datasets.values())
    unit = ", or that percent of a constant guess's score" if in_units else ""
    return f"Practically equal means within {points}{unit}."


def outcome(manifest: Manifest, gain: Difference, dataset: str | None = None) -> str:
    """Put a gap into words. Without a dataset it is a pooled one."""
    within = (
        margin_of(manifest, manifest.datasets[dataset]) if dataset else manifest.study.table.margin
    )
    found = gain.outcome(within)
    if found != "undecided" or dataset is None or not gain.has_verdict:
        return {"win": "a win", "loss": "a loss", "equal": "practically equal"}.get(found, found)
    if more := further_splits(manifest, dataset, gain):
        return f"undecided, and about {counted(more, 'more split')} would probably settle it"
    return "undecided, and more splits would probably not settle it"


def metric_names(manifest: Manifest, graphs: list[str]) -> str:
    return " and ".join(dict.fromkeys(manifest.datasets[name].metric_title for name in graphs))


def pooled_over(results: Results, graphs: list[str]) -> str:
    """Say "in accuracy over 5 graphs", or name the graphs if others were left out."""
    manifest, names = results.manifest, display_names(results.manifest)
    others = [x for x, data in manifest.datasets.items() if x not in graphs and not data.variant]
    where = ", ".join(names[x] for x in graphs) if others else counted(len(graphs), "graph")
    return f"in {metric_names(manifest, graphs)} over {where}"


def dataset_heading(table: Table, manifest: Manifest, name: str) -> Entry:
    data, names = manifest.datasets[name], display_names(manifest)
    notes = ["Synthetic: a generated graph, not real data."] if data.synthetic else []
    notes += [f"{names[name]}: {finding}." for finding in data.findings]
    if data.has_edge_weights:
        notes.append(f"{names[name]} has edge weights, which only the marked models used.")
    if data.positive_class:
        notes.append(f"The positive class of {names[name]} is {data.positive_class}.")
    notes += [VARIANTS[data.variant.kind]] if data.variant else []
    twins = [
        names[other]
        for other, each in manifest.datasets.items()
        if each.feature_hash == data.feature_hash and not each.variant
    ]
    if len(twins) > 1 and not data.synthetic and not data.variant:
        notes.append(f"{' and '.join(twins)} have identical node features.")
    return Entry(name, marks=table.mark(*notes, kind="datasets"))


def approximation_notes(cell: CellResult) -> list[str]:
    named = sorted({fit.approximation for fit in cell.fits if fit.approximation})
    return [f"Approximation: {text}." for text in named]


def approximations(table: Table, cell: CellResult) -> tuple[str, ...]:
    return table.mark(*approximation_notes(cell), kind="approximations")


def origin(table: Table, *cells: CellResult) -> tuple[str, ...]:
    """A mark for cells that all came from a snapshot in the same way."""
    origins = {cell.origin for cell in cells}
    alike = len(origins) == 1 and cells[0].origin
    return table.mark(ORIGINS[cells[0].origin], kind="sources") if alike else ()


def score(manifest: Manifest, cell: CellResult, decimals: int = 2) -> str:
    """A complete cell's test score. One fit alone has no deviation."""
    summary = cell.summary()
    return mean_and_std(
        summary["test_mean"],
        summary.get("test_std"),
        manifest.datasets[cell.dataset].decimals(decimals),
    )


def missing(table: Table, cell: CellResult) -> Entry:
    # What follows a semicolon is advice, which the terminal has given and a paper does not need.
    cause = cell.reason.partition("; ")[0] if cell.state == "declined" else cell.reason
    notes = [f"{cell.state.capitalize()}: {cause.rstrip('.')}."] if cause else []
    return Entry(cell.state, marks=table.mark(*notes))


def _by_dataset(manifest: Manifest, describe: Callable[[DatasetInfo], str]) -> str:
    """The usual description, then the exceptions: "12 trials (30 trials on texas)"."""
    groups: dict[str, list[str]] = {}
    for name, data in manifest.datasets.items():
        groups.setdefault(describe(data), []).append(display_names(manifest)[name])
    usual, *others = sorted(groups, key=lambda text: -len(groups[text]))
    exceptions = "; ".join(f"{text} on {', '.join(groups[text])}" for text in others)
    return f"{usual} ({exceptions})" if others else usual
