"""What the models cost: on average, cell by cell, and in tuning."""

from collections import Counter
from collections.abc import Callable
from statistics import fmean, geometric_mean, median_low

from harness.reports.table import Entry, Line, Table, counted, entries
from harness.reports.tables import labels
from harness.results.read import CellResult, Results
from harness.results.records import Fit

# A fit's figure under each heading, and how it is printed. None if it was not recorded.
MEASURES: dict[str, tuple[Callable[[Fit], float | None], str]] = {
    "Parameters": (lambda fit: fit.parameters, ",.0f"),
    "Epoch": (lambda fit: 1000 * fit.seconds / fit.epochs if fit.epochs else None, ".1f"),
    "Inference": (lambda fit: fit.inference_seconds and 1000 * fit.inference_seconds, ".1f"),
    "Training": (lambda fit: fit.seconds, ".2f"),
}
DEFINITIONS = (
    "An epoch, with its validation pass, and inference on all nodes are in milliseconds, and other "
    "times in seconds."
)
PLAIN_MODULE = (
    "Runs as its author wrote it. The unmarked networks run on the benchmark's tuned kernels, so "
    "their times do not compare with this one's."
)


def speed_table(results: Results) -> Table:
    """Each model's geometric mean over the graphs on which all of them are complete."""
    manifest, table = results.manifest, Table("speed", align="l" + "r" * len(MEASURES))
    rows = [row for row in manifest.rows if any(x.row == row for x in results.complete())]
    graphs = [
        x for x in manifest.plain_datasets if all(results.cells[row, x].complete for row in rows)
    ]
    table.caption = (
        f"Cost of the selected fits on one CPU thread, as a geometric mean over "
        f"{counted(len(graphs), 'graph')}. {DEFINITIONS}{_caveats(results)}"
    )
    table.header = entries("Model", *MEASURES)
    lines = []
    for row in rows if graphs else ():
        cells = [results.cells[row, name] for name in graphs]
        lines.append([_model(table, results, *cells), *_measures(cells)])
    table.groups = [lines] if lines else []
    return table


def cost_table(results: Results) -> Table:
    table = Table("cost", align="ll" + "r" * (len(MEASURES) + 3), heading_column=0)
    table.caption = (
        f"Cost on one CPU thread. {DEFINITIONS} Training is the mean selected fit, and tuning the "
        "sum over trials. Set-up is what a fit's precomputed inputs and its construction cost, at "
        "most. Memory is what a selected fit added to its process, beside torch and shared "
        f"inputs.{_caveats(results)}"
    )
    table.header = entries("Dataset", "Model", *MEASURES, "Set-up", "Tuning", "Memory (MB)")
    table.groups = [
        [[Entry(name), _model(table, results, x), *_costs(table, x)] for x in results.column(name)]
        for name in results.manifest.plain_datasets
    ]
    return table


def effort_table(results: Results) -> Table:
    table = Table("effort", align="l" + "r" * 6)
    table.caption = (
        "Each row's whole tuning effort: its trials on all graphs and splits, and the fits of its "
        "practice, which is the tuning on generated graphs that made its opening list. Times are "
        "CPU seconds."
    )
    table.header = entries("Model", "Completed", "Pruned", "Failed", "Tuning time")
    table.header += entries("Practice fits", "Practice time")
    lines = []
    for row in results.manifest.rows:
        if cells := [x.cell for x in results.complete() if x.row == row and x.cell]:
            trials = [trial for cell in cells for each in cell.searches for trial in each.trials]
            states = Counter(trial.state for trial in trials)
            figures = [states["complete"], states["dropped"], states["failed"]]
            practice = max((cell.practice_fits, cell.practice_seconds) for cell in cells)
            seconds = sum(trial.seconds for trial in trials)
            lines.append(entries(row, *(f"{x:,.0f}" for x in (*figures, seconds, *practice))))
    table.groups = [lines] if lines else []
    return table


def _caveats(results: Results) -> str:
    machines = {each.hardware for c in results.complete() if c.cell for each in c.cell.environments}
    said = " Several machines took part, whose times do not compare." if len(machines) > 1 else ""
    if all(row.built_in for row in results.manifest.rows.values()):
        said += " All networks run on the benchmark's tuned kernels."
    return said


def _model(table: Table, results: Results, *cells: CellResult) -> Entry:
    devices = sorted({fit.device.partition(":")[0] for x in cells for fit in x.fits} - {"cpu"})
    notes = [
        f"Run on {device}: times are by the wall clock, while other fits may share the device, so "
        "they do not compare with CPU times. Memory is the card's on CUDA, and else the host's."
        for device in devices
    ]
    notes += [] if results.manifest.rows[cells[0].row].built_in else [PLAIN_MODULE]
    return Entry(cells[0].row, marks=labels.origin(table, *cells) + table.mark(*notes))


def _measures(cells: list[CellResult]) -> Line:
    line = []
    for measure, style in MEASURES.values():
        values = [[x for x in map(measure, cell.fits) if x is not None] for cell in cells]
        means = [fmean(each) for each in values if each]
        mean = geometric_mean(means) if means and all(means) else 0
        line.append(Entry(format(mean, style) if len(means) == len(cells) else ""))
    return line


def _costs(table: Table, cell: CellResult) -> Line:
    if not cell.complete:
        return [labels.missing(table, cell), *entries(*[""] * (len(MEASURES) + 2))]
    setup = max(fit.setup_seconds for fit in cell.fits)
    tuning = sum(trial.seconds for search in cell.searches for trial in search.trials)
    return [*_measures([cell]), *entries(f"{setup:.2f}", f"{tuning:.1f}"), _memory(table, cell)]


def _memory(table: Table, cell: CellResult) -> Entry:
    """Take the low median, since the first fit in a process also computes inputs and loads code."""
    if own := [fit.own_bytes for fit in cell.fits if fit.own_bytes is not None]:
        return Entry(f"{median_low(own) / 1e6:.0f}")
    peak = max(fit.peak_bytes for fit in cell.fits)
    note = "The whole process's peak, which is all that was recorded."
    return Entry(f"{peak / 1e6:.0f}", marks=table.mark(note)) if peak else Entry("")
