"""The tables of an appendix: cost, chosen settings, search spaces and datasets."""

from collections import Counter
from statistics import fmean, median_low

from harness.reports.bibliography import citation_keys
from harness.reports.table import Entry, Line, Table, entries
from harness.reports.tables import labels
from harness.results.read import CellResult, Results


def cost_table(results: Results) -> Table:
    table = Table("cost", align="llrrrrrr")
    table.caption = (
        "Cost in CPU seconds on one thread. Set-up is what a final fit's precomputed inputs and "
        "its construction cost, at most. Training is the mean final fit, and tuning the sum over "
        "trials. Memory is what a final fit added to its process, beside torch and shared inputs. "
        "Trials are completed / dropped early / failed."
    )
    table.header = entries(
        "Dataset", "Model", "Parameters", "Set-up", "Training", "Tuning", "Memory (MB)", "Trials"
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
        return [labels.missing(table, cell), *entries(*[""] * 5)]
    trials = [trial for search in cell.searches for trial in search.trials]
    states = Counter(trial.state for trial in trials)
    times = entries(
        f"{fmean(fit.parameters for fit in cell.fits):,.0f}",
        f"{max(fit.setup_seconds for fit in cell.fits):.2f}",
        f"{fmean(fit.seconds for fit in cell.fits):.2f}",
        f"{sum(trial.seconds for trial in trials):.1f}",
    )
    counts = f"{states['complete']} / {states['dropped']} / {states['failed']}"
    return [*times, _memory(table, cell), Entry(counts)]


def _memory(table: Table, cell: CellResult) -> Entry:
    """The low median, since the first fit in a process also computes inputs and loads code."""
    if own := [fit.own_bytes for fit in cell.fits if fit.own_bytes is not None]:
        return Entry(f"{median_low(own) / 1e6:.0f}")
    peak = max(fit.peak_bytes for fit in cell.fits)
    note = "The whole process's peak, which is all that was recorded."
    return Entry(f"{peak / 1e6:.0f}", marks=table.mark(note)) if peak else Entry("")


def settings_table(results: Results) -> Table:
    datasets = list(results.manifest.datasets)
    table = Table("settings", align="ll" + "r" * len(datasets))
    table.caption = "The chosen settings, rounded. settings.json has every digit and every split."
    table.header = entries("Model", "Setting", *datasets)
    for row in results.manifest.rows:
        cells = [results.cells[row, dataset] for dataset in datasets]
        names = {
            name: None for cell in cells for search in cell.searches for name in search.settings
        }
        lines = [entries(row, name, *(_chosen(cell, name) for cell in cells)) for name in names]
        table.groups += [lines] if lines else []
    return table


def _chosen(cell: CellResult, name: str) -> str:
    values = [search.settings.get(name) for search in cell.searches]
    if len(set(values)) != 1:
        return ("by repeat" if cell.searches[-1].repeat else "by split") if values else ""
    return f"{values[0]:.3g}" if isinstance(values[0], float) else str(values[0])


def spaces_table(results: Results) -> Table:
    table = Table("spaces", "The search spaces. Braces list choices, and brackets a range.", "llll")
    table.header = entries("Model", "Setting", "Searched over", "Datasets")
    for row in results.manifest.rows:
        used: dict[tuple[str, str], list[str]] = {}
        for dataset in results.manifest.datasets:
            cell = results.cells[row, dataset].cell
            for searched in cell.space.items() if cell and cell.trials > 1 else ():
                used.setdefault(searched, []).append(dataset)
        everywhere = list(results.manifest.datasets)
        lines = [
            entries(row, *searched, "all" if where == everywhere else ", ".join(where))
            for searched, where in used.items()
        ]
        table.groups += [lines] if lines else []
    return table


def datasets_table(results: Results) -> Table:
    table = Table("datasets", align="lrrrrrl")
    table.caption = (
        "The datasets. Edges are undirected pairs, and homophily is the share of them that join "
        "equal labels."
    )
    table.header = entries(
        "Dataset", "Nodes", "Edges", "Features", "Classes", "Homophily", "Source"
    )
    table.groups = [[]]
    for name, data in results.manifest.datasets.items():
        sizes = (f"{size:,}" for size in (data.nodes, data.edges, data.features, data.classes))
        homophily = "" if data.homophily is None else f"{data.homophily:.2f}"
        source = Entry(data.citation, cites=tuple(citation_keys(data.citation)))
        heading = labels.dataset_heading(table, results.manifest, name)
        table.groups[0].append([heading, *entries(*sizes, homophily), source])
    return table
