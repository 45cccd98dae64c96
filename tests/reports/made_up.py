"""Results with made-up scores, of any size."""

from pathlib import Path

import numpy as np

from harness.results.layout import Layout
from harness.results.read import CellResult, Results
from harness.results.records import Cell, DatasetInfo, Fit, Manifest, RowInfo, Search
from harness.study.protocol import Protocol
from harness.study.study import Study

SIZES = dict.fromkeys(("nodes", "edges", "features", "classes"), 9)


def made_up_results(columns, trials=36, selection="shared", with_blocks=False):
    """From scores by dataset and then by row. The row `Mine` is the user's own."""
    datasets, rows, cells, random = {}, {}, {}, np.random.default_rng(0)
    for number, (name, scores) in enumerate(columns.items()):
        for row, each in scores.items():
            replicates = np.atleast_2d(each)
            budget = {"trials": trials, "splits": replicates.shape[1]}
            rows[row] = RowInfo(
                model=row, identity="", built_in=row != "Mine", reads_edges=row != "mlp"
            )
            fits = [
                Fit(repeat=r, split=s, seed=0, test=x) for (r, s), x in np.ndenumerate(replicates)
            ]
            for fit in fits if with_blocks else ():
                fit.block_effects = random.normal(0, 0.1, 40).tolist()
            cell = Cell(
                row=row, dataset=name, identity="", data_hash="", repeats=len(replicates), **budget
            )
            protocol = Protocol(selection=selection, repeats=len(replicates))
            cell.searches = [
                Search(splits=splits, repeat=repeat, trials=[], settings={}, finals=[])
                for repeat, splits in protocol.searches(cell.splits)
            ]
            cells[row, name] = CellResult(row, name, "complete", "", cell, fits)
        datasets[name] = DatasetInfo(
            **SIZES, **budget, hash="", feature_hash=name, citation="", metric="accuracy",
            synthetic=False, homophily=0.2 + 0.01 * number, findings=[], test_to_train=0.4,
        )  # fmt: skip
    if "Mine" in rows:
        rows["Mine"].given_as = "my file.py:Mine"
    manifest = Manifest(study=Study(name="s", selection=selection), rows=rows, datasets=datasets)
    return Results(Layout(Path()), manifest, cells, [])


def large_table(models=("mlp", "gcn", "gat", "sage", "graphormer", "nagphormer", "mpformer-plus")):
    random = np.random.default_rng(0)
    names = ("cora", "citeseer", "cornell", "texas", "wisconsin", "actor", "chameleon", "squirrel")
    return made_up_results(
        {
            name: {row: random.normal(random.uniform(70, 80), 3, 10) for row in models}
            for name in names
        }
    )
