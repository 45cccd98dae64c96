"""Prints how far shared selection scores above per-split selection, from a folder of each."""

import argparse
from pathlib import Path
from statistics import fmean

from harness.errors import ResultsError
from harness.reports.render import to_markdown
from harness.reports.statistics import Scores, paired_difference
from harness.reports.table import Table, counted, entries
from harness.results.read import Results
from harness.results.snapshot import open_results


def selection_table(shared: Results, per_split: Results) -> Table:
    protocol = shared.manifest.protocol
    if protocol.selection != "shared" or per_split.manifest.protocol != protocol.model_copy(
        update={"selection": "per-split"}
    ):
        raise ResultsError("give a shared and then a per-split folder, alike in all else")
    table = Table("selection", align="llrrrr", groups=[[]])
    table.header = entries("Dataset", "Model", "Shared", "Per-split", "Difference", "95% interval")
    differences, budgets = [], set()
    for cell in sorted(per_split.complete(), key=lambda cell: cell.dataset):
        other = shared.cells.get((cell.row, cell.dataset))
        data = per_split.manifest.datasets[cell.dataset]
        if not other or not other.complete or shared.manifest.datasets[cell.dataset] != data:
            raise ResultsError(f"run {cell.row} on {cell.dataset} under both rules, at one budget")
        found = paired_difference(
            Scores(other.replicates), Scores(cell.replicates), data.test_to_train
        )
        differences.append(found.mean)
        budgets.add(counted(data.trials, "trial"))
        means = (f"{fmean(each.scores):.2f}" for each in (other, cell))
        interval = f"{found.low:+z.1f} to {found.high:+z.1f}"
        line = entries(cell.dataset, cell.row, *means, f"{found.mean:+z.2f}", interval)
        table.groups[0].append(line)
    table.groups.append([entries("Mean", "", "", "", f"{fmean(differences):+z.2f}", "")])
    table.caption = (
        f"Mean test score under each selection rule, with {' or '.join(sorted(budgets))} a search. "
        "Intervals are corrected for overlapping splits."
    )
    return table


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.selection", description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("per_split", type=Path)
    options = parser.parse_args()
    try:
        table = selection_table(open_results(options.shared), open_results(options.per_split))
    except ResultsError as error:
        parser.exit(2, f"error: {error}\n")
    print(to_markdown(table), end="")


if __name__ == "__main__":
    main()
