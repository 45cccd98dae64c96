"""Reads a GraphML file, whose nodes' and edges' attributes are the columns."""

from pathlib import Path
from xml.etree.ElementTree import ParseError

import networkx
import pandas as pd

from harness.data.dataset import Dataset
from harness.data.own.columns import Columns
from harness.data.own.limits import require_within
from harness.data.own.sheet import Sheet
from harness.data.own.tables import from_sheets
from harness.errors import InputError


def read_graphml(name: str, path: Path, columns: Columns) -> Dataset:
    require_within(path, "bytes of GraphML", path.stat().st_size)
    try:
        graph = networkx.read_graphml(path)
    except (ParseError, networkx.NetworkXError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not valid GraphML ({error}); export it again") from None
    kind = "directed" if graph.is_directed() else "undirected"
    usual = {part: graph.graph.get(f"{part}_default", {}) for part in ("node", "edge")}
    nodes = [usual["node"] | given | {"id": node} for node, given in graph.nodes(data=True)]
    edges = [
        (source, target, kind, (usual["edge"] | given).get("weight", 1.0))
        for source, target, given in graph.edges(data=True)
    ]
    edge_frame = pd.DataFrame(edges, columns=["source", "target", "type", "weight"])
    sheets = Sheet.of(path, pd.DataFrame(nodes)), Sheet.of(path, edge_frame)
    return from_sheets(name, *sheets, None, columns.model_copy(update={"id": None}))
