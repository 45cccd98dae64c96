"""The reference model without each of its components, and what that changes."""

from harness.reports.comparisons import Claim, claims, poolable
from harness.reports.names import display_names
from harness.reports.table import Entry, Table, entries
from harness.reports.tables import labels
from harness.reports.tables.paired import BOLD, gain
from harness.results.read import Results

# amssymb has the better tick, but a paper need not load it.
TICK = Entry("✓", latex=r"\ifdefined\checkmark$\checkmark$\else$\surd$\fi")


def ablation_gains(results: Results) -> dict[str, Claim]:
    """Return the full model's gain over each ablated row."""
    manifest, full = results.manifest, results.manifest.reference
    rows = [name for name, row in manifest.rows.items() if row.without]
    if full is None or not rows:
        return {}
    return claims(results.only([full, *rows], manifest.plain_datasets), full)


def ablations_table(results: Results) -> Table | None:
    manifest, full = results.manifest, results.manifest.reference
    if full is None or not (gains := ablation_gains(results)):
        return None
    components = list(dict.fromkeys(x for row in gains for x in manifest.rows[row].without))
    datasets, graphs = manifest.plain_datasets, poolable(manifest, manifest.datasets)
    table = Table("ablations", align="c" * len(components) + "r" * (len(datasets) + 1), groups=[[]])
    table.caption = (
        f"Ablations of {display_names(manifest)[full]}, each tuned on its own: test "
        f"{labels.metric(manifest)}, mean ± standard deviation. Gain is the full model's lead, "
        f"{labels.pooled_over(results, graphs)}, with its 95% interval. {BOLD}"
    )
    table.header = [*entries(*components, *datasets), Entry("Gain")]
    for row in (full, *gains):
        line = [Entry("") if x in manifest.rows[row].without else TICK for x in components]
        for cell in (results.cells[row, name] for name in datasets):
            if cell.complete:
                score = labels.score(manifest, cell, manifest.study.table.decimals)
                line.append(Entry(score, marks=labels.approximations(table, cell)))
            else:
                line.append(labels.missing(table, cell))
        found = gains[row].summary(graphs) if row in gains else None
        digits = manifest.datasets[graphs[0]].decimals(1)
        table.groups[0].append([*line, gain(table, *found, digits) if found else Entry("")])
    return table
