"""Loads a dataset by name or path."""

from pathlib import Path

from harness.data import synthetic, upstream
from harness.data.catalog import CATALOG
from harness.data.dataset import Dataset
from harness.data.own.folder import read_folder
from harness.data.own.npz import read_npz
from harness.errors import InputError, unknown
from harness.ops.links import binary_links

READERS = {
    "planetoid": upstream.read_planetoid,
    "geom-gcn": upstream.read_geom_gcn,
    "npz": upstream.read_npz,
    "synthetic": synthetic.generate,
}


def dataset_name(spec: str) -> str:
    """The name that a dataset will have, found without reading it."""
    if spec in CATALOG:
        return spec
    path = Path(spec).expanduser()
    if path.is_dir():
        return path.resolve().name
    if path.is_file() and path.suffix.lower() == ".npz":
        return path.stem
    if path.exists():
        raise InputError(
            f"{path} is not a graph; give an .npz file, or a folder with nodes.csv and edges.csv"
        )
    if path.suffix or path.name != spec:
        raise InputError(f"there is no file or folder {path}; check the path")
    raise unknown("dataset", spec, CATALOG)


def load_dataset(spec: str) -> Dataset:
    """A built-in name wins over a folder of that name, which `./cora` still reaches."""
    name, path = dataset_name(spec), Path(spec).expanduser()
    if spec in CATALOG:
        return _built_in(name)
    return read_folder(name, path) if path.is_dir() else read_npz(name, path)


def _built_in(name: str) -> Dataset:
    entry = CATALOG[name]
    features, labels, edges, splits = READERS[entry.format](entry)
    dataset = Dataset(
        name,
        features,
        binary_links(edges[:, 0], edges[:, 1], len(labels)),
        labels,
        splits,
        entry.metric,
        synthetic=entry.format == "synthetic",
        citation=entry.credit,
    )
    if dataset.num_nodes != entry.nodes or entry.edges not in (None, dataset.num_edges):
        raise InputError(
            f"{name} has {dataset.num_nodes} nodes and {dataset.num_edges} edges, not "
            f"{entry.nodes} and {entry.edges}; replace {entry.stem} in the mirror and the cache "
            "with the upstream file"
        )
    return dataset
