"""What the user says of a graph's columns, and the headings that are understood without that."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict

from harness.study.options import Flag, Options

USUAL_HEADINGS = {
    "id": ("id", "nodeid", "node"),
    "label": ("label", "class"),
    "source": ("source", "src", "from", "fromnodeid"),
    "target": ("target", "dst", "to", "tonodeid"),
    "weight": ("weight", "edgeweight", "weights"),
}
HOW_TO_IGNORE = "leave the column out with --ignore-columns"
Heading = str | None


class Columns(Options):
    """`unlabelled` lists the labels that are no class. Once it is given, all others are classes."""

    model_config = ConfigDict(strict=False, coerce_numbers_to_str=True)

    id: Annotated[Heading, Flag("C", "default: id", "id-column")] = None
    label: Annotated[
        Heading,
        BeforeValidator(lambda given: ",".join(given) if isinstance(given, list) else given),
        Flag("C", "default: label or class; for multi-label perhaps a,b,c", "label-column"),
    ] = None
    task: Annotated[str | None, Flag("T", "classification, regression or multi-label")] = None
    ignore: Annotated[list[str], Flag("a,b", "those to leave out", "ignore-columns")] = []
    keep: Annotated[list[str], Flag("a,b", "fair, though they tell much", "keep-columns")] = []
    categorical: Annotated[list[str], Flag("a,b", "codes", "categorical-columns")] = []
    split: Annotated[Heading, Flag("C", "holds train, val and test", "split-column")] = None
    time: Annotated[Heading, Flag("C", "each node's date or time", "time-column")] = None
    source: Annotated[Heading, Flag("C", "of the edges; default: source", "source-column")] = None
    target: Annotated[Heading, Flag("C", "of the edges; default: target", "target-column")] = None
    weight: Annotated[Heading, Flag("C", "of the edges; default: weight", "weight-column")] = None
    edge_time: Annotated[Heading, Flag("C", "each edge's date or time", "edge-time-column")] = None
    later_edges: Annotated[
        Literal["keep", "drop"] | None, Flag("keep|drop", "those dated after a node of theirs")
    ] = None
    drop_unlisted: Annotated[bool, Flag("", "drop edges to nodes that the table lacks")] = False
    directed: Annotated[bool, Flag("", "the direction is real, though it follows the rows")] = False
    unlabelled: Annotated[list[str] | None, Flag("a,b", "the labels that mean unknown")] = None
    unlabelled_if_empty: Annotated[bool, Flag("", "an empty cell of tags means unknown")] = False
    positive: Annotated[str | None, Flag("CLASS", "default: the rarer", "positive-class")] = None

    def headings(self, role: str) -> tuple[str, ...]:
        """List the headings that the column of this role may have."""
        declared = getattr(self, role)
        return (declared,) if declared else USUAL_HEADINGS[role]

    def after(self, earlier: "Columns") -> "Columns":
        """Add to earlier declarations. An ignored column comes back only if named as a feature."""
        back = {key(name) for name in (*self.keep, *self.categorical)}
        lists = {
            "ignore": [name for name in earlier.ignore if key(name) not in back] + self.ignore,
            "keep": earlier.keep + self.keep,
            "categorical": earlier.categorical + self.categorical,
        }
        joined = {role: list(dict.fromkeys(names)) for role, names in lists.items() if names}
        return Columns.of({**earlier.named, "ignore": None, **self.named, **joined})

    def ignores(self, heading: str) -> bool:
        return key(heading) in map(key, self.ignore)


def key(heading: str) -> str:
    """A heading without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", heading.casefold())
