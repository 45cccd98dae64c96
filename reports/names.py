"""The names that a paper prints. CSV files and the terminal keep those that commands take."""

from dataclasses import replace

from harness.reports.bibliography import keys_of
from harness.reports.table import Entry, Line, Table
from harness.results.records import Manifest

# Kept here and not on the models, so that results from any release get them.
_MODELS = """
    ACM-GCN APPNP DIFFormer Dir-GNN Exphormer FSGNN GAT GAT-sep GCN GCNII GGCN GloGNN Graphormer GT
    GT-sep H2GCN LINK LINKX MixHop MLP MPformer MPformer-plus NAGphormer NodeFormer Polynormer SGC
    SGFormer Transformer
"""
MODELS = {name.lower(): name for name in _MODELS.split()} | {
    "boosted-trees": "Boosted trees",
    "correct-and-smooth": "C&S",
    "gprgnn": "GPR-GNN",
    "gps": "GraphGPS",
    "label-propagation": "Label propagation",
    "sage": "GraphSAGE",
}
_DATASETS = ("JohnsHopkins55", "Twitch-DE", "Twitch-ENGB", "Twitch-ES", "Twitch-FR")
DATASETS = {name.lower(): name for name in _DATASETS}


def display_names(manifest: Manifest) -> dict[str, str]:
    names = {
        name: DATASETS.get(name, name.capitalize()) if data.citation else name
        for name, data in manifest.datasets.items()
    }
    for name, row in manifest.rows.items():
        names[name] = row.display_name or (MODELS.get(name, name) if row.built_in else name)
    return names | manifest.table.names


def for_paper(table: Table, manifest: Manifest) -> Table:
    """With display names for the models and datasets, and with citations in the main table."""
    names, options = display_names(manifest), manifest.table
    cited = table.name == "accuracy" and options.cite

    def shown(entry: Entry) -> Entry:
        row = manifest.rows.get(entry.text)
        # A row that is made from another model is that model's ablation, and cites nothing.
        cites = keys_of(row, manifest) if cited and row and row.model == entry.text else []
        raw = options.names_latex.get(entry.text, "")
        return replace(entry, text=names.get(entry.text, entry.text), latex=raw, cites=tuple(cites))

    def named(line: Line) -> Line:
        pairs = zip(table.header, line, strict=True)
        line = [
            shown(each) if above.text in ("Model", "Dataset") else each for above, each in pairs
        ]
        return line if options.cite else [replace(each, cites=()) for each in line]

    header = [shown(each) if each.text in manifest.datasets else each for each in table.header]
    return replace(table, header=header, groups=[list(map(named, group)) for group in table.groups])
