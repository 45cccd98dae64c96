"""Loads a dataset by name or path."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.data import other_tasks, social, synthetic, upstream
from harness.data.catalog import CATALOG
from harness.data.dataset import Dataset
from harness.data.own.folder import read_folder
from harness.data.own.npz import read_npz
from harness.data.own.pyg import from_pyg, returned_by
from harness.data.schemes import with_generated_splits
from harness.errors import InputError, unknown
from harness.files import portable
from harness.ops.links import binary_links
from harness.study.columns import Columns
from harness.user_functions import file_and_function, names_a_function

READERS = {
    "planetoid": upstream.read_planetoid,
    "geom-gcn": upstream.read_geom_gcn,
    "npz": upstream.read_npz,
    "facebook100": social.read_facebook100,
    "twitch": social.read_twitch,
    "pages": social.read_pages,
    "counties": other_tasks.read_counties,
    "views": other_tasks.read_twitch_views,
    "pcg": other_tasks.read_pcg,
    "block-model": synthetic.block_model,
    "partners": synthetic.partners,
    "ring": synthetic.ring,
    "communities": synthetic.communities,
}


def dataset_name(spec: str) -> str:
    """The name that a dataset will have, found without reading it."""
    if spec in CATALOG:
        return spec
    if names_a_function(spec):
        file, function = file_and_function(spec)
        return file.stem if function == "load" else function
    path = Path(spec).expanduser()
    if path.is_dir():
        return path.resolve().name
    if path.is_file() and path.suffix.lower() in (".npz", ".graphml"):
        return path.stem
    if path.exists():
        raise InputError(
            f"{path} is not a graph; give an .npz or .graphml file, a folder with nodes.csv and "
            "edges.csv, or a function as in my_data.py:load"
        )
    if path.suffix or path.name != spec:
        raise InputError(f"there is no file or folder {path}; check the path")
    raise unknown("dataset", spec, CATALOG, ", and no such folder here")


def load_dataset(spec: str, columns: Columns | None = None) -> Dataset:
    """Load a dataset. A built-in name wins over a folder of that name, which `./cora` reaches."""
    name, path = dataset_name(spec), Path(spec).expanduser()
    columns = columns or Columns()
    if spec in CATALOG:
        return _built_in(name)
    if names_a_function(spec):
        return from_pyg(name, returned_by(spec), columns)
    if path.is_dir():
        return read_folder(name, path, columns)
    if path.suffix.lower() == ".npz":
        return read_npz(name, path, columns)
    from harness.data.own.graphml import read_graphml  # NetworkX is slow to import

    return read_graphml(name, path, columns)


@dataclass(frozen=True, eq=False)
class InMemory:
    """A PyG graph that was given to the Python API."""

    name: str
    data: Any


Source = str | InMemory | Dataset


def source_name(source: Source) -> str:
    return dataset_name(source) if isinstance(source, str) else source.name


def read_source(source: Source, columns: Columns | None) -> Dataset:
    if isinstance(source, InMemory):
        return from_pyg(source.name, source.data, columns)
    if not isinstance(source, str):
        return source
    dataset, path = load_dataset(source, columns), Path(source)
    given_as = portable(path).as_posix() if path.parts else source
    return dataset if given_as == dataset.name else replace(dataset, given_as=given_as)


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
        entry.task,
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
    return dataset if splits else with_generated_splits(dataset, entry.scheme)
