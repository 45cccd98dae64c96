"""The tables of an appendix: cost, chosen settings, search spaces, datasets and software."""

from collections import Counter
from statistics import fmean, median_low

from harness.reports.bibliography import keys_for
from harness.reports.names import display_names
from harness.reports.table import Entry, Line, Table, entries
from harness.reports.tables import labels
from harness.results.read import CellResult, Results
from harness.results.records import Cell
from harness.results.winners import winners


def cost_table(results: Results) -> Table:
    table = Table("cost", align="llrrrrrrr")
    table.caption = (
        "Cost in CPU seconds on one thread. Set-up is what a fit's precomputed inputs and "
        "its construction cost, at most. Training is the mean selected fit, and tuning the sum "
        "over trials. Memory is what a selected fit added to its process, beside torch and "
        "shared inputs. Trials are completed / pruned / failed. Practice is the tuning on "
        "generated graphs that made the row's opening list, once for all datasets: seconds (fits)."
    )
    table.header = entries(
        *("Dataset", "Model", "Parameters", "Set-up", "Training", "Tuning", "Memory (MB)"),
        *("Trials", "Practice"),
    )
    machines = {each.hardware for c in results.complete() if c.cell for each in c.cell.environments}
    if len(machines) > 1:
        table.caption += " Several machines took part, whose times do not compare."
    table.groups = [
        [[Entry(name), _model(table, cell), *_costs(table, cell)] for cell in results.column(name)]
        for name in results.manifest.datasets
    ]
    return table


def _model(table: Table, cell: CellResult) -> Entry:
    devices = sorted({fit.device.partition(":")[0] for fit in cell.fits} - {"cpu"})
    notes = [
        f"Run on {device}: times are by the wall clock, while other fits may share the device, so "
        "they do not compare with CPU times. Memory is the card's on CUDA, and else the host's."
        for device in devices
    ]
    return Entry(cell.row, marks=labels.origin(table, cell) + table.mark(*notes))


def _costs(table: Table, cell: CellResult) -> Line:
    if not cell.complete:
        return [labels.missing(table, cell), *entries(*[""] * 6)]
    trials = [trial for search in cell.searches for trial in search.trials]
    states = Counter(trial.state for trial in trials)
    times = entries(
        f"{fmean(fit.parameters for fit in cell.fits):,.0f}",
        f"{max(fit.setup_seconds for fit in cell.fits):.2f}",
        f"{fmean(fit.seconds for fit in cell.fits):.2f}",
        f"{sum(trial.seconds for trial in trials):.1f}",
    )
    counts = f"{states['complete']} / {states['dropped']} / {states['failed']}"
    assert cell.cell is not None
    fits, seconds = cell.cell.practice_fits, cell.cell.practice_seconds
    return [
        *times,
        _memory(table, cell),
        *entries(counts, f"{seconds:.0f} ({fits})" if fits else ""),
    ]


def _memory(table: Table, cell: CellResult) -> Entry:
    """The low median, since the first fit in a process also computes inputs and loads code."""
    if own := [fit.own_bytes for fit in cell.fits if fit.own_bytes is not None]:
        return Entry(f"{median_low(own) / 1e6:.0f}")
    peak = max(fit.peak_bytes for fit in cell.fits)
    note = "The whole process's peak, which is all that was recorded."
    return Entry(f"{peak / 1e6:.0f}", marks=table.mark(note)) if peak else Entry("")


def settings_table(results: Results) -> Table:
    table = Table("settings", align="lll", heading_column=1)
    table.caption = (
        "The settings that the searches chose, rounded. Where they differ, a number is given as "
        "its median and range, and anything else with how often it won."
    )
    table.header = entries("Model", "Dataset", "Chosen")
    for dataset in results.manifest.datasets:
        lines = [
            entries(result.row, dataset, _chosen(result.cell))
            for result in results.column(dataset)
            if result.cell and result.searches and _searched(result.cell)
        ]
        if lines:
            table.groups.append(lines)
    return table


def _searched(cell: Cell) -> dict[str, str]:
    """Each setting that had more than one value to try, and its range."""
    ranges = cell.space if cell.trials > 1 else {}
    return {name: written for name, written in ranges.items() if "," in written}


def _chosen(cell: Cell) -> str:
    return "; ".join(f"{name} {winners(cell, name)}" for name in _searched(cell))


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
    for name, data in results.manifest.datasets.items():
        sizes = (f"{size:,}" for size in (data.nodes, data.edges, data.features, data.classes))
        homophily = "" if data.homophily is None else f"{data.homophily:.2f}"
        source = Entry(data.citation, cites=tuple(keys_for(name) if data.citation else ()))
        heading = labels.dataset_heading(table, results.manifest, name)
        table.groups[0].append([heading, *entries(*sizes, homophily), source])
    return table
