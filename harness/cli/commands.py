"""What each command does. A docstring here is the command's help text."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace

from harness.cli.flags import given
from harness.errors import InputError, ResultsError, unknown
from harness.study.columns import Columns
from harness.study.request import Request, request_for
from harness.study.study import Study
from harness.study.table import TableOptions

Command = Callable[[Namespace], int]
FAILED = 1


def run(options: Namespace) -> int:
    """Tune and evaluate models, or resume doing so."""
    request = request_for(
        **given(options, Study), **given(options, Request), columns=_columns(options)
    )
    from harness.planning.plan import plan_request
    from harness.reports.build import printed_tables
    from harness.reports.render import to_text
    from harness.reports.tables.joined import joined_tables
    from harness.running.driver import run_request
    from harness.running.dry_run import estimate

    if options.dry_run:
        print(to_text(estimate(plan_request(request), _warn)))
        return 0
    results, asked, snapshot = run_request(request)
    print(printed_tables(results))
    for table in joined_tables(snapshot, results, asked) if snapshot else ():
        print(to_text(table))
    print(f"Tables: {results.layout.folder / 'tables'}")
    print(f"MLflow: python -m harness ui {shlex.quote(str(results.layout.folder))}")
    return FAILED if any(cell.state == "failed" for cell in asked) else 0


def report(options: Namespace) -> int:
    """Rebuild the tables from the records, without training."""
    from harness.export.published import add_published
    from harness.export.reports import write_reports
    from harness.export.share import share
    from harness.reports.build import printed_tables
    from harness.reports.encodings import encodings_in
    from harness.results.lookup import narrowed
    from harness.results.snapshot import open_results

    results = open_results(options.folder)
    manifest, table = results.manifest, TableOptions.of(given(options, TableOptions))
    table.require_known({*manifest.rows, *manifest.datasets})
    if "against" in table.named and table.against not in (encodings := encodings_in(manifest)):
        raise unknown("encoding", table.against, encodings, " in these results")
    study = manifest.study.updated({"table": table.after(manifest.study.table)})
    results = replace(results, manifest=manifest.model_copy(update={"study": study}))
    folder, published = results.layout.folder, options.published or bool(options.published_from)
    if options.published_from:
        add_published(results, options.published_from.expanduser())
    if options.models or options.datasets:
        results, folder = narrowed(results, options.models, options.datasets), folder / "subset"
    if options.share:
        if options.share.expanduser().resolve() == results.layout.folder.resolve():
            raise ResultsError(
                f"--share would overwrite its source, {options.share}; choose another folder"
            )
        share(results, options.share, published, with_code=options.with_code)
    elif options.with_code:
        raise InputError("--with-code adds to a shared folder; name one with --share")
    elif results.layout.records.is_dir():
        write_reports(results, published, folder=folder)
    else:
        _warn("This is a snapshot, so nothing was written; --share DEST writes its reports.")
    print(printed_tables(results, published))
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
            from harness.predicting.graphs import dataset_as_run
            from harness.running.manifest import nodes_of

            nodes = nodes_of(dataset_as_run(results.manifest, column, name, Columns()))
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


def scale(options: Namespace) -> int:
    """Draw models' time and memory against the size of a generated graph."""
    from harness.running.scale import draw_scaling

    print(
        draw_scaling(options.models, options.nodes, options.suite, options.out.expanduser(), _warn)
    )
    return 0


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
    """Write each node's predictions, for the run's graph or a new one."""
    from harness.predicting.predict import PredictionRequest, predict
    from harness.predicting.stored import write_predictions

    chosen = (options.model, options.dataset, options.graph, options.encoding, options.split)
    found = predict(PredictionRequest(options.folder, *chosen, _columns(options)), _warn)
    print(write_predictions(found.frame, options.folder.expanduser(), found.title, options.out))
    _warn(found.summary)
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


def _columns(options: Namespace) -> Columns:
    return Columns.of(given(options, Columns))


def _warn(message: str) -> None:
    print(message, file=sys.stderr)
