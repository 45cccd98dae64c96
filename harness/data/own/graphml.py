"""Reads a GraphML file, whose nodes' and edges' attributes are the columns."""

from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx
import pandas as pd
from networkx.readwrite.graphml import GraphMLReader

from harness.data.dataset import Dataset
from harness.data.own.sheet import Sheet
from harness.data.own.tables import from_sheets
from harness.errors import InputError
from harness.limits import require_within
from harness.study.columns import Columns, key

NAMESPACE = GraphMLReader.NS_GRAPHML.encode()  # which hand-written files leave out
# What the graph's own structure gives, in place of any attribute or declared column.
STRUCTURE = ("id", "source", "target", "type")


class _Reader(GraphMLReader):
    """NetworkX's own merges a repeated node, and raises on a type that it does not know."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.python_type: dict[str, type] = defaultdict(lambda: str, self.python_type)

    def add_node(self, graph: Any, node: Any, *rest: Any) -> None:
        if node.get("id") in graph:
            raise InputError(f"{self.path} repeats the node {node.get('id')!r}; delete one of them")
        super().add_node(graph, node, *rest)


def read_graphml(name: str, path: Path, columns: Columns) -> Dataset:
    require_within(path, "bytes of GraphML", path.stat().st_size)
    try:
        content = path.read_bytes().replace(b"<graphml>", b'<graphml xmlns="%b">' % NAMESPACE)
        graph = next(_Reader(path)(string=content))
    except InputError:
        raise
    except (ParseError, networkx.NetworkXError, ValueError, LookupError, StopIteration) as error:
        raise InputError(f"{path} is not valid GraphML ({error}); export it again") from None
    usual = {part: graph.graph.get(f"{part}_default", {}) for part in ("node", "edge")}
    nodes = [usual["node"] | given | {"id": node} for node, given in graph.nodes(data=True)]
    ends = pd.DataFrame(list(graph.edges()), columns=["source", "target"])
    ends["type"] = "directed" if graph.is_directed() else "undirected"
    attributes = pd.DataFrame([usual["edge"] | given for *_, given in graph.edges(data=True)])
    attributes = attributes[[each for each in attributes if key(each) not in STRUCTURE]]
    weights = {each: 1.0 for each in attributes if key(each) in columns.headings("weight")}
    edges = pd.concat([ends, attributes.fillna(weights)], axis=1)
    sheets = Sheet.of(path, pd.DataFrame(nodes)), Sheet.of(path, edges)
    undeclared = columns.model_copy(update=dict.fromkeys(("id", "source", "target")))
    return from_sheets(name, *sheets, None, undeclared)
