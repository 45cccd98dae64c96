"""The MPformer paper's bounds, from trained weights, beside the gap that they should bound."""

from statistics import fmean

from harness.reports.table import Line, Table, entries
from harness.results.read import CellResult, Results


def theory_table(results: Results) -> Table | None:
    table = Table("theory", align="llrrrrrrrr")
    table.caption = (
        "The measured gap between test and training loss, beside the paper's bounds with their "
        "hidden constants set to 1: means over splits. Eq. 24 and 26 bound the log covering number "
        "(times epsilon squared) without and with HeterPos. Eq. 28 bounds the Rademacher "
        "complexity. It is vacuous, no better than the largest logit A, when its best delta "
        "exceeds A."
    )
    table.header = entries("Dataset", "Model", "Train loss", "Test loss", "Gap")
    table.header += entries("Eq. 24", "Eq. 26", "Delta", "Eq. 28", "Vacuous")
    for dataset in results.manifest.datasets:
        cells = [
            cell
            for cell in results.column(dataset)
            if cell.measured("rademacher") and cell.fits[0].test_loss
        ]
        table.groups += [list(map(_line, cells))] if cells else []
    return table if table.groups else None


def _line(cell: CellResult) -> Line:
    def mean(name: str, style: str) -> str:
        return format(fmean(cell.measured(name)), style) if cell.measured(name) else ""

    train = fmean(fit.train_loss or 0.0 for fit in cell.fits)
    test = fmean(fit.test_loss or 0.0 for fit in cell.fits)
    pairs = zip(cell.measured("delta"), cell.measured("largest_output"), strict=True)
    return entries(
        cell.dataset,
        cell.row,
        *(f"{loss:.2f}" for loss in (train, test, test - train)),
        *(mean(name, ".1e") for name in ("covering_eq24", "covering_eq26", "delta")),
        mean("rademacher", ".2f"),
        f"{sum(delta >= largest for delta, largest in pairs)} of {len(cell.fits)}",
    )
