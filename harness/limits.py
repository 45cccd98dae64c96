"""Size limits on users' graphs, which turn a runaway file into a quick refusal."""

from pathlib import Path

from harness.errors import InputError

LIMITS = {
    "bytes": 4_000_000_000,  # of a CSV file, or of an .npz once inflated
    "bytes of GraphML": 500_000_000,  # which is parsed whole, into many times its size
    "nodes": 5_000_000,
    "edges": 100_000_000,
    "features": 100_000,
    "classes": 1_000,
    "splits": 100,
}
MOST_SPLITS = LIMITS["splits"]


def require_within(where: Path | str, what: str, count: int) -> None:
    if count > LIMITS[what]:
        fix = (
            "group the labels, or give --task regression"
            if what == "classes"
            else "use a smaller graph"
        )
        raise InputError(
            f"{where} has at least {count:,} {what}, over the limit of {LIMITS[what]:,}; {fix}"
        )
