"""Two models, dataset by dataset and pooled, with a verdict in words."""

import pandas as pd

from harness.reports.comparisons import differences, pooled_over
from harness.reports.statistics import Difference
from harness.reports.table import Entry, Line, Table, entries
from harness.reports.tables import labels
from harness.results.read import Results

ALL = "all"


def comparison_frame(results: Results, first: str, second: str) -> pd.DataFrame:
    """Return each dataset's gain and the pooled one. Without a verdict, the rest is NaN."""
    found = differences(results, first, second)
    rows = list(found.items())
    if overall := pooled_over(results.manifest, found):
        rows.append((ALL, overall))
    figures = [
        (name, x.mean, *((x.low, x.high, x.p) if x.has_verdict else [None] * 3)) for name, x in rows
    ]
    frame = pd.DataFrame(figures, columns=["dataset", "gain", "low", "high", "p"])
    return frame.astype(dict.fromkeys(frame.columns[1:], float))


def comparison_table(results: Results, first: str, second: str) -> Table:
    manifest, found = results.manifest, differences(results, first, second)
    table = Table("comparison", align="lrrrl", groups=[[]])
    table.caption = (
        f"The gain of {first} over {second} in test {labels.metric(manifest)}. "
        f"{labels.interval_method(results)} {labels.margin(manifest)}"
    )
    table.protocol = labels.protocol(results)
    table.header = entries("Dataset", "Gain", "95% interval", "p", "Verdict")
    for name in manifest.datasets:
        cells = results.cells[first, name], results.cells[second, name]
        if missing := next((cell for cell in cells if not cell.complete), None):
            line = entries("", "", "", f"no verdict: {missing.row} is {missing.state}")
        else:
            line = _line(results, first, second, found[name], name)
            if found[name].excludes_zero and any(cell.searched_once for cell in cells):
                note = f"{labels.SEARCHED_ONCE} Run with --repeats 3 to confirm it."
                line[-1] = Entry(f"{line[-1].text} with the settings found", marks=table.mark(note))
        table.groups[0].append([labels.dataset_heading(table, manifest, name), *line])
    if overall := pooled_over(manifest, found):
        table.groups.append([[Entry(ALL), *_line(results, first, second, overall, None)]])
    return table


def _line(results: Results, first: str, second: str, gain: Difference, dataset: str | None) -> Line:
    digits = results.manifest.datasets[dataset].decimals(2) if dataset else 2
    mean = f"{gain.mean:+z.{digits}f}"
    if not gain.has_verdict:
        return entries(mean, "", "", f"no verdict: {gain.why_no_verdict}")
    if gain.excludes_zero:
        verdict = f"{first if gain.mean > 0 else second} is better"
    else:
        verdict = labels.outcome(results.manifest, gain, dataset)
    return entries(mean, labels.interval(gain, digits), f"{gain.p:.2g}", verdict)
