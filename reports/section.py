"""section.tex: a paper's experimental section, whose sentences follow from its own tables."""

from collections.abc import Iterator

from harness.reports.comparisons import (
    claims,
    column_contenders,
    margin_of,
    poolable,
    subject_of,
)
from harness.reports.latex import BRACKETED_CITES, figure_latex, label_of, prose, to_latex
from harness.reports.names import display_names, for_paper
from harness.reports.statistics import Difference
from harness.reports.sweeps import sweeps
from harness.reports.table import Table, counted
from harness.reports.tables import labels
from harness.reports.tables.ablations import ablation_gains
from harness.reports.tables.accuracy import accuracy_table
from harness.reports.tables.paired import claims_table
from harness.reports.verdict import AMONG_MANY, encoding_verdicts, leaders, main_rival
from harness.results.read import Results
from harness.words import listed

OPENING = r"""% Needs \usepackage{booktabs,graphicx}, and LaTeX of 2020 or later.
\edef\harnessfolder{\ifx\CurrentFilePath\empty\else\CurrentFilePath/\fi}
\section{Experiments}\suppressfloats[t]
"""
# By the outcome of a gain: how the subject compares with a rival, and what a component does.
COMPARISONS = {
    "win": "better than",
    "loss": "worse than",
    "equal": "practically equal to",
    "undecided": "not shown to differ from",
}
REMOVALS = {
    "win": "lowers the score",
    "loss": "raises the score",
    "equal": "makes no practical difference",
    "undecided": "has no effect that we can show",
}


def protocol_latex(results: Results) -> str:
    manifest = results.manifest
    sentences = labels.protocol(results), labels.use_of_test_nodes(manifest)
    text = " ".join([*sentences, labels.interval_method(results)])
    return _paragraph("Protocol", [prose(text, manifest.study.table)])


def _paragraph(title: str, sentences: list[str]) -> str:
    return rf"\paragraph{{{title}.}} {{{BRACKETED_CITES} {' '.join(sentences)}}}" + "\n"


def section_latex(
    results: Results,
    tables: dict[str, Table],
    figures: dict[str, str],
    paper: str,
) -> str:
    """Write the section. `figures` has their captions, and `paper` goes into the labels."""
    main = results.main()
    main = main.only(list(main.manifest.rows), main.manifest.plain_datasets, is_a_subset=False)
    # Columns with fewer labels and the like have their figure, and stay out of these two.
    tables = tables | {
        table.name: for_paper(table, main.manifest)
        for table in (accuracy_table(main), claims_table(main))
        if table
    }
    parts = [OPENING, protocol_latex(main)]

    def paragraph(title: str, shown: dict[str, str], findings: Iterator[str] | None = None) -> None:
        """Add a paragraph on those of `shown` that this run has, each with what it gives."""
        sentences, floats = [], []
        for name, content in shown.items():
            if name in tables:
                sentences.append(rf"Table~\ref{{{label_of(name, paper)}}} gives {content}.")
                floats.append(to_latex(tables[name], paper))
            elif name in figures:
                sentences.append(rf"Figure~\ref{{{label_of(name, paper, 'fig')}}} shows {content}.")
                floats.append(figure_latex(name, figures[name], paper))
        if floats:
            sentences += [prose(each, main.manifest.study.table) for each in findings or ()]
            parts.extend([_paragraph(title, sentences), *floats])

    scores = {"accuracy": "the test scores", "claims": "the paired gains"}
    paragraph("Results", scores, _findings(main))
    encodings = {"encodings": "the scores with each encoding", "gains": "each one's pooled gain"}
    said = (f"{name}: {' '.join(each)}" for name, each in encoding_verdicts(main).items())
    paragraph("Encodings", encodings, said)
    paragraph("Ablations", {"ablations": "the score without each component"}, _ablations(results))
    swept = {"sensitivity": "how the score depends on single hyperparameters"}
    paragraph("Sensitivity", swept, _sensitivities(results))
    changed = {"robustness": "the scores on altered graphs", "budgets": "those with other budgets"}
    paragraph("Robustness", changed, _robustness(results.main()))
    paragraph("Cost", {"speed": "each model's size and speed"})
    details = {
        "datasets": "the datasets",
        "environment": "the hardware and software",
        "cost": "the cost on each graph",
        "effort": "the tuning effort",
        "settings": "the chosen hyperparameters",
        "spaces": "the search spaces",
    }
    paragraph("Details", details)
    return "\n".join(parts)


def _findings(results: Results) -> Iterator[str]:
    manifest, names = results.manifest, display_names(results.manifest)
    yield leaders(results)
    subject = subject_of(manifest)
    if subject is None or (rival := main_rival(results, subject)) is None:
        return
    claim, graphs = claims(results, subject)[rival], poolable(manifest, manifest.datasets)
    if summary := claim.summary(graphs):
        kind = "its declared rival" if rival == manifest.rival else "its strongest rival"
        outcome, figures = _judged(results, *summary, graphs)
        yield f"{names[subject]} is {COMPARISONS[outcome]} {kind}, {names[rival]}: {figures}."
    for sign, verb in ((1, "wins"), (-1, "loses")):
        clear = [x for x, each in claim.by_dataset.items() if each.is_clear]
        where = [names[x] for x in clear if sign * claim.by_dataset[x].difference.mean > 0]
        if where and len(claim.by_dataset) > 1:
            yield f"Graph by graph, it {verb} on {listed(where)}."


def _ablations(results: Results) -> Iterator[str]:
    graphs = poolable(results.manifest, results.manifest.datasets)
    for row, claim in ablation_gains(results).items():
        if summary := claim.summary(graphs):
            outcome, figures = _judged(results, *summary, graphs, "the full model's")
            removed = listed(results.manifest.rows[row].without)
            yield f"Removing {removed} {REMOVALS[outcome]}: {figures}."


def _sensitivities(results: Results) -> Iterator[str]:
    names = display_names(results.manifest)
    for (setting, dataset), points in sweeps(results).items():
        means, digits = (
            points.groupby("value").test.mean(),
            results.manifest.datasets[dataset].decimals(1),
        )
        low, high = (f"{mean:.{digits}f}" for mean in (means.min(), means.max()))
        yield f"On {names[dataset]}, varying {setting} moves the mean between {low} and {high}."


def _robustness(results: Results) -> Iterator[str]:
    manifest, subject = results.manifest, subject_of(results.manifest)
    columns = [
        column_contenders(results, x) for x, data in manifest.datasets.items() if data.variant
    ]
    if subject and not any(each.why_no_verdict for each in columns):
        held = sum(subject in each.unbeaten for each in columns)
        name = display_names(manifest)[subject]
        yield f"In {held} of these {len(columns)} conditions, no rival is shown to beat {name}."


def _judged(
    results: Results, gain: Difference, is_clear: bool, graphs: list[str], whose: str = "its"
) -> tuple[str, str]:
    """Return a gain's outcome, and its figures in words."""
    manifest, data = results.manifest, results.manifest.datasets[graphs[0]]
    digits = data.decimals(1)
    spread = f"95% interval {labels.interval(gain, digits)}" if gain.has_verdict else "no interval"
    figures = f"{whose} gain is {gain.mean:+z.{digits}f} ({spread})"
    figures += f" over {counted(len(graphs), 'graph')}" if len(graphs) > 1 else ""
    doubt = AMONG_MANY if gain.excludes_zero and not is_clear else ""
    return gain.outcome(margin_of(manifest, data)), figures + doubt
