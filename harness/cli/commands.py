"""What each command does. A docstring here is the command's help text."""

import math
import shlex
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

from harness.cli.table_flags import with_table_options
from harness.errors import InputError, ResultsError

if TYPE_CHECKING:
    from harness.data.own.columns import Columns

Command = Callable[[Namespace], int]
FAILED = 1
OVERRIDES = (
    "trials",
    "splits",
    "selection",
    "seed",
    "spaces",
    "repeats",
    "metric",
    "split_scheme",
    "inductive",
    "max_parameters",
)
# The option that declares each role of a graph's columns.
COLUMN_OPTIONS = {
    **{
        role: f"{role}_column"
        for role in ("id", "label", "split", "time", "source", "target", "weight")
    },
    "ignore": "ignore_columns",
    "categorical": "categorical_columns",
    "unlabelled": "unlabelled",
    "positive": "positive_class",
}


def run(options: Namespace) -> int:
    """Tune and evaluate models, or resume doing so."""
    deadline = time.monotonic() + (options.max_time or math.inf)
    from harness.reports.build import printed_tables
    from harness.reports.render import to_text
    from harness.reports.tables.joined import joined_tables
    from harness.runner.driver import run_request
    from harness.runner.probe import probe
    from harness.runner.request import Request, plan_request
    from harness.workers.machine import Machine

    request = Request(
        options.suite,
        options.models,
        options.datasets,
        overrides={name: getattr(options, name) for name in OVERRIDES},
        encodings=options.encodings,
        from_results=options.from_results,
        machine=Machine(options.jobs, options.device, options.scheduler, options.max_fit_time),
        columns=_columns(options),
        starts=options.starts,
        rerun=options.rerun,
        out=options.out,
        track=not options.no_tracking,
        keep_weights=options.keep_weights,
        deadline=deadline,
    )
    if options.dry_run:
        print(to_text(probe(plan_request(request).cells, request.machine.workers(), _warn)))
        return 0
    results, asked = run_request(request)
    print(printed_tables(results))
    if request.snapshot:
        for table in joined_tables(request.snapshot, asked):
            print(to_text(table))
    print(f"Tables: {request.folder / 'tables'}")
    print(f"MLflow: python -m harness ui {shlex.quote(str(request.folder))}")
    return FAILED if any(cell.state == "failed" for cell in asked) else 0


def report(options: Namespace) -> int:
    """Rebuild the tables from the records, without training."""
    from harness.export.reports import write_reports
    from harness.export.share import share
    from harness.reports.build import printed_tables
    from harness.results.lookup import narrowed
    from harness.results.read import load_results
    from harness.results.snapshot import open_results

    results = open_results(options.folder) if options.share else load_results(options.folder)
    results = with_table_options(results, options)
    folder = results.layout.folder
    if options.models or options.datasets:
        results, folder = narrowed(results, options.models, options.datasets), folder / "subset"
    if options.share:
        if options.share.expanduser().resolve() == results.layout.folder.resolve():
            raise ResultsError(
                f"--share would overwrite its source, {options.share}; choose another folder"
            )
        share(results, options.share, options.published, with_code=options.with_code)
    elif options.with_code:
        raise InputError("--with-code adds to a shared folder; name one with --share")
    else:
        write_reports(results, options.published, folder=folder)
    print(printed_tables(results, options.published))
    for path in results.damaged:
        _warn(f"warning: {path} is damaged; repeat the `run` command to make it again")
    failed = any(cell.state == "failed" for cell in results.cells.values())
    return FAILED if failed or results.damaged else 0


def compare(options: Namespace) -> int:
    """Say whether two models really differ, dataset by dataset."""
    from harness.reports.render import to_text
    from harness.reports.tables.comparison import comparison_table
    from harness.results.lookup import find_row
    from harness.results.snapshot import open_results

    results = open_results(options.folder)
    rows = (find_row(results, name) for name in (options.first, options.second))
    print(to_text(comparison_table(results, *rows)))
    return 0


def explain(options: Namespace) -> int:
    """Say where two models differ: by degree, local homophily and class."""
    from harness.reports.render import to_text
    from harness.reports.tables.breakdown import breakdown_table
    from harness.results.lookup import find_column, find_row
    from harness.results.nodes import load_nodes
    from harness.results.read import load_results

    results = load_results(options.folder)
    first, second = (find_row(results, name) for name in (options.first, options.second))
    names = list(results.manifest.datasets)
    finished = [n for n in names if all(results.cells[row, n].complete for row in (first, second))]
    for name in options.datasets or finished or names:
        column = find_column(results, name)
        nodes = load_nodes(results.layout, results.manifest.datasets[column].hash)
        if nodes is None:  # they are damaged, or the folder is of the first release
            from harness.runner.datasets import dataset_as_run
            from harness.runner.manifest import nodes_of

            nodes = nodes_of(dataset_as_run(results.manifest, column, name, None, "--datasets"))
        print(to_text(breakdown_table(results, first, second, column, nodes)))
    return 0


def merge(options: Namespace) -> int:
    """Join results from several machines or people."""
    from harness.export.merge import merge as merge_folders
    from harness.export.reports import write_reports
    from harness.export.share import share
    from harness.reports.build import printed_tables

    merged = merge_folders(options.folders)
    if options.share:
        results = merged.as_published(options.share)
        sources = [part.layout.folder.resolve() for part in merged.parts]
        is_a_source = options.share.expanduser().resolve() in sources
        share(results, options.share, published=False, is_a_source=is_a_source)
    else:
        write_reports(results := merged.write_folder(options.out))
    if merged.twice:
        _warn(f"Found more than once, and taken from the first folder: {', '.join(merged.twice)}")
    print(printed_tables(results))
    return 0


def ui(options: Namespace) -> int:
    """Serve the runs in MLflow on 127.0.0.1."""
    from harness.tracking.ui import serve

    return serve(options.folder, options.port, _warn)


def list_names(options: Namespace) -> int:
    """List the suites, models, encodings and datasets."""
    from harness.data.catalog import CATALOG
    from harness.plugins.builtin import builtin_descriptions
    from harness.studies import suite_descriptions

    datasets = {
        name: "; ".join(filter(None, [f"{entry.nodes} nodes", entry.credit, entry.caveat]))
        for name, entry in CATALOG.items()
    }
    sections = {
        "Suites": suite_descriptions(),
        "Models": builtin_descriptions(),
        "Encodings": builtin_descriptions("encoding"),
        "Datasets": datasets,
    }
    for title, entries in sections.items():
        print(title)
        for name, description in entries.items():
            print(f"  {name:<24} {description}")
    return 0


def check(options: Namespace) -> int:
    """Check that a model or an encoding keeps to the interface."""
    from harness.check.contract import check_model

    passed = True
    for title, problem in check_model(options.model):
        print(f"ok      {title}" if problem is None else f"FAILED  {title}\n{problem}", flush=True)
        passed &= problem is None
    return 0 if passed else FAILED


def predict(options: Namespace) -> int:
    """Write each node's predicted label and probabilities, for the run's graph or a new one."""
    from harness.export.predict import write_predictions
    from harness.runner import predicting

    wanted = predicting.Wanted(
        options.folder,
        options.model,
        options.dataset,
        options.graph,
        options.encoding,
        options.split,
        _columns(options),
    )
    frame, title = predicting.predict(wanted, _warn)
    print(write_predictions(frame, options.folder.expanduser(), title, options.out))
    return 0


def audit(options: Namespace) -> int:
    """Say whether graphs can be trusted as benchmarks."""
    from harness.data.audit_report import audit_report
    from harness.data.load import dataset_name, load_dataset

    specs = list(dict.fromkeys(options.datasets))
    for spec in specs:
        dataset_name(spec)
    print(audit_report([load_dataset(spec, _columns(options)) for spec in specs]))
    return 0


def _columns(options: Namespace) -> "Columns | None":
    from harness.data.own.columns import columns_of

    return columns_of({role: getattr(options, name) for role, name in COLUMN_OPTIONS.items()})


def _warn(message: str) -> None:
    print(message, file=sys.stderr)
