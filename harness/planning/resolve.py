"""Makes one study of a request. Flags go before the suite, and that before the folder."""

from dataclasses import dataclass
from pathlib import Path

from harness.data.catalog import CATALOG
from harness.errors import InputError, ResultsError
from harness.escape import file_stem
from harness.plugins.builtin import builtin_modules
from harness.results.layout import Layout, read_manifest
from harness.results.records import Manifest
from harness.results.snapshot import Snapshot, load_snapshot
from harness.results.whole_study import whole_study
from harness.studies.suite import Suite, read_suite
from harness.study.request import Request
from harness.study.study import BY_DATASET, OWN_ENCODING, Study

# A folder keeps these as it has them, unless the user names others.
KEPT_BY_A_FOLDER = ("selection", "spaces", "repeats", "rival")


@dataclass(frozen=True)
class Resolved:
    study: Study
    suite: Suite  # as the user's suite alone has it
    folder: Path
    earlier: Manifest | None  # what the folder holds already
    snapshot: Snapshot | None


def resolve(request: Request) -> Resolved:
    snapshot = load_snapshot(Path(request.from_results)) if request.from_results else None
    usual = "standard" if request.study.datasets else "demo"
    has_no_suite = snapshot and not request.suite
    suite = Suite(Study(), []) if has_no_suite else read_suite(request.suite or usual)
    name = f"from-{file_stem(snapshot.manifest.study.name)}" if snapshot else suite.study.name
    folder = Path(request.out or Path("results", name)).expanduser()
    earlier = read_manifest(Layout(folder), [])
    named = request.study.updated({"name": name}).after(suite.study)
    for place, table in ((request.from_results, snapshot and snapshot.manifest), (folder, earlier)):
        if table and table.study.is_retired:
            raise ResultsError(
                f"{place} was tuned by an earlier release's search, and can only be read; leave "
                "out --from, choose another --out, and name all rivals in --models, to tune them "
                "alike"
            )
    if snapshot:
        _require_another_folder(Path(str(request.from_results)), folder)
        study = _joining(snapshot, named, request)
    else:
        kept = {key: getattr(earlier.study, key) for key in KEPT_BY_A_FOLDER} if earlier else {}
        study = named.after(Study.of(kept))
    return Resolved(study, suite, folder, earlier, snapshot)


def _require_another_folder(source: Path, folder: Path) -> None:
    source = source.expanduser().resolve()
    if folder.resolve() == (source.parent if source.is_file() else source):
        raise InputError("--out is the folder that --from reads; choose another --out")


def _joining(snapshot: Snapshot, named: Study, request: Request) -> Study:
    """The snapshot's protocol and budget, which a new model gets too, and the rest of `named`."""
    manifest = snapshot.manifest
    theirs = _without_code(whole_study(manifest, [each.cell for each in snapshot.cells]))
    if named.encodings:
        rows = {name: row.updated({"encodings": None}) for name, row in theirs.model.items()}
        theirs = theirs.updated({"model": rows})
    study = named.after(theirs)
    for code in {theirs.metric or "", *(data.metric for data in manifest.datasets.values())}:
        if ":" in code and code not in (
            named.for_sharing().metric,
            *named.for_sharing().metric_on.values(),
        ):
            raise InputError(
                f"the snapshot is scored by code; give it again, as in --metric {code}"
            )
    changes = theirs.differences(study.for_sharing())
    if "trials" in named.named and named.trials != theirs.trials:
        changes["trials"] = f"trials {theirs.trials}, not {named.trials}"
    most_splits = max(data.splits for data in manifest.datasets.values())
    if request.study.splits not in (None, most_splits):
        changes["splits"] = f"splits {most_splits}, not {request.study.splits}"
    for key, change in changes.items():
        source = f"--{key.replace('_', '-')}" if key in request.study.named else "that key"
        raise InputError(f"--from fixes the protocol and the budget ({change}); leave out {source}")
    fixed = {f"{key}_on": dict(getattr(study, f"{key}_on")) for key in BY_DATASET}
    for name, data in manifest.datasets.items():
        fixed["trials_on"][name], fixed["splits_on"][name] = data.trials, data.splits
        if ":" not in data.metric:
            fixed["metric_on"][name] = data.metric
    own = [name for name in study.datasets if name not in CATALOG]
    if own and not named.datasets:
        raise InputError(f"{own[0]} is not a built-in dataset; give its path with --datasets")
    return study.updated(fixed)


def _without_code(study: Study) -> Study:
    """Keep only built-in models, since a file from elsewhere must never get code imported."""
    encodings = {OWN_ENCODING, *builtin_modules("encoding")}
    rows = {
        name: study.row(name).updated(
            {"encodings": [each for each in study.encodings_of(name) if each in encodings]}
        )
        for name in (*study.models, *study.model)
        if ":" not in name and study.resolve(name, "")[0] in builtin_modules()
    }
    models = [name for name in study.models if name in rows and rows[name].encodings]
    return study.updated({"models": models, "model": rows, "encodings": [], "metric_on": {}})
