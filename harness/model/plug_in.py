"""What models and position encodings both declare."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from harness.model.graph import Graph
from harness.model.space import Range, Value


class PlugIn:
    """The constructor's keyword arguments are its settings, and their defaults are trial 0."""

    space: ClassVar[Mapping[str, Range]] = {}
    """What tuning may change, on top of the common settings."""

    full_space: ClassVar[Mapping[str, Range]] = {}
    """Ranges that are added to `space`, or replace its own, under `--spaces full`."""

    defaults: ClassVar[Mapping[str, Value]] = {}
    """Replaces the default of any setting, a common one included."""

    try_first: ClassVar[Sequence[Mapping[str, Value]]] = ()
    """Changes to the defaults, each of which takes one trial before the search's own."""

    display_name: ClassVar[str] = ""
    citation: ClassVar[str] = ""
    """A BibTeX entry, or plain text."""

    reads_edges: ClassVar[bool] = True
    """False makes it a control, against which the reports judge whether the graph helps."""

    revision: ClassVar[int] = 1
    """A built-in plug-in's identity. Raise it when a change alters what the plug-in computes."""

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        """Estimate the peak bytes of training, without allocating them."""
        return 0.0

    @classmethod
    def declines(cls, graph: Graph, settings: Mapping[str, Any]) -> str | None:
        """Give the reason why it does not apply to `graph`, if there is one."""
        return None
