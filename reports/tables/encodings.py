"""Backbones against encodings: scores, paired differences, and each encoding's pooled gain."""

from dataclasses import replace

from harness.reports.encodings import baseline, gains, grid
from harness.reports.frames import column_contenders
from harness.reports.table import Entry, Line, Table, entries
from harness.reports.tables import labels
from harness.reports.tables.accuracy import score_column
from harness.reports.tables.paired import FOR_THE_SETTINGS_FOUND, difference
from harness.results.read import Results


def encodings_table(results: Results) -> Table | None:
    manifest = results.manifest
    if not (backbones := grid(manifest)):
        return None
    table = _by_backbone("encodings", results)
    table.caption = (
        f"Test {labels.metric(manifest)} in percent: mean ± sample standard deviation. Each "
        "backbone is judged alone: its best encoding is in bold, and ties are within it. "
        + labels.protocol(results)
    )
    for backbone, rows in backbones.items():
        part = replace(results.only(list(rows.values()), list(manifest.datasets)), omitted_rows=0)
        columns = [
            score_column(table, part, name, {}, column_contenders(part, name), "for its backbone")
            for name in manifest.datasets
        ]
        scores = [[replace(entry, underlined=False) for entry in column] for column in columns]
        lines = zip(rows, *scores, strict=True)
        table.groups.append([[*entries(backbone, encoding), *line] for encoding, *line in lines])
    return table


def paired_encodings_table(results: Results) -> Table | None:
    manifest = results.manifest
    if not (backbones := grid(manifest)):
        return None
    table, against = _by_backbone("encodings-paired", results), baseline(manifest)
    table.caption = (
        f"Test {labels.metric(manifest)} minus that of the same backbone with the encoding "
        f"{against}, in points, paired by split, with a 95% interval corrected for overlapping "
        "splits (Nadeau and Bengio 2003). Intervals that exclude 0 are in bold, with no adjustment "
        f"for their number. {labels.protocol(results)}"
    )
    for backbone, rows in backbones.items():
        lines: list[Line] = []
        for encoding, row in rows.items():
            if against in rows and encoding != against:
                found = [
                    difference(table, results, row, rows[against], d) for d in manifest.datasets
                ]
                lines.append([*entries(backbone, encoding), *found])
        table.groups += [lines] if lines else []
    return table if table.groups else None


def gains_table(results: Results) -> Table | None:
    if not (found := gains(results)):
        return None
    table = Table("gains", align="lrrrrrr", groups=[[]])
    table.caption = (
        f"Each encoding's mean gain over the encoding {baseline(results.manifest)}, in points. "
        "Backbones are averaged within a graph, and graphs weigh alike. The 95% interval counts "
        "the splits and the repeats, or the spread between three or more graphs if that is wider. "
        "Helps and Hurts count the cells whose own interval excludes 0. Encodings that ran on "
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
            interval = Entry(f"[{pooled.low:+z.1f}, {pooled.high:+z.1f}]")
        if pooled.excludes_zero and gain.searched_once:
            marks = table.mark(FOR_THE_SETTINGS_FOUND)
        mean = Entry(f"{pooled.mean:+z.1f}", pooled.excludes_zero, marks)
        counts = entries(*map(str, (gain.backbones, gain.graphs, len(gain.helps), len(gain.hurts))))
        table.groups[0].append([Entry(encoding), mean, interval, *counts])
    return table


def _by_backbone(name: str, results: Results) -> Table:
    manifest = results.manifest
    options = manifest.table.model_copy(update={"caption": "", "caption_latex": ""})
    table = Table(name, align="ll" + "r" * len(manifest.datasets), options=options)
    table.header = entries("Backbone", "Encoding")
    table.header += [labels.dataset_heading(table, manifest, name) for name in manifest.datasets]
    return table
