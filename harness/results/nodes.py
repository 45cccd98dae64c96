"""What reports need to know of each node, so that they work without the graph's own files."""

import io
import zipfile
import zlib
from typing import NamedTuple

import numpy as np

from harness.errors import ResultsError
from harness.files import write_atomically
from harness.results.layout import Layout
from harness.results.records import FORMAT

PARTS = ("", "train", "val", "test")


class Nodes(NamedTuple):
    """`parts` is [splits, nodes], of positions in PARTS. `homophily` may be NaN."""

    labels: np.ndarray
    parts: np.ndarray
    degrees: np.ndarray
    homophily: np.ndarray


def save_nodes(layout: Layout, data_hash: str, nodes: Nodes) -> None:
    content = io.BytesIO()
    np.savez_compressed(content, format=FORMAT, **nodes._asdict())
    write_atomically(layout.nodes(data_hash), content.getvalue())


def load_nodes(layout: Layout, data_hash: str) -> Nodes | None:
    """Load the nodes' labels and parts, or None if they are damaged or of the first release."""
    try:
        with np.load(path := layout.nodes(data_hash)) as stored:
            if stored["format"] <= FORMAT:
                return Nodes(*(stored[name] for name in Nodes._fields))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        return None
    raise ResultsError(f"{path} has a later format; upgrade the harness")
