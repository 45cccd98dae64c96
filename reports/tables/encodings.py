"""Backbones against encodings: scores, paired differences, and each encoding's pooled gain."""

from dataclasses import replace

from harness.reports.comparisons import poolable
from harness.reports.encodings import baseline, gains, grid, leads
from harness.reports.names import encoding_names
from harness.reports.table import Entry, Line, Table, entries
from harness.reports.tables import labels
from harness.reports.tables.paired import BOLD, LOST_STAR, lead
from harness.reports.tables.scores import score_lines
from harness.results.read import Results


def encodings_table(results: Results) -> Table | None:
    manifest = results.manifest
    if not (backbones := grid(manifest)):
        return None
    table = _by_backbone("encodings", results)
    table.caption = (
        f"Test {labels.metric(manifest)}: {labels.mean_over(manifest)}. Each backbone is judged "
        f"alone, with its best encoding in bold.{labels.subset(results)}"
    )
    table.protocol = labels.protocol(results)
    datasets = list(manifest.datasets)
    parts = [results.only(list(rows.values()), datasets) for rows in backbones.values()]
    for backbone, lines in zip(
        backbones, score_lines(table, parts, "with its backbone"), strict=True
    ):
        table.groups.append([])
        for encoding, row in backbones[backbone].items():
            scores = [replace(entry, underlined=False) for entry in lines[row].scores]
            names = [Entry(backbone), Entry(encoding, marks=lines[row].marks)]
            table.groups[-1].append([*names, *scores])
    if guesses := labels.constant_guess(table, manifest):
        table.groups.append([[*entries("Constant guess", ""), *guesses]])
    return table


def paired_encodings_table(results: Results) -> Table | None:
    manifest = results.manifest
    if not (backbones := grid(manifest)):
        return None
    table, against = _by_backbone("encodings-paired", results), baseline(manifest)
    table.caption = (
        f"The lead in test {labels.metric(manifest)} over the same backbone with the encoding "
        f"{encoding_names(manifest)[against]}, with its 95% interval. {BOLD} "
        f"{labels.interval_method(results)}{labels.subset(results)}"
    )
    found = leads(results)
    for backbone, rows in backbones.items():
        lines: list[Line] = []
        for encoding, row in rows.items():
            if against in rows and encoding != against:
                cells = (results.cells[row, name] for name in manifest.datasets)
                lines.append(
                    [
                        *entries(backbone, encoding),
                        *(lead(table, results, x, found.get((row, x.dataset))) for x in cells),
                    ]
                )
        table.groups += [lines] if lines else []
    return table if table.groups else None


def gains_table(results: Results) -> Table | None:
    if not (found := gains(results)):
        return None
    against = encoding_names(results.manifest)[baseline(results.manifest)]
    table = Table("gains", align="lrrrrrr", groups=[[]])
    table.caption = (
        f"Each encoding's mean gain over the encoding {against}, "
        f"{labels.pooled_over(results, poolable(results.manifest, results.manifest.datasets))}. "
        f"Backbones are averaged within a graph. {labels.interval_method(results)} "
        "With three graphs or more, their own spread counts if it is wider. "
        "A gain is in bold if it holds among all of them (Holm 1979), and Helps and Hurts "
        "count the single cells that do. Encodings that ran on "
        "other backbones or graphs do not compare with each other."
    )
    table.header = entries(
        "Encoding", "Gain", "95% interval", "Backbones", "Graphs", "Helps", "Hurts"
    )
    for encoding, gain in found.items():
        pooled, marks = gain.pooled, tuple[str, ...]()
        if not pooled.has_verdict:
            interval = Entry("none", marks=table.mark(f"No verdict: {pooled.why_no_verdict}."))
        else:
            interval = Entry(labels.interval(pooled, gain.decimals))
        if gain.is_clear and gain.searched_once:
            marks = table.mark(labels.SEARCHED_ONCE)
        marks += table.mark(LOST_STAR) if pooled.excludes_zero and not gain.is_clear else ()
        mean = Entry(f"{pooled.mean:+z.{gain.decimals}f}", gain.is_clear, marks)
        counts = entries(
            *map(str, (len(gain.by_backbone), len(gain.graphs), len(gain.helps), len(gain.hurts)))
        )
        table.groups[0].append([Entry(encoding), mean, interval, *counts])
    return table


def _by_backbone(name: str, results: Results) -> Table:
    manifest = results.manifest
    options = manifest.study.table.model_copy(update={"caption": "", "caption_latex": ""})
    table = Table(name, align="ll" + "r" * len(manifest.datasets), options=options)
    table.header = entries("Backbone", "Encoding")
    table.header += [labels.dataset_heading(table, manifest, name) for name in manifest.datasets]
    return table
