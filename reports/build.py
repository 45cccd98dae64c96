"""Every report of a results folder, as a pure function of its records."""

from harness.escape import one_line
from harness.reports.bibliography import bibliography
from harness.reports.frames import results_csv, settings_json
from harness.reports.latex import appendix_latex, to_latex
from harness.reports.names import for_paper
from harness.reports.page import FIGURES, html_page
from harness.reports.render import to_csv, to_markdown, to_text
from harness.reports.table import Table
from harness.reports.tables import appendix
from harness.reports.tables.accuracy import accuracy_table
from harness.reports.tables.encodings import encodings_table, gains_table, paired_encodings_table
from harness.reports.tables.labels import use_of_test_nodes
from harness.reports.tables.paired import claims_table, paired_table
from harness.reports.tables.published import published_table
from harness.reports.tables.standings import standings_table
from harness.reports.tables.theory import theory_table
from harness.reports.verdict import subject_verdict, whether_the_graph_helps
from harness.results.read import Results

Files = dict[str, str | bytes]
# In this order the short tables share a page with the costs.
APPENDIX = ("datasets", "environment", "cost", "settings", "spaces")
# Files of these names go when the records no longer give them, as do those of earlier releases.
OPTIONAL_TABLES = (
    *("encodings", "encodings-paired", "gains", "paired", "luck", "standings", "importance"),
    *("settings", "spaces", "environment", "theory", "claims"),
)
OPTIONAL_FILES = {
    "report.html",
    *(f"tables/{name}.{suffix}" for name in OPTIONAL_TABLES for suffix in ("tex", "md", "csv")),
    *(
        f"figures/{name}.{suffix}"
        for name in (*FIGURES, "tuning_time", "ranks")
        for suffix in ("png", "pdf")
    ),
}


def report_files(results: Results, published: bool, with_figures: bool) -> Files:
    """Each file's content, by its path within the folder."""
    files: Files = {
        "results.csv": results_csv(results),
        "settings.json": settings_json(results),
        "tables/references.bib": bibliography(results),
    }
    further = [
        standings_table(results),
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
        files[f"tables/{table.name}.tex"] = to_latex(paper)
        files[f"tables/{table.name}.md"] = to_markdown(table)
        files[f"tables/{table.name}.csv"] = to_csv(table)
    in_appendix = [paper for name in APPENDIX for paper in papers if paper.name == name]
    files["tables/appendix.tex"] = appendix_latex(use_of_test_nodes(results.manifest), in_appendix)
    return files | _figures_and_page(results, papers, files) if with_figures else files


def printed_tables(results: Results, published: bool = False) -> str:
    tables = _main_tables(results, published)
    if all(row.encoding for row in results.manifest.rows.values()):  # it would repeat every score
        tables = [table for table in tables if table.name != "accuracy"]
    answers = [" ".join([question, *said]) for question, said in subject_verdict(results).items()]
    answers += [whether_the_graph_helps(results, name) or "" for name in results.manifest.datasets]
    return "\n".join([*map(to_text, tables), *(one_line(each) for each in answers if each)])


def _main_tables(results: Results, published: bool) -> list[Table]:
    tables = [encodings_table(results), paired_encodings_table(results), gains_table(results)]
    tables += [accuracy_table(results), claims_table(results), paired_table(results)]
    published |= results.manifest.study.published
    return list(filter(None, [*tables, published_table(results) if published else None]))


def _figures_and_page(results: Results, tables: list[Table], linked: Files) -> Files:
    # seaborn takes seconds to import, which Ctrl-C should not wait for.
    from harness.reports.figures.attention import attention
    from harness.reports.figures.canvas import draw
    from harness.reports.figures.gains import gains
    from harness.reports.figures.gaps import gaps
    from harness.reports.figures.homophily import homophily
    from harness.reports.figures.overview import cost, learning, scores, tuning
    from harness.reports.figures.sensitivity import sensitivity
    from harness.reports.figures.variants import budgets, robustness

    files: Files = {}
    captions = {}
    usual = (gains, gaps, scores, homophily, cost, tuning, learning)
    for plot in (*usual, attention, sensitivity, robustness, budgets):
        for suffix, content in draw(plot, results).items():
            files[f"figures/{plot.__name__}.{suffix}"] = content
            captions[plot.__name__] = plot.__doc__ or ""
    return files | {"report.html": html_page(results, tables, captions, linked | files)}
