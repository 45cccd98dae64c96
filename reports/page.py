"""report.html: the verdict, and then every table and figure, on a page that shows by itself."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from harness.reports.table import Table
from harness.reports.verdict import encoding_verdicts, verdicts
from harness.results.read import Results

TABLES = {
    "encodings": "Backbones and encodings",
    "encodings-paired": "What each encoding changes",
    "gains": "Each encoding, pooled",
    "accuracy": "Scores",
    "paired": "Paired differences",
    "luck": "The luck of splits and searches",
    "published": "Beside published figures",
    "standings": "Across all graphs",
    "importance": "Which settings mattered",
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
    "ranks": "Mean ranks",
    "homophily": "What the graph adds",
    "cost": "Score against training time",
    "tuning": "Score against trials",
    "tuning_time": "Score against tuning time",
    "learning": "Learning curves",
    "attention": "MPformer's attention",
    "sensitivity": "Sensitivity to settings",
    "robustness": "Fewer labels and noisy edges",
    "budgets": "Score against the budget",
}
# The share of its pixels at which a figure's text is as large as small print.
SCALE = 0.8


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes

    @property
    def encoded(self) -> str:
        return b64encode(self.png).decode()

    @property
    def width(self) -> int:
        return round(SCALE * int.from_bytes(self.png[16:20]))  # where a PNG's header has it


def html_page(results: Results, tables: list[Table], figures: list[Picture]) -> str:
    manifest = results.manifest
    environment = Environment(autoescape=True, trim_blocks=True, undefined=StrictUndefined)
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        title=manifest.suite,
        titles={"tables": TABLES, "figures": FIGURES},
        verdicts=[*encoding_verdicts(results).items(), *verdicts(results).items()],
        one_search=any(cell.searched_once for cell in results.complete()),
        tables=tables,
        figures=figures,
    )
