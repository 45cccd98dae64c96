"""report.html: the verdict, and then every table and figure, on a page that shows by itself."""

from base64 import b64encode
from collections.abc import Mapping
from mimetypes import guess_type
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from harness.reports.table import Table
from harness.reports.tables.labels import use_of_test_nodes
from harness.reports.verdict import encoding_verdicts, subject_verdict, verdicts
from harness.results.read import Results

TABLES = {
    "encodings": "Backbones and encodings",
    "encodings-paired": "What each encoding changes",
    "gains": "Each encoding, pooled",
    "accuracy": "Scores",
    "claims": "Against each rival",
    "paired": "Paired differences",
    "published": "Beside published figures",
    "standings": "Across all graphs",
    "cost": "Cost",
    "settings": "Chosen settings",
    "spaces": "Search spaces",
    "datasets": "Datasets",
    "environment": "Software and hardware",
    "theory": "MPformer's bounds",
}
FIGURES = {
    "gains": "The gain of each encoding",
    "scores": "Every split",
    "gaps": "Across all graphs",
    "homophily": "What the graph adds",
    "cost": "Score against training time",
    "tuning": "Score against trials",
    "learning": "Learning curves",
    "attention": "MPformer's attention",
    "sensitivity": "Sensitivity to settings",
    "robustness": "Fewer labels and noisy edges",
    "budgets": "Score against the budget",
}


def html_page(
    results: Results, tables: list[Table], figures: dict[str, str], files: Mapping[str, str | bytes]
) -> str:
    """`figures` has their captions. The page holds every file that it links to."""

    def embedded(name: str) -> str:
        content = files[name]
        encoded = b64encode(content.encode() if isinstance(content, str) else content).decode()
        return f"data:{guess_type(name)[0] or 'text/plain'};base64,{encoded}"

    manifest = results.manifest
    environment = Environment(autoescape=True, trim_blocks=True, undefined=StrictUndefined)
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        title=manifest.study.name,
        titles={"tables": TABLES, "figures": FIGURES},
        verdicts=[
            each
            for make in (subject_verdict, encoding_verdicts, verdicts)
            for each in make(results).items()
        ],
        selection=use_of_test_nodes(manifest),
        embedded=embedded,
        tables=tables,
        main=1 + max(place for place, x in enumerate(tables) if x.name in ("accuracy", "claims")),
        figures=figures,
    )
