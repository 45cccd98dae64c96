"""Says when many winners sit at the edge of a range, where a wider one might do better."""

import math
import re
from collections import Counter
from typing import Any

from harness.escape import NUMBER
from harness.results.read import Results

FEWEST_WINNERS, MANY = 6, 0.4
# How near to an end of a continuous range a value counts as being there.
NEAR_SHARE = 0.05
# As a stored cell writes them: {16, 64}, {1, ..., 4}, log[0.002, 0.05] or [0, 0.8].
RANGE = re.compile(r"(?:0 or )?(log)?([{\[])([^}\]]*)")


def range_edges_note(results: Results) -> str | None:
    searched, at_edge = Counter[str](), Counter[tuple[str, str]]()
    for result in results.complete():
        space = result.cell.space if result.cell and result.cell.trials > 1 else {}
        for name, written in space.items():
            for search in result.searches:
                edge = _edge(written, search.settings.get(name))
                searched[name] += edge is not None
                if edge:
                    at_edge[name, edge] += 1
    many = [
        f"{count} of {searched[name]} have the {edge} {name}"
        for (name, edge), count in at_edge.most_common()
        if searched[name] >= FEWEST_WINNERS and count >= MANY * searched[name]
    ]
    if not many:
        return None
    return f"Of the winning settings, {', '.join(many)} on offer. A wider range might score higher."


def _edge(written: str, value: Any) -> str | None:
    """Empty inside the range, and None if it is no range of sizes.

    The lower end of a list of sizes, or 0, is no edge that a wider range would help with.
    """
    found = RANGE.match(written)
    parts = [part for part in found[3].split(", ") if part != "..."] if found else []
    if not found or len(parts) < 2 or not all(map(NUMBER.fullmatch, parts)):
        return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    low, high = min(map(float, parts)), max(map(float, parts))
    if found[2] == "{":
        return "largest" if value >= high else ""
    if found[1] and value > 0:
        place = math.log(value / low) / math.log(high / low)
    else:
        place = (value - low) / (high - low)
    if place >= 1 - NEAR_SHARE:
        return "largest"
    return "smallest" if place <= NEAR_SHARE and low > 0 and value > 0 else ""
