"""One call of `run`: what it names of a study, and the options that change no score."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import PositiveFloat, PositiveInt

from harness.study.columns import Columns
from harness.study.options import Flag, Options
from harness.study.study import Study


def seconds_in(text: str) -> float:
    found = re.fullmatch(r"(?:([\d.]+)h)?(?:([\d.]+)m(?:in)?)?(?:([\d.]+)s)?", text.lower())
    parts = zip(found.groups() if found else (), (3600, 60, 1), strict=True)
    if not (seconds := sum(float(number or 0) * unit for number, unit in parts)):
        raise ValueError(text)
    return seconds


Place = str | Path | None
Seconds = PositiveFloat | None


class Request(Options):
    suite: Annotated[
        Place, Flag("NAME|FILE.toml", "default: demo, or standard with --datasets")
    ] = None
    from_results: Annotated[Place, Flag("DIR", "repeat or join its results", "from")] = None
    starts: Annotated[
        list[str | Path], Flag("DIR,DIR", "also try their winners; none skips practice")
    ] = []
    out: Annotated[Place, Flag("DIR", "default: results/SUITE")] = None
    rerun: Annotated[list[str], Flag("a,b", "make these models' fits again")] = []
    keep_weights: Annotated[bool, Flag("", "store every selected fit's, however large")] = False
    jobs: Annotated[PositiveInt | None, Flag("N", "default: what cores and memory allow")] = None
    device: Annotated[str, Flag("D", "cpu, the default, cuda, or cuda:0,cuda:1")] = "cpu"
    scheduler: Annotated[str | None, Flag("tcp://HOST:PORT", "run on this Dask cluster")] = None
    max_time: Annotated[Seconds, Flag("90s|1h30m", "stop then; resumable", parse=seconds_in)] = None
    max_fit_time: Annotated[
        Seconds, Flag("90s|1h30m", "fail a slower fit's cell", parse=seconds_in)
    ] = None
    track: Annotated[bool, Flag("", "skip MLflow; `ui` fills it in later", "no-tracking")] = True
    quiet: bool = False
    with_figures: bool = True
    study: Study = Study()
    columns: Columns = Columns()  # of every graph of the user's own
    # The models, encodings and datasets as given, since Python can give classes and graphs too.
    objects: dict[str, list[Any]] = {}


def request_for(**options: Any) -> Request:
    """Build a request from its own fields and a study's, given side by side."""
    objects = {key: options.pop(key, None) for key in ("models", "encodings", "datasets")}
    objects = {key: list(given) for key, given in objects.items() if given is not None}
    study = {key: options.pop(key) for key in Study.flags().keys() & options.keys()}
    study |= {key: list(map(_name_of, given)) for key, given in objects.items()}
    return Request.of(options | {"study": Study.of(study), "objects": objects})


def _name_of(given: Any) -> str:
    return str(getattr(given, "__name__", getattr(given, "name", given)))
