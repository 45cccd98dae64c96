"""`scale`: a few epochs of some models' defaults, on generated graphs of several sizes."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import pandas as pd

from harness.data.synthetic import heavy_tailed
from harness.errors import InputError, headline
from harness.limits import require_within
from harness.owned_files import write_owned
from harness.planning.plan import plan_request
from harness.reports.figures.scaling import scaling_files
from harness.running.dry_run import seconds_an_epoch, short_fits
from harness.study.request import request_for

FEWEST_NODES = 100


def draw_scaling(
    models: list[str], sizes: list[int], suite: str | None, out: Path, say: Callable[[str], None]
) -> Path:
    if min(sizes) < FEWEST_NODES:
        raise InputError(f"--nodes has {min(sizes)}; give {FEWEST_NODES} or more")
    require_within("--nodes", "nodes", max(sizes))
    graphs = list(map(heavy_tailed, sorted(set(sizes))))
    request = request_for(models=models, datasets=graphs, suite=suite, trials=1, jobs=1, out=out)
    plan = plan_request(request)
    rows = []
    with closing(plan.machine.workers()) as pool:
        for cell, (outcome,) in short_fits(plan.cells, pool, say).items():
            row = {"model": cell.row.name, "nodes": cell.dataset.num_nodes}
            if (fit := outcome.fit) and fit.state == "ok":
                row |= {
                    "seconds": seconds_an_epoch(outcome),
                    "megabytes": (fit.own_bytes or 0) / 1e6,
                }
                rows.append(row | {"note": fit.approximation})
            else:
                rows.append(row | {"note": fit.reason if fit else headline(outcome.error)})
    frame = pd.DataFrame(rows, columns=["model", "nodes", "seconds", "megabytes", "note"])
    write_owned(out, scaling_files(frame))
    return out / "scale.pdf"
