"""The models across graphs: each one's mean gap to the best."""

from harness.reports.comparisons import column_contenders, standings
from harness.reports.table import Table, entries
from harness.reports.tables import labels
from harness.results.read import Results


def standings_table(results: Results) -> Table | None:
    if (found := standings(results)) is None:
        return None
    table = Table("standings", align="lrrr", groups=[[]])
    table.caption = (
        f"Each model's mean gap to the best on each graph, "
        f"{labels.pooled_over(results, found.graphs)}. "
        "The best is chosen by its test score, so gaps are a little too large. Unbeaten counts "
        f"the graphs where no rival is shown to be better. {labels.interval_method(results)}"
    )
    table.header = entries("Model", "Gap", "95% interval", "Unbeaten")
    columns = [column_contenders(results, name) for name in found.graphs]
    for row, gap in found.gaps.items():
        spread = f"[{max(gap.low, 0):.1f}, {gap.high:.1f}]" if gap.has_verdict else ""
        unbeaten = sum(row in column.unbeaten for column in columns)
        table.groups[0].append(entries(row, f"{gap.mean:.1f}", spread, str(unbeaten)))
    return table
