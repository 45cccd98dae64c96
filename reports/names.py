"""The names that a paper prints. CSV files and the terminal keep those that commands take."""

from dataclasses import replace

from harness.reports.bibliography import keys_of
from harness.reports.table import Entry, Line, Table
from harness.results.records import Manifest
from harness.study.study import OWN_ENCODING

# Kept here and not on the models, so that results from any release get them.
_MODELS = """
    ACM-GCN APPNP DIFFormer Dir-GNN Exphormer FSGNN GAT GAT-sep GCN GCNII GGCN GloGNN Graphormer GT
    GT-sep H2GCN LINK LINKX MixHop MLP MPformer MPformer-plus NAGphormer NodeFormer PolyFormer
    Polynormer SGC SGFormer Transformer CoBFormer FAGCN GATv2 GRIT Specformer
"""
MODELS = {name.lower(): name for name in _MODELS.split()} | {
    "boosted-trees": "Boosted trees",
    "label-trees": "Boosted trees with labels",
    "column-trees": "Boosted trees, no edges",
    "correct-and-smooth": "C&S",
    "gprgnn": "GPR-GNN",
    "gps": "GraphGPS",
    "label-propagation": "Label propagation",
    "ordered-gnn": "Ordered GNN",
    "polynomial": "Polynomial filter",
    "sage": "GraphSAGE",
    "sheaf": "Diag-NSD",
}
_DATASETS = (
    "JohnsHopkins55",
    "Twitch-DE",
    "Twitch-ENGB",
    "Twitch-ES",
    "Twitch-FR",
    "Twitch-PTBR-views",
    "PCG",
)
DATASETS = {name.lower(): name for name in _DATASETS}


def display_names(manifest: Manifest) -> dict[str, str]:
    names = {
        name: DATASETS.get(name, name.capitalize()) if data.citation else name
        for name, data in manifest.datasets.items()
    }
    encodings = encoding_names(manifest)
    for name, row in manifest.rows.items():
        model = row.backbone or name
        shown = row.display_name or (MODELS.get(model, model) if row.built_in else model)
        names[model] = manifest.study.table.names.get(model, shown)
        if row.encoding:
            names[name] = f"{names[model]} + {encodings[row.encoding.name]}"
    return names | manifest.study.table.names


def encoding_names(manifest: Manifest) -> dict[str, str]:
    encodings = (row.encoding for row in manifest.rows.values() if row.encoding)
    return {OWN_ENCODING: "Its own"} | {x.name: x.display_name or x.name for x in encodings}


def for_paper(table: Table, manifest: Manifest) -> Table:
    """Return the table with display names, and with citations if it is one of scores."""
    names, options = display_names(manifest), manifest.study.table
    cited = table.name in ("accuracy", "encodings") and options.cite
    # A row that is made from another model is that model's ablation, and cites nothing.
    models = {
        row.model: row for name, row in manifest.rows.items() if row.model == (row.backbone or name)
    }
    encodings = {row.encoding.name: row.encoding for row in manifest.rows.values() if row.encoding}

    def shown(entry: Entry, heading: str = "Dataset") -> Entry:
        if heading == "Encoding":
            source = encodings.get(entry.text)
            keys = keys_of(source, manifest) if cited and source else []
            return replace(
                entry, text=encoding_names(manifest).get(entry.text, ""), cites=tuple(keys)
            )
        if heading not in ("Model", "Backbone", "Dataset"):
            return entry
        cites = keys_of(models[entry.text], manifest) if cited and entry.text in models else []
        raw = options.names_latex.get(entry.text, "")
        return replace(entry, text=names.get(entry.text, entry.text), latex=raw, cites=tuple(cites))

    def named(line: Line) -> Line:
        pairs = zip(table.header, line, strict=True)
        line = [shown(each, above.text) for above, each in pairs]
        return line if options.cite else [replace(each, cites=()) for each in line]

    header = [shown(each) if each.text in manifest.datasets else each for each in table.header]
    groups = [list(map(named, group)) for group in table.groups]
    return _with_headings(replace(table, header=header, groups=groups))


def _with_headings(table: Table) -> Table:
    """Turn a column that is the same within each group into the groups' headings."""
    if (column := table.heading_column) is None:
        return table
    return replace(
        table,
        headings=[group[0][column].text for group in table.groups],
        header=table.header[:column] + table.header[column + 1 :],
        align=table.align[:column] + table.align[column + 1 :],
        groups=[[line[:column] + line[column + 1 :] for line in group] for group in table.groups],
    )
