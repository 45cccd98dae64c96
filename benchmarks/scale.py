"""Time and memory of a whole short run on generated graphs, and of exact Graphormer on Actor."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse

from harness.data.dataset import Dataset
from harness.data.schemes import generate_splits
from harness.fit.memory import forget_peak, peak_bytes
from harness.ops.links import binary_links
from harness.runner.driver import run_request
from harness.runner.request import Request

CLASSES, FEATURES, MEAN_DEGREE, DEGREE_EXPONENT = 5, 64, 10, 2.5
SUITE = """
trials = 1
splits = 1
training.max_epochs = 3
model.mpformer.settings = {width = 64, shell_cap = 32, batch_size = 2048}
model.mpformer-plus.settings = {batch_size = 2048}
model.nagphormer.settings = {batch_size = 2048}
model.graphormer.settings = {attention = "exact"}
"""


def heavy_tailed(nodes: int) -> Dataset:
    """A Chung-Lu graph with power-law degrees. Features are a class centre plus noise."""
    random = np.random.default_rng(0)
    weights = np.arange(1, nodes + 1) ** (-1 / (DEGREE_EXPONENT - 1))
    ends = random.choice(nodes, (2, nodes * MEAN_DEGREE // 2), p=weights / weights.sum())
    ends = random.permutation(nodes)[ends]  # real node ids say nothing about hubs
    labels = random.integers(CLASSES, size=nodes)
    features = random.standard_normal((nodes, FEATURES), np.float32)
    features += 0.2 * random.standard_normal((CLASSES, FEATURES), np.float32)[labels]
    links = binary_links(ends.ravel(), ends[::-1].ravel(), nodes)
    splits = generate_splits(labels)[:1]
    name = f"generated-{nodes}"
    return Dataset(name, sparse.csr_array(features), links, labels, splits, synthetic=True)


def measure(model: str, dataset: str | Dataset) -> str:
    with TemporaryDirectory() as folder:
        suite = Path(folder, "scale.toml")
        suite.write_text(SUITE)
        request = Request(
            suite, [model], [dataset], out=folder, track=False, quiet=True, with_figures=False
        )
        forget_peak()
        started = time.perf_counter()
        (cell,) = run_request(request)[1]
    if not cell.complete:
        return f"{model} on {cell.dataset}: {cell.state}: {cell.reason}"
    (fit,) = cell.fits
    return (
        f"{model} on {cell.dataset}: set-up {fit.setup_seconds:.1f} s, an epoch "
        f"{fit.seconds / fit.epochs:.2f} s, wall {time.perf_counter() - started:.0f} s, worker "
        f"{fit.peak_bytes / 1e9:.2f} GB, parent {peak_bytes() / 1e9:.2f} GB, "
        f"validation {fit.val:.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--models", nargs="+", default=["mpformer"])
    parser.add_argument("--nodes", nargs="+", type=int, default=[10**4, 10**5, 10**6])
    options = parser.parse_args()
    print(measure("graphormer", "actor"), flush=True)
    for nodes in options.nodes:
        dataset = heavy_tailed(nodes)
        degrees = np.diff(dataset.links.indptr)
        print(f"{nodes:,} nodes: mean degree {degrees.mean():.1f}, largest {degrees.max():,}")
        for model in options.models:
            print(measure(model, dataset), flush=True)


if __name__ == "__main__":
    main()
