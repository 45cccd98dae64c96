"""Sets each approximation that large graphs get by default beside its exact form.

The graphs here are small enough for both. Both forms get the settings that won the model's cell in
the snapshot `--tuned`, or else its defaults, and the same seeds.
"""

import argparse
from pathlib import Path
from statistics import fmean

from benchmarks.stored import fit_of, score_of
from harness.model.space import Settings
from harness.planning.plan import plan_request
from harness.results.read import Results
from harness.results.snapshot import open_results
from harness.results.store import Store
from harness.search.problem import FitRequest
from harness.study.request import request_for

GRAPHS = ["amherst41", "cora", "squirrel-filtered"]
ATTENTION = {"attention": "exact"}, {"attention": "blocks"}
# Both of these are cut down, to be as small a share of the nodes as on a larger graph.
BATCHES = {"batch_size": 0}, {"batch_size": 256}
PROBES = {"encoding.probes": 10**6}, {"encoding.probes": 256}
FORMS: dict[str, tuple[Settings, Settings]] = {
    **dict.fromkeys(["graphormer", "gps", "transformer"], ATTENTION),
    **dict.fromkeys(["mpformer", "mpformer-plus", "nagphormer"], BATCHES),
    "gcn+random-walk": PROBES,
}


def compare(row: str, graph: str, splits: int, snapshot: Results, store: Store) -> str:
    model, _, encoding = row.partition("+")
    request = request_for(
        models=[model], datasets=[graph], encodings=[encoding] if encoding else None
    )
    (plan,) = plan_request(request).cells
    tuned = snapshot.cells.get((model, graph))
    settings = plan.defaults | (tuned.searches[0].settings if tuned else {})
    found = []
    for form in FORMS[row]:
        fits = [FitRequest(settings | form, split) for split in range(splits)]
        val = fmean(fit_of(plan.task(each), store).val for each in fits)
        found.append(f"{fmean(score_of(each, plan, store) for each in fits):.1f} ({val:.1f})")
    return f"{row} on {graph}: exact {found[0]}, approximate {found[1]}"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.approximations", description=__doc__
    )
    parser.add_argument("--models", nargs="+", choices=FORMS, default=list(FORMS))
    parser.add_argument("--datasets", nargs="+", default=GRAPHS)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--fits", type=Path, default=Path("results/approximations"))
    parser.add_argument("--tuned", type=Path, default=Path("transformers"))
    options = parser.parse_args()
    snapshot = open_results(options.tuned)
    print("Mean test scores, with those on validation in brackets.")
    for row in options.models:
        for graph in options.datasets:
            print(compare(row, graph, options.splits, snapshot, Store(options.fits)), flush=True)


if __name__ == "__main__":
    main()
