"""Writes the reports of a results folder."""

from pathlib import Path

from harness.owned_files import write_owned
from harness.reports.build import OPTIONAL_FILES, report_files
from harness.results.read import Results


def write_reports(
    results: Results, published: bool = False, with_figures: bool = True, folder: Path | None = None
) -> None:
    folder = folder or results.layout.folder
    # Once asked for, the comparison is kept up to date rather than left stale.
    published = published or (folder / "tables" / "published.md").exists()
    files = report_files(results, published, with_figures, folder.resolve().name)
    # An earlier figure that these records no longer give would contradict the tables.
    write_owned(folder, files, obsolete=OPTIONAL_FILES, from_older_release=True)
