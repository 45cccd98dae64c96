"""report.html: the answer, and then every table and figure, on a page that shows by itself."""

from base64 import b64encode
from collections.abc import Mapping
from io import BytesIO
from mimetypes import guess_type
from pathlib import Path
from typing import cast

from jinja2 import Environment, StrictUndefined
from PIL import Image

from harness.reports.names import display_names
from harness.reports.table import Table, counted
from harness.reports.tables.labels import protocol, use_of_test_nodes
from harness.reports.verdict import answer, encoding_verdicts, subject_verdict, verdicts
from harness.results.read import Results
from harness.words import listed

# On a narrow screen a figure scrolls before its text shrinks to under about 9 pixels.
LEAST_SCALE = 0.6
TABLES = {
    "encodings": "Backbones and encodings",
    "encodings-paired": "What each encoding changes",
    "gains": "Each encoding, pooled",
    "accuracy": "Scores",
    "claims": "Against each rival",
    "ablations": "Ablations",
    "paired": "Paired differences",
    "published": "Beside published figures",
    "standings": "Across all graphs",
    "speed": "Size and speed",
    "cost": "Cost",
    "effort": "Tuning effort",
    "settings": "Chosen settings",
    "spaces": "Search spaces",
    "datasets": "Datasets",
    "environment": "Software and hardware",
    "theory": "MPformer's bounds",
}
FIGURES = {
    "gains": "The gain of each encoding",
    "scores": "Every split",
    "gaps": "Ranking",
    "homophily": "What the graph adds",
    "cost": "Score against training time",
    "tuning": "Score against trials",
    "learning": "Learning curves",
    "attention": "MPformer's attention",
    "sensitivity": "Sensitivity to settings",
    "robustness": "Robustness",
    "budgets": "Score against the budget",
}


def html_page(
    results: Results, tables: list[Table], figures: dict[str, str], files: Mapping[str, str | bytes]
) -> str:
    """Render the page, which holds every file that it links to. `figures` has their captions."""

    def embedded(name: str) -> str:
        content = files[name]
        encoded = b64encode(content.encode() if isinstance(content, str) else content).decode()
        return f"data:{guess_type(name)[0] or 'text/plain'};base64,{encoded}"

    def least_width(name: str) -> int:
        return round(LEAST_SCALE * Image.open(BytesIO(cast(bytes, files[name]))).width)

    manifest, names = results.manifest, display_names(results.manifest)
    graphs = [names[name] for name in manifest.plain_datasets]
    where = listed(graphs) if len(graphs) < 3 else counted(len(graphs), "graph")
    environment = Environment(autoescape=True, trim_blocks=True, undefined=StrictUndefined)
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        title=f"{counted(len(manifest.rows), 'model')} on {where}",
        answer=answer(results),
        ranking=next((name for name in ("gains", "gaps", "scores") if name in figures), None),
        least_width=least_width,
        titles={"tables": TABLES, "figures": FIGURES},
        verdicts=[
            each
            for make in (subject_verdict, encoding_verdicts, verdicts)
            for each in make(results).items()
        ],
        protocol=f"{protocol(results)} {use_of_test_nodes(manifest)}",
        embedded=embedded,
        tables=tables,
        main=1
        + max(k for k, x in enumerate(tables) if x.name in ("accuracy", "claims", "ablations")),
        figures=figures,
    )
