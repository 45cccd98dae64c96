"""Writes the results page and the README's results from the snapshots in docs/results."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from harness.reports.encodings import gains, grid
from harness.reports.figures import canvas
from harness.reports.figures.gains import gains as gains_figure
from harness.reports.names import display_names
from harness.reports.render import to_markdown
from harness.reports.table import Table, entries
from harness.reports.tables.accuracy import accuracy_table
from harness.reports.tables.encodings import encodings_table
from harness.reports.tables.labels import interval
from harness.reports.tables.paired import paired_table
from harness.reports.tables.published import published_table
from harness.reports.tables.standings import standings_table
from harness.reports.verdict import encoding_verdicts, leaders
from harness.results.read import Results
from harness.results.snapshot import OURS, open_results

README = Path(__file__).parents[1] / "README.md"
START, END = "<!-- `python -m benchmarks.publish` writes from here -->\n", "<!-- to here -->\n"
OPENING = """# Results

`python -m benchmarks.publish` writes this page from [our snapshots](../snapshots.md).
`report NAME` prints a snapshot's other tables, and with `--published` other papers' figures.
All were tuned by the search of version 0.4, and have its wider intervals.
"""


def heterpos_against(results: Results, backbone: str, rival: str) -> Results:
    rows = grid(results.manifest)[backbone]
    part = results.only([rows["heterpos"], rows[rival]], list(results.manifest.datasets))
    study = part.manifest.study
    study = study.updated({"table": study.table.updated({"against": rival})})
    return replace(part, manifest=part.manifest.model_copy(update={"study": study}))


def heterpos_table(results: Results) -> Table:
    """The comparisons that docs/heterpos.md fixed before the run."""
    caption = "HeterPos's gain in test score over each other encoding, pooled over the graphs."
    table = Table("heterpos", caption, "llrrr", groups=[[]])
    table.header = entries("Backbone", "Against", "Gain", "95% interval", "Graphs")
    for backbone, rows in grid(results.manifest).items():
        for rival in [name for name in rows if name != "heterpos"] if "heterpos" in rows else ():
            gain = gains(heterpos_against(results, backbone, rival))["heterpos"]
            figures = f"{gain.pooled.mean:+z.1f}", interval(gain.pooled, 1), str(len(gain.graphs))
            table.groups[0].append(entries(backbone, rival, *figures))
    return table


TABLES: dict[str, list[Callable[[Results], Table | None]]] = {
    "encodings": [heterpos_table, encodings_table],
    "heterophily": [accuracy_table],
    "transformers": [accuracy_table, standings_table],
    "regression": [accuracy_table],
    "authors": [published_table],
    "ablation-control": [paired_table],
}


def results_page() -> str:
    parts = [OPENING]
    for name in (name for name in TABLES if (OURS / name).is_dir()):
        results = open_results(OURS / name)
        parts.append(f"## {name}\n\n[How it was made]({name}/provenance.md).\n")
        if accuracy_table in TABLES[name]:
            parts.append(f"{leaders(results)}\n")
        tables = filter(None, (make(results) for make in TABLES[name]))
        parts += [to_markdown(replace(table, protocol="")) for table in tables]
    return "\n".join(parts)


def readme_results() -> str:
    encodings, models = (open_results(OURS / name) for name in ("encodings", "heterophily"))
    (verdict,) = encoding_verdicts(heterpos_against(encodings, "mpformer", "none")).values()
    datasets, names = list(models.manifest.datasets), display_names(models.manifest)
    caption = "Mean test accuracy over ten splits, on the graphs of the MPformer paper."
    table = Table("means", caption, "l" + "r" * len(datasets), entries("", *datasets), [[]])
    for row in models.manifest.rows:
        cells = (models.cells[row, name] for name in datasets)
        means = (f"{fmean(cell.scores):.1f}" if cell.complete else "" for cell in cells)
        table.groups[0].append(entries(names[row], *means))
    return f"**Does HeterPos help MPformer?** {' '.join(verdict)}\n\n{to_markdown(table)}"


def with_results(readme: str) -> str:
    return readme.partition(START)[0] + START + readme_results() + END + readme.partition(END)[2]


if __name__ == "__main__":
    (OURS / "README.md").write_text(results_page())
    README.write_text(with_results(README.read_text()))
    picture = canvas.draw(gains_figure, open_results(OURS / "encodings"))["png"]
    (OURS / "encodings" / "gains.png").write_bytes(picture)
