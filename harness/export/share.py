"""Writes the part of a results folder that is worth publishing, with how it was made."""

import shlex
import textwrap
from pathlib import Path

from harness import escape
from harness.data.catalog import CATALOG
from harness.errors import ResultsError
from harness.files import portable
from harness.owned_files import write_owned
from harness.reports.build import report_files
from harness.results.layout import SNAPSHOT_FILE, Layout, read_record
from harness.results.migrate import FIRST_WITH_A_FILE_LIST
from harness.results.read import Results
from harness.results.records import Sources
from harness.results.snapshot import Snapshot, snapshot_json
from harness.results.whole_study import whole_study
from harness.studies import suite_descriptions
from harness.studies.suite import load_suite, suite_entries, suite_text
from harness.study.columns import Columns
from harness.study.study import Study

PROVENANCE, STUDY_FILE = "provenance.md", "whole-study.toml"
RETIRED = (
    "An earlier release made them, and its search is retired. To tune them again, check out the "
    "commit above."
)
TABLES = (
    *("accuracy", "encodings", "encodings-paired", "gains", "paired", "standings", "cost"),
    *("settings", "spaces", "published", "claims", "ablations", "speed", "effort"),
)
FIGURES = ("gains", "scores", "gaps", "homophily", "sensitivity", "robustness", "budgets")
FILES = (
    *("results.csv", "settings.json", "tables/references.bib", "tables/accuracy.tex"),
    *("tables/encodings.tex", "tables/appendix.tex", "tables/protocol.tex", "report.html"),
    *(f"tables/{name}.md" for name in TABLES),
    *(f"figures/{name}.{suffix}" for name in FIGURES for suffix in ("png", "pdf")),
)


def share(
    results: Results,
    folder: Path,
    published: bool,
    is_a_source: bool = False,
    with_code: bool = False,
) -> None:
    """Write the snapshot and reports. `is_a_source` says that `results` hold the folder's own."""
    folder = folder.expanduser()
    if not results.complete():
        raise ResultsError("there is no complete cell to share; finish the run first")
    if Layout(folder).records.exists():
        raise ResultsError(
            f"--share would overwrite the reports of the run in {folder}; choose another folder"
        )
    earlier = read_record(Snapshot, folder / SNAPSHOT_FILE, [])
    if earlier and earlier.manifest.study.name != results.manifest.study.name and not is_a_source:
        raise ResultsError(
            f"{folder / SNAPSHOT_FILE} is the snapshot of another study, "
            f"{earlier.manifest.study.name}; choose another folder"
        )
    reports = report_files(results, published, with_figures=True, paper=folder.resolve().name)
    files = {
        SNAPSHOT_FILE: snapshot_json(results),
        PROVENANCE: provenance(results),
        **{Path(name).name: content for name, content in reports.items() if name in FILES},
    }
    if not results.manifest.study.is_retired:
        cells = [result.cell for result in results.complete() if result.cell]
        files[STUDY_FILE] = suite_text(whole_study(results.manifest, cells))
    if with_code:
        files |= _code(results)
    is_older = earlier is not None and earlier.format < FIRST_WITH_A_FILE_LIST
    obsolete = [] if is_older else [*(Path(x).name for x in FILES), "ranks.png", "ranks.pdf"]
    write_owned(folder, files, obsolete, from_older_release=is_older)


def _code(results: Results) -> dict[str, str]:
    """Return the user's suite and code, by the paths at which provenance.md looks for them."""
    sources = read_record(Sources, results.layout.sources, [])
    if sources is None:
        raise ResultsError(
            f"{results.layout.folder} holds no suite file or code of your own; leave out "
            "--with-code, or repeat the `run` command, which records them"
        )
    # The record may come from elsewhere, and must not reach outside the folder.
    files = {portable(Path(name)).as_posix(): text for name, text in sources.files.items()}
    return {name: text for name, text in files.items() if name.endswith((".py", ".toml"))}


def provenance(results: Results) -> str:
    complete = results.complete()
    cells = [result.cell for result in complete if result.cell]
    seconds = sum(result.seconds() for result in complete)
    used = [environment for cell in cells for environment in cell.environments]
    planned = [
        key
        for key, result in results.cells.items()
        if result.complete or not results.manifest.leaves_out(*key)
    ]
    facts = {
        "Complete cells": [f"{len(cells)} of {len(planned)}"],
        "CPU time of their fits": [f"{seconds / 60:.0f} minutes"],
        "Hardware": [each.hardware or "not recorded" for each in used],
        "Commit": [each.versions.get("commit", "not recorded") for each in used],
        "Versions": [
            ", ".join(" ".join(pair) for pair in each.versions.items() if pair[0] != "commit")
            for each in used
        ],
    }
    if borrowed := sum(bool(cell.origin) for cell in cells):
        facts["Cells whose scores or settings came from a snapshot"] = [str(borrowed)]
    lines = [f"- {k}: {escape.markdown('; '.join(dict.fromkeys(v)))}" for k, v in facts.items()]
    if results.manifest.study.is_retired:
        commands = [RETIRED]
    else:
        study = whole_study(results.manifest, cells)
        text = textwrap.indent(suite_text(study), "    ")
        command = f"    {escape.one_line(shlex.join(_command(study) + _starts(results)))}"
        commands = [command, "", f"The whole study, which is also in {STUDY_FILE}:", "", text]
    return "\n".join(["# How these results were made", "", *lines, "", *commands])


def _command(study: Study) -> list[str]:
    """Return a command for this very study: a built-in suite with flags, or else its own file."""
    words = ["--suite", STUDY_FILE]
    if study.name in suite_descriptions():
        suite, columns = load_suite(study.name), next(iter(study.columns.values()), Columns())
        changes = {k: v for k, v in study if k in Study.flags() and v != getattr(suite, k)}
        by_flags = Study.of(changes | {"columns": dict.fromkeys(study.columns, columns)}).after(
            suite
        )
        own = [name for name in study.datasets if name not in CATALOG]
        # Not their text, since a merge may leave the same keys in another order.
        is_same = suite_entries(by_flags) == suite_entries(study)
        if is_same and len(study.columns) in (0, len(own)):
            flags = Study.of(changes).as_flags() + columns.as_flags()
            words = ["--suite", study.name, *flags] if study.inductive is not False else words
    return ["python", "-m", "harness", "run", *words]


def _starts(results: Results) -> list[str]:
    """Return the option, if it was given to every row. Otherwise the table marks those rows."""
    first, *others = {",".join(row.starts_from) for row in results.manifest.rows.values()}
    return ["--starts", first] if first and not others else []
