"""Reads and writes a study as a suite file. docs/suites.md describes the format."""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from harness.errors import InputError, unknown
from harness.files import text_of
from harness.studies import FOLDER, suite_descriptions
from harness.studies.variations import Variations, with_variations
from harness.study.protocol import STOPPING
from harness.study.study import Study, require_a_stopping_rule

# A run sets these, and no suite.
DERIVED = {"name", "search"}


class Suite(NamedTuple):
    study: Study
    files: list[Path]  # the user's own that it was read from


def load_suite(name: str | Path) -> Study:
    """Load a built-in suite by name, or a file by path."""
    return read_suite(name).study


def read_suite(name: str | Path, extended_by: tuple[Path, ...] = ()) -> Suite:
    is_a_file = _names_a_file(name)
    if not is_a_file and name not in suite_descriptions():
        raise unknown("suite", str(name), suite_descriptions())
    path = Path(name).expanduser() if is_a_file else FOLDER / f"{name}.toml"
    if path.resolve() in extended_by:
        raise InputError(f"{path} extends itself, by way of {extended_by[-1]}; drop one `extends`")
    entries = _read(path)
    for key in DERIVED & entries.keys():
        raise InputError(f"{path} chooses a {key}, which no suite can; remove `{key}`")
    extends, stopping = entries.pop("extends", None), entries.pop("training", {})
    require_a_stopping_rule(stopping, path)
    # `sweeps` may also be a list, of settings that rows of the suite's own pin.
    varied = [key for key in Variations.model_fields if isinstance(entries.get(key), dict)]
    variations = Variations.of({key: entries.pop(key) for key in varied}, f"{path}: ")
    if "ablations" in entries:
        raise InputError(f"{path}: write each ablation as in ablations.NAME = {{ setting = 0 }}")
    study = Study.of(entries | {"name": path.stem}, f"{path}: ")
    study = study.updated(stopping, f"{path}: training.")
    base = Suite(Study(), [])
    if extends is not None:
        source = path.parent / Path(extends).expanduser() if _names_a_file(extends) else extends
        base = read_suite(source, (*extended_by, path.resolve()))
    study = with_variations(study.after(base.study), variations)
    return Suite(study, [path, *base.files] if is_a_file else [])


def suite_entries(study: Study) -> dict[str, Any]:
    entries = study.model_dump(exclude=DERIVED, exclude_defaults=True)
    if stopping := {key: entries.pop(key) for key in STOPPING if key in entries}:
        entries["training"] = stopping
    return entries


def suite_text(study: Study) -> str:
    return tomli_w.dumps(suite_entries(study))


def _names_a_file(name: object) -> bool:
    return Path(str(name)).suffix.lower() == ".toml"


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(path.read_bytes()))
    except OSError as error:
        raise InputError(
            f"cannot read the suite {path}: {error.strerror}; check the path"
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}; mend that line") from None
