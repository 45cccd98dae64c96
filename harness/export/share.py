"""Writes the part of a results folder that is worth publishing, with how it was made."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from harness import escape
from harness.errors import ResultsError
from harness.files import portable
from harness.owned_files import write_owned
from harness.reports.build import report_files
from harness.reports.tables.search_notes import row_options
from harness.results.layout import SNAPSHOT_FILE, Layout, read_record
from harness.results.migrate import FIRST_WITH_A_FILE_LIST
from harness.results.read import Results
from harness.results.records import Manifest, Sources
from harness.results.snapshot import Snapshot, snapshot_json
from harness.studies import suite_descriptions
from harness.studies.suite import OWN_ENCODING, PROTOCOL_KEYS, Suite, load_suite

PROVENANCE = "provenance.md"
RETIRED = (
    "An earlier release made them, and its search is retired. To tune them again, check out the "
    "commit below. `python -m harness run --from` with this folder repeats their selected fits."
)
TABLES = (
    *("accuracy", "encodings", "encodings-paired", "gains", "paired", "luck", "standings", "cost"),
    *("settings", "spaces", "published"),
)
FIGURES = ("gains", "scores", "ranks", "homophily", "sensitivity", "robustness", "budgets")
FILES = (
    *("results.csv", "settings.json", "tables/references.bib", "tables/accuracy.tex"),
    *("tables/encodings.tex", "tables/appendix.tex"),
    *(f"tables/{name}.md" for name in TABLES),
    *(f"figures/{name}.{suffix}" for name in FIGURES for suffix in ("png", "pdf")),
)


def share(
    results: Results,
    folder: Path,
    published: bool,
    is_a_source: bool = False,
    with_code: bool = False,
) -> None:
    """`is_a_source` says that `results` already hold the folder's own snapshot."""
    folder = folder.expanduser()
    if not results.complete():
        raise ResultsError("there is no complete cell to share; finish the run first")
    if Layout(folder).records.exists():
        raise ResultsError(
            f"--share would overwrite the reports of the run in {folder}; choose another folder"
        )
    earlier = read_record(Snapshot, folder / SNAPSHOT_FILE, [])
    if earlier and earlier.manifest.suite != results.manifest.suite and not is_a_source:
        raise ResultsError(
            f"{folder / SNAPSHOT_FILE} is the snapshot of another study, {earlier.manifest.suite}; "
            "choose another folder"
        )
    reports = report_files(results, published, with_figures=True)
    files = {
        SNAPSHOT_FILE: snapshot_json(results),
        PROVENANCE: provenance(results),
        **{Path(name).name: content for name, content in reports if name in FILES},
    }
    if with_code:
        files |= _code(results)
    is_older = earlier is not None and earlier.format < FIRST_WITH_A_FILE_LIST
    obsolete = [] if is_older else [Path(name).name for name in FILES]
    write_owned(folder, files, obsolete, from_older_release=is_older)


def _code(results: Results) -> dict[str, str]:
    """They lie where the commands of provenance.md look for them."""
    sources = read_record(Sources, results.layout.sources, [])
    if sources is None:
        raise ResultsError(
            f"{results.layout.folder} holds no suite file or code of your own; leave out "
            "--with-code, or repeat the `run` command, which records them"
        )
    # The record may come from elsewhere, and must not reach outside the folder.
    files = {portable(Path(name)).as_posix(): text for name, text in sources.files.items()}
    return {name: text for name, text in files.items() if name.endswith((".py", ".toml"))}


def provenance(results: Results) -> str:
    complete = results.complete()
    cells = [result.cell for result in complete if result.cell]
    seconds = sum(result.seconds(results.manifest) for result in complete)
    used = [environment for cell in cells for environment in cell.environments]
    planned = [
        key
        for key, result in results.cells.items()
        if result.complete or not results.manifest.leaves_out(*key)
    ]
    facts = {
        "Complete cells": [f"{len(cells)} of {len(planned)}"],
        "CPU time of their fits": [f"{seconds / 60:.0f} minutes"],
        "Hardware": [each.hardware or "not recorded" for each in used],
        "Commit": [each.versions.get("commit", "not recorded") for each in used],
        "Versions": [
            ", ".join(" ".join(pair) for pair in each.versions.items() if pair[0] != "commit")
            for each in used
        ],
    }
    if borrowed := sum(bool(cell.origin) for cell in cells):
        facts["Cells whose scores or settings came from a snapshot"] = [str(borrowed)]
    lines = [f"- {k}: {escape.markdown('; '.join(dict.fromkeys(v)))}" for k, v in facts.items()]
    if results.manifest.protocol.is_retired:
        commands = [RETIRED]
    else:
        commands = [f"    {escape.one_line(command)}" for command in _commands(results)]
    return "\n".join(["# How these results were made", "", *commands, "", *lines, ""])


def _commands(results: Results) -> list[str]:
    """Built from the records, since a folder may have been filled by many runs."""
    manifest = results.manifest
    built_in = manifest.suite in suite_descriptions()
    suite = load_suite(manifest.suite) if built_in else Suite()
    as_run = suite.model_copy(update={"protocol": manifest.protocol})
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, data in manifest.datasets.items():
        if data.variant:  # the suite makes those
            continue
        usual = built_in and data.trials == as_run.trials_for(name)
        budget = [] if usual else ["--trials", str(data.trials)]
        budget += [] if data.splits == (suite.splits or 10) else ["--splits", str(data.splits)]
        groups.setdefault(tuple(budget), []).append(name)
    words = ["python", "-m", "harness", "run", "--suite"]
    words += [manifest.suite if built_in else f"{manifest.suite}.toml"]
    for option in PROTOCOL_KEYS:
        value = getattr(manifest.protocol, option)
        if value != getattr(suite.protocol, option):
            flag = f"--{option.replace('_', '-')}"
            words += [flag] if value is True else [flag, str(value)]
    if sources := [name.rsplit("@", 1)[0] for name in manifest.protocol.starts]:
        words += ["--starts", ",".join(sources)]
    commands = []
    for options, names in groups.items():
        datasets = [] if names == suite.datasets else ["--datasets", ",".join(names)]
        for rows in _row_options(results, as_run, names):
            commands.append(shlex.join([*words, *rows, *datasets, *options]))
    return commands


def _row_options(results: Results, suite: Suite, datasets: list[str]) -> list[list[str]]:
    """The options that run all rows, and then those that give some of them other repeats."""
    manifest = results.manifest
    in_suite = [
        model if encoding == OWN_ENCODING else f"{model}+{encoding}"
        for model in suite.models
        for encoding in suite.encodings_of(model)
    ]
    options = [[]] if list(manifest.rows) == in_suite else _grids(manifest, manifest.rows)
    by_repeats: dict[int, dict[str, None]] = {}
    for cell in results.complete():
        backbone = manifest.rows[cell.row].backbone or cell.row
        usual = suite.row(backbone).repeats or suite.protocol.repeats
        if cell.dataset in datasets and cell.repeats != usual:
            by_repeats.setdefault(cell.repeats, {})[cell.row] = None
    for repeats, rows in by_repeats.items():
        options += [[*grid, "--repeats", str(repeats)] for grid in _grids(manifest, rows)]
    return options


def _grids(manifest: Manifest, rows: Iterable[str]) -> list[list[str]]:
    """Backbones that have the same encodings share one command."""
    by_backbone: dict[str, list[str]] = {}
    for name in rows:
        by_backbone.setdefault(manifest.rows[name].backbone or name, []).append(name)
    by_encodings: dict[tuple[str, ...], list[str]] = {}
    for names in by_backbone.values():
        encodings = tuple(manifest.model_and_encoding(name)[1] for name in names)
        by_encodings.setdefault(encodings, []).extend(names)
    return [row_options(manifest, names) for names in by_encodings.values()]
