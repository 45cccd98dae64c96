"""Writes the reports of a results folder."""

from pathlib import Path

from harness.files import write_atomically
from harness.reports.build import OPTIONAL_FILES, report_files
from harness.results.read import Results


def write_reports(
    results: Results, published: bool = False, with_figures: bool = True, folder: Path | None = None
) -> None:
    folder = folder or results.layout.folder
    # Once asked for, the comparison is kept up to date rather than left stale.
    published = published or (folder / "tables" / "published.md").exists()
    written = set()
    for name, content in report_files(results, published, with_figures):
        write_atomically(folder / name, content)
        written.add(name)
    # An earlier figure that these records no longer give would contradict the tables.
    for name in OPTIONAL_FILES - written:
        (folder / name).unlink(missing_ok=True)
