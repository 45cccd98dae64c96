"""Times the reading of a generated graph's tables beside `pandas.read_csv`, and a refusal."""

import argparse
import gc
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor

from harness.data.load import load_dataset
from harness.errors import InputError
from harness.fit.memory import forget_peak, peak_bytes
from harness.limits import LIMITS

FEATURES, EDGES_A_NODE = 64, 4
ROWS_AT_ONCE = 10_000


def write_graph(folder: Path, nodes: int) -> None:
    values = np.random.default_rng(0).normal(size=(ROWS_AT_ONCE, FEATURES)).round(4)
    rows = pd.DataFrame(values).to_csv(header=False, index=False).splitlines()
    with (folder / "nodes.csv").open("w") as file:
        file.write(",".join(["id", "label", *(f"f{k}" for k in range(FEATURES))]) + "\n")
        file.writelines(f"{node},{node % 7},{rows[node % len(rows)]}\n" for node in range(nodes))
    ends = np.random.default_rng(0).integers(nodes, size=(EDGES_A_NODE * nodes, 2))
    pd.DataFrame(ends, columns=["source", "target"]).to_csv(folder / "edges.csv", index=False)


def read_with_pandas(folder: str) -> list[pd.DataFrame]:
    return [pd.read_csv(Path(folder, name)) for name in ("nodes.csv", "edges.csv")]


def measure(read: Callable[[str], object], path: Path) -> tuple[float, float]:
    """CPU seconds, and the megabytes that reading added at its peak."""
    gc.freeze()  # or a collection of the parent's objects would be charged to either reader
    forget_peak()
    before, started = peak_bytes(), time.process_time()
    with suppress(InputError):
        read(str(path))
    return time.process_time() - started, (peak_bytes() - before) / 1e6


def afresh(read: Callable[[str], object], path: Path) -> tuple[float, float]:
    with ProcessPoolExecutor(1) as process:
        return process.submit(measure, read, path).result()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reading", description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[50_000, 500_000])
    with TemporaryDirectory() as name:
        folder = Path(name)
        for nodes in parser.parse_args().nodes:
            write_graph(folder, nodes)
            assert load_dataset(name).num_nodes == nodes
            ours, theirs = afresh(load_dataset, folder), afresh(read_with_pandas, folder)
            print(
                f"{nodes:,} nodes: {ours[0]:.2f} s and {ours[1]:.0f} MB; pandas "
                f"{theirs[0]:.2f} s and {theirs[1]:.0f} MB; {ours[0] / theirs[0]:.1f} times as long"
            )
        rows = (f"{node},{node % 7},1\n" for node in range(LIMITS["nodes"] + 100))
        (folder / "nodes.csv").write_text("id,label,f\n" + "".join(rows))
        print(
            "Past the limit on nodes: refused in {:.2f} s and {:.0f} MB".format(
                *afresh(load_dataset, folder)
            )
        )


if __name__ == "__main__":
    main()
