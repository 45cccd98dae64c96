"""Every report of a results folder, as a pure function of its records."""

from dataclasses import replace

from harness.escape import one_line
from harness.reports.bibliography import bibliography
from harness.reports.frames import results_csv, settings_json
from harness.reports.latex import appendix_latex, to_latex
from harness.reports.names import for_paper
from harness.reports.page import FIGURES, html_page
from harness.reports.render import to_csv, to_markdown, to_text
from harness.reports.section import protocol_latex, section_latex
from harness.reports.table import Table
from harness.reports.tables import appendix
from harness.reports.tables.ablations import ablations_table
from harness.reports.tables.accuracy import accuracy_table
from harness.reports.tables.cost import cost_table, effort_table, speed_table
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
APPENDIX = ("datasets", "environment", "cost", "effort", "settings", "spaces")
# Files of these names go when the records no longer give them, as do those of earlier releases.
OPTIONAL_TABLES = (
    *("encodings", "encodings-paired", "gains", "paired", "luck", "standings", "importance"),
    *("settings", "spaces", "environment", "theory", "claims", "ablations", "speed", "effort"),
)
OPTIONAL_FILES = {
    *("report.html", "section.tex"),
    *(f"tables/{name}.{suffix}" for name in OPTIONAL_TABLES for suffix in ("tex", "md", "csv")),
    *(
        f"figures/{name}.{suffix}"
        for name in (*FIGURES, "tuning_time", "ranks")
        for suffix in ("png", "pdf")
    ),
}


def report_files(results: Results, published: bool, with_figures: bool, paper: str) -> Files:
    """Return each file's content, by its path. `paper` names the folder in LaTeX's labels."""
    main = results.main()
    files: Files = {
        "results.csv": results_csv(results),
        "settings.json": settings_json(results),
        "tables/references.bib": bibliography(results),
        "tables/protocol.tex": protocol_latex(main),
    }
    further = [
        standings_table(main),
        speed_table(main),
        cost_table(main),
        effort_table(results),
        appendix.settings_table(main),
        appendix.spaces_table(main),
        appendix.datasets_table(results),
        appendix.environment_table(results),
        theory_table(results),
    ]
    tables = _main_tables(results, published) + [t for t in further if t and t.groups]
    papers = {table.name: for_paper(table, results.manifest) for table in tables}
    for table in tables:
        files[f"tables/{table.name}.tex"] = to_latex(papers[table.name], paper)
        files[f"tables/{table.name}.md"] = to_markdown(table)
        files[f"tables/{table.name}.csv"] = to_csv(table)
    opening, details = (
        use_of_test_nodes(results.manifest),
        [papers[x] for x in APPENDIX if x in papers],
    )
    files["tables/appendix.tex"] = appendix_latex(opening, details, paper)
    return files | _figures_and_page(results, papers, files, paper) if with_figures else files


def printed_tables(results: Results, published: bool = False) -> str:
    tables, main = _main_tables(results, published), results.main()
    if all(row.encoding for row in main.manifest.rows.values()):  # it would repeat every score
        tables = [table for table in tables if table.name != "accuracy"]
    tables[1:] = [replace(table, protocol="") for table in tables[1:]]
    answers = [" ".join([question, *said]) for question, said in subject_verdict(main).items()]
    answers += [whether_the_graph_helps(main, name) or "" for name in main.manifest.plain_datasets]
    return "\n".join([*map(to_text, tables), *(one_line(each) for each in answers if each)])


def _main_tables(results: Results, published: bool) -> list[Table]:
    main = results.main()
    tables = [encodings_table(main), paired_encodings_table(main), gains_table(main)]
    tables += [accuracy_table(main), claims_table(main), ablations_table(results)]
    published |= results.manifest.study.published
    tables += [paired_table(main), published_table(main) if published else None]
    return list(filter(None, tables))


def _figures_and_page(
    results: Results, tables: dict[str, Table], linked: Files, paper: str
) -> Files:
    files, captions = _figures(results)
    files["section.tex"] = section_latex(results, tables, captions, paper)
    page = html_page(results.main(), list(tables.values()), captions, linked | files)
    return files | {"report.html": page}


def _figures(results: Results) -> tuple[Files, dict[str, str]]:
    """Return the figures' files, and each figure's caption."""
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
    captions, main = {}, results.main()
    plain = main.only(list(main.manifest.rows), main.manifest.plain_datasets)
    usual = (gains, gaps, scores, homophily, cost, tuning, learning, attention)
    shown = dict.fromkeys(usual, plain) | {sensitivity: results, robustness: main, budgets: main}
    for plot, part in shown.items():
        for suffix, content in draw(plot, part).items():
            files[f"figures/{plot.__name__}.{suffix}"] = content
            captions[plot.__name__] = " ".join((plot.__doc__ or "").split())
    return files, captions
