"""Loads a dataset by name or path."""

from pathlib import Path

from harness.data import social, synthetic, upstream
from harness.data.catalog import CATALOG
from harness.data.dataset import Dataset
from harness.data.own.columns import Columns
from harness.data.own.folder import read_folder
from harness.data.own.npz import read_npz
from harness.data.schemes import generate_splits
from harness.errors import InputError, unknown
from harness.ops.links import binary_links

READERS = {
    "planetoid": upstream.read_planetoid,
    "geom-gcn": upstream.read_geom_gcn,
    "npz": upstream.read_npz,
    "facebook100": social.read_facebook100,
    "twitch": social.read_twitch,
    "pages": social.read_pages,
    "block-model": synthetic.block_model,
    "ring": synthetic.ring,
    "communities": synthetic.communities,
}


def dataset_name(spec: str) -> str:
    """The name that a dataset will have, found without reading it."""
    if spec in CATALOG:
        return spec
    path = Path(spec).expanduser()
    if path.is_dir():
        return path.resolve().name
    if path.is_file() and path.suffix.lower() in (".npz", ".graphml"):
        return path.stem
    if path.exists():
        raise InputError(
            f"{path} is not a graph; give an .npz or .graphml file, or a folder with nodes.csv and "
            "edges.csv"
        )
    if path.suffix or path.name != spec:
        raise InputError(f"there is no file or folder {path}; check the path")
    raise unknown("dataset", spec, CATALOG)


def load_dataset(spec: str, columns: Columns | None = None) -> Dataset:
    """A built-in name wins over a folder of that name, which `./cora` still reaches."""
    name, path = dataset_name(spec), Path(spec).expanduser()
    if spec in CATALOG:
        return _built_in(name)
    if path.is_dir():
        return read_folder(name, path, columns or Columns())
    if path.suffix.lower() == ".npz":
        return read_npz(name, path)
    from harness.data.own.graphml import read_graphml  # NetworkX is slow to import

    return read_graphml(name, path, columns or Columns())


def _built_in(name: str) -> Dataset:
    entry = CATALOG[name]
    features, labels, edges, splits = READERS[entry.format](entry)
    dataset = Dataset(
        name,
        features,
        binary_links(edges[:, 0], edges[:, 1], len(labels)),
        labels,
        splits or generate_splits(labels, social.SCHEME),
        entry.metric,
        split_scheme="" if splits else social.SCHEME,
        caveat=entry.caveat,
        synthetic=entry.synthetic,
        citation=entry.credit,
    )
    if dataset.num_nodes != entry.nodes or entry.edges not in (None, dataset.num_edges):
        raise InputError(
            f"{name} has {dataset.num_nodes} nodes and {dataset.num_edges} edges, not "
            f"{entry.nodes} and {entry.edges}; replace {entry.stem} in the mirror and the cache "
            "with the upstream file"
        )
    return dataset
