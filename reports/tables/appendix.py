"""The tables of an appendix: chosen settings, search spaces, datasets and software."""

from itertools import chain

from harness.reports.bibliography import keys_for
from harness.reports.names import display_names
from harness.reports.table import Entry, Table, entries
from harness.reports.tables import labels
from harness.results.read import Results
from harness.results.records import Cell
from harness.results.winners import span, typical


def settings_table(results: Results) -> Table:
    """A group for each model, with a line for each setting and a column for each dataset."""
    datasets = results.manifest.plain_datasets
    table = Table("settings", align="ll" + "r" * len(datasets) + "l", heading_column=0)
    table.caption = (
        "The chosen hyperparameters. Each split is tuned alone, so a number is the median over "
        "splits, and any other value the most frequent. The last column covers every search."
    )
    table.header = entries("Model", "Setting", *datasets, "All winners")
    for row in results.manifest.rows:
        cells = [results.cells[row, name] for name in datasets]
        searched = {x.dataset: _searched(x.cell) if x.cell and x.searches else {} for x in cells}
        lines = []
        for setting in dict.fromkeys(name for names in searched.values() for name in names):
            won = [
                [
                    each.settings.get(setting)
                    for each in x.searches
                    if setting in searched[x.dataset]
                ]
                for x in cells
            ]
            usual = [typical(values) if values else "" for values in won]
            lines.append(entries(row, setting, *usual, span(list(chain(*won)))))
        table.groups += [lines] if lines else []
    return table


def _searched(cell: Cell) -> dict[str, str]:
    """Each setting that had more than one value to try, and its range."""
    ranges = cell.space if cell.trials > 1 else {}
    return {name: written for name, written in ranges.items() if "," in written}


def spaces_table(results: Results) -> Table:
    table = Table("spaces", align="ll")
    table.caption = (
        "The search spaces. Braces list choices, and brackets a range. The direction of the edges "
        "is searched only on directed graphs."
    )
    table.header = entries("Setting", "Searched over")
    names = display_names(results.manifest)
    tuned: list[str] = []
    models_of: dict[str, dict[str, list[str]]] = {}  # by setting, and then by range
    for result in results.cells.values():
        for setting, values in _searched(result.cell).items() if result.cell else ():
            models_of.setdefault(setting, {}).setdefault(values, []).append(names[result.row])
            tuned.append(names[result.row])
    lines = []
    for setting, ranges in sorted(models_of.items()):
        uses = [f"{values} for {_in_brief(models, tuned)}" for values, models in ranges.items()]
        lines.append(entries(setting, "; ".join(uses)))
    table.groups = [lines] if lines else []
    return table


def _in_brief(models: list[str], everyone: list[str]) -> str:
    named = list(dict.fromkeys(models))
    others = [model for model in dict.fromkeys(everyone) if model not in named]
    if not others:
        return "all"
    return f"all but {', '.join(others)}" if len(others) < len(named) / 2 else ", ".join(named)


def environment_table(results: Results) -> Table:
    table = Table("environment", "The hardware and the software that computed the scores.", "ll")
    table.header = entries("Part", "Used")
    used = [
        each for result in results.complete() if result.cell for each in result.cell.environments
    ]
    facts = {
        "Hardware": [each.hardware or "not recorded" for each in used],
        "Software": [", ".join(map(" ".join, each.versions.items())) for each in used],
    }
    lines = [entries(part, text) for part in facts for text in dict.fromkeys(facts[part])]
    table.groups = [lines] if lines else []
    return table


def datasets_table(results: Results) -> Table:
    table = Table("datasets", align="lrrrrrl")
    table.caption = (
        "The datasets. Edges are undirected pairs, and homophily is the share of them that join "
        "equal classes, the correlation of amounts across them, or the mean Jaccard index of "
        "labels."
    )
    table.header = entries(
        "Dataset", "Nodes", "Edges", "Features", "Outputs", "Homophily", "Source"
    )
    table.groups = [[]]
    for name in results.manifest.plain_datasets:
        data = results.manifest.datasets[name]
        sizes = (f"{size:,}" for size in (data.nodes, data.edges, data.features, data.classes))
        homophily = "" if data.homophily is None else f"{data.homophily:.2f}"
        source = Entry(data.citation, cites=tuple(keys_for(name) if data.citation else ()))
        heading = labels.dataset_heading(table, results.manifest, name)
        table.groups[0].append([heading, *entries(*sizes, homophily), source])
    return table
