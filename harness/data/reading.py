"""What reading a user's files has settled. A later graph is read by that, and decides nothing."""

from pydantic import BaseModel

from harness.study.columns import Columns


class Reading(BaseModel):
    dates: dict[str, str] = {}  # the layout of each column of dates
    decimal_mark: str = ""
    has_lost_direction: bool = False


class SettledColumns(Columns):
    """For a graph that a trained model will score. It needs no labels, and only these features."""

    numeric: list[str]
    is_weighted: bool
    reading: Reading | None = None  # earlier releases kept none
