"""Every report of a results folder, as a pure function of its records."""

from collections.abc import Iterator

from harness.reports.bibliography import bibliography
from harness.reports.frames import results_csv, settings_json
from harness.reports.latex import appendix_latex, to_latex
from harness.reports.names import for_paper
from harness.reports.page import FIGURES, Picture, html_page
from harness.reports.render import to_csv, to_markdown, to_text
from harness.reports.table import Table
from harness.reports.tables import appendix
from harness.reports.tables.accuracy import accuracy_table
from harness.reports.tables.encodings import encodings_table, gains_table, paired_encodings_table
from harness.reports.tables.importance import importance_table
from harness.reports.tables.luck import luck_table
from harness.reports.tables.paired import paired_table
from harness.reports.tables.published import published_table
from harness.reports.tables.standings import standings_table
from harness.reports.tables.theory import theory_table
from harness.results.read import Results

Files = Iterator[tuple[str, str | bytes]]
# In this order the short tables share a page with the costs.
APPENDIX = ("datasets", "environment", "cost", "settings", "spaces")
OPTIONAL_TABLES = (
    *("encodings", "encodings-paired", "gains", "paired", "luck", "standings", "importance"),
    *("settings", "spaces", "environment", "theory"),
)
OPTIONAL_FILES = {
    "report.html",
    *(f"tables/{name}.{suffix}" for name in OPTIONAL_TABLES for suffix in ("tex", "md", "csv")),
    *(f"figures/{name}.{suffix}" for name in FIGURES for suffix in ("png", "pdf")),
}


def report_files(results: Results, published: bool, with_figures: bool) -> Files:
    """Yield each file's path within the folder, and its content."""
    yield "results.csv", results_csv(results)
    yield "settings.json", settings_json(results)
    yield "tables/references.bib", bibliography(results)
    further = [
        standings_table(results),
        importance_table(results),
        appendix.cost_table(results),
        appendix.settings_table(results),
        appendix.spaces_table(results),
        appendix.datasets_table(results),
        appendix.environment_table(results),
        theory_table(results),
    ]
    tables = _main_tables(results, published) + [t for t in further if t and t.groups]
    papers = [for_paper(table, results.manifest) for table in tables]
    for table, paper in zip(tables, papers, strict=True):
        yield f"tables/{table.name}.tex", to_latex(paper)
        yield f"tables/{table.name}.md", to_markdown(table)
        yield f"tables/{table.name}.csv", to_csv(table)
    in_appendix = [paper for name in APPENDIX for paper in papers if paper.name == name]
    yield "tables/appendix.tex", appendix_latex(in_appendix)
    if with_figures:
        yield from _figures_and_page(results, papers)


def printed_tables(results: Results, published: bool = False) -> str:
    tables = _main_tables(results, published)
    if all(row.encoding for row in results.manifest.rows.values()):  # it would repeat every score
        tables = [table for table in tables if table.name != "accuracy"]
    return "\n".join(map(to_text, tables))


def _main_tables(results: Results, published: bool) -> list[Table]:
    tables = [encodings_table(results), paired_encodings_table(results), gains_table(results)]
    tables += [accuracy_table(results), paired_table(results), luck_table(results)]
    published |= results.manifest.published
    return list(filter(None, [*tables, published_table(results) if published else None]))


def _figures_and_page(results: Results, tables: list[Table]) -> Files:
    # seaborn takes seconds to import, which Ctrl-C should not wait for.
    from harness.reports.figures.attention import attention
    from harness.reports.figures.budgets import budgets
    from harness.reports.figures.canvas import draw
    from harness.reports.figures.gains import gains
    from harness.reports.figures.homophily import homophily
    from harness.reports.figures.overview import cost, learning, scores, tuning, tuning_time
    from harness.reports.figures.ranks import ranks
    from harness.reports.figures.robustness import robustness
    from harness.reports.figures.sensitivity import sensitivity

    pictures = []
    usual = (gains, scores, ranks, homophily, cost, tuning, tuning_time, learning)
    for plot in (*usual, attention, sensitivity, robustness, budgets):
        if files := draw(plot, results):
            yield from ((f"figures/{plot.__name__}.{kind}", file) for kind, file in files.items())
            pictures.append(Picture(plot.__name__, plot.__doc__ or "", files["png"]))
    yield "report.html", html_page(results, tables, pictures)
