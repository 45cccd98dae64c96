"""Finds the model and encoding of each row, and checks their settings before any training."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness.errors import InputError, InterfaceError, unknown
from harness.files import portable
from harness.fit.task import Code
from harness.model import Model, NodeEncoding, PairEncoding
from harness.model.plug_in import PlugIn
from harness.model.position import Encoding
from harness.model.space import Settings
from harness.planning.shipped import shipped_practice
from harness.plugins.builtin import Kind, builtin_modules
from harness.plugins.find import EncodingSpec, Loaded, ModelSpec, Spec, load, name_of
from harness.plugins.identity import identity, source_files
from harness.plugins.pairs import Pair
from harness.plugins.settings import pin
from harness.plugins.spaces import check_declarations, search_space
from harness.plugins.tracebacks import own_traceback
from harness.results.practice import Traits
from harness.results.records import EncodingInfo, Lineage, RowInfo, digest
from harness.study.study import OWN_ENCODING, Study

# Says why importing a plug-in would crash or hang this process, or gives "".
ImportFault = Callable[[Spec, Kind], str]


@dataclass(frozen=True)
class RowPlan:
    """A table row. `error` says why, if its code cannot be imported or misuses the interface."""

    name: str
    key_in_suite: str
    code: Code
    pair: Pair
    info: RowInfo
    files: dict[str, Path] = field(default_factory=dict)  # the user's code, by its name in a share
    error: str = ""
    traits: Traits = field(default_factory=Traits)

    @property
    def fits_identity(self) -> str:
        """What the row's fits are known by. Pinned settings are in each fit's own key."""
        lineage = self.info.lineage
        return _salted(lineage.code, lineage.salt) if lineage else ""

    def with_lineage(self, lineage: Lineage) -> "RowPlan":
        changes = {"lineage": lineage, "identity": _salted(lineage.definition, lineage.salt)}
        code = replace(self.code, salt=lineage.salt)
        return replace(self, code=code, info=self.info.model_copy(update=changes))

    def with_traits(self, traits: Traits | None) -> "RowPlan":
        return replace(self, traits=traits or Traits())

    def failed(self, error: str) -> "RowPlan":
        info = self.info.model_copy(update={"identity": "", "lineage": None})
        return replace(self, pair=Pair(Model), info=info, error=error)

    def pins(self, study: Study, dataset: str) -> tuple[Settings, Settings]:
        """The pinned settings of the model, and those of the encoding."""
        if self.error:
            return {}, {}
        pinned = study.resolve(self.key_in_suite, dataset)[1]
        if self.info.encoding is None:
            return pinned, {}
        return pinned | self.pair.switches_off(), study.encoding.get(self.info.encoding.name, {})


def _salted(identity: str, salt: int | str) -> str:
    return digest(identity, salt) if salt else identity


def plan_rows(
    study: Study,
    models: Sequence[ModelSpec],
    encodings: Sequence[EncodingSpec] | None,
    datasets: list[str],
    import_fault: ImportFault,
) -> list[RowPlan]:
    rows: dict[str, RowPlan] = {}
    for model in _with_all(models, "model"):
        backbone = _backbone_row(study, model, datasets, import_fault)
        named = encodings or study.encodings_of(backbone.key_in_suite)
        for encoding in _with_all(named, "encoding"):
            row = backbone
            if encoding != OWN_ENCODING:
                row = _encoded_row(study, backbone, encoding, import_fault)
            if rows.setdefault(row.name, row) is not row:
                raise InputError(f"two models are named {row.name!r}; rename one of the classes")
            _check_pins(study, row, datasets)
    return list(rows.values())


def _with_all(specs: Sequence[Any], kind: Kind) -> list[Any]:
    groups = (builtin_modules(kind) if spec == "all" else [spec] for spec in specs)
    return list(dict.fromkeys(spec for group in groups for spec in group))


def _check_pins(study: Study, row: RowPlan, datasets: list[str]) -> None:
    for dataset in datasets:
        of_model, of_encoding = row.pins(study, dataset)
        pin(row.pair.model, of_model, row.name)
        if row.pair.encoding:
            pin(row.pair.encoding, of_encoding, row.name)


def _load(spec: Spec, kind: Kind, import_fault: ImportFault) -> Loaded[Any] | str:
    """The class, or what is wrong with its code. A wrong name raises InputError."""
    name_of(spec, kind)
    if fault := import_fault(spec, kind):
        return fault
    try:
        loaded = load(spec, kind)
        check_declarations(loaded.plug_in)
    except (Exception, SystemExit) as error:
        if isinstance(error, InputError) and not isinstance(error, InterfaceError):
            raise
        return own_traceback(error)
    return loaded


def _backbone_row(
    study: Study, model: ModelSpec, datasets: list[str], import_fault: ImportFault
) -> RowPlan:
    if isinstance(model, str) and ":" not in model:
        if model not in study.model and model not in builtin_modules() and ".py" not in model:
            raise unknown("model", model, {*study.model, *builtin_modules(), "all"})
        name = key = model
    else:
        name = name_of(model)
        key = model if isinstance(model, str) else name
    spec = study.resolve(model, "")[0] if isinstance(model, str) else model
    loaded, row = _load(spec, "model", import_fault), study.row(key)
    unloaded = RowInfo(model=name_of(spec), identity="", family=Model.family, only=row.only)
    if isinstance(loaded, str):
        return RowPlan(name, key, Code(spec), Pair(Model), unloaded, error=loaded)
    found, runs_on = loaded.plug_in, filter(unloaded.runs_on, datasets)
    ruled = [name for name in runs_on if row.training or name in row.training_on]
    code = Code(spec, model_identity=identity(spec, loaded))
    lineage = _lineage(study, key, code.model_identity, _search_identity(study, found))
    info = RowInfo(
        model=name_of(spec),
        identity=lineage.definition,
        lineage=lineage,
        built_in=spec in builtin_modules(),
        family=found.family,
        reads_edges=found.reads_edges,
        citation=found.citation,
        display_name=vars(found).get("display_name", "") if name == name_of(spec) else "",
        given_as=str(portable(Path(key))) if ":" in key else "",
        only=row.only,
        own_ranges=list(study.ranges_of(key)),
        settings_from=row.settings_from,
        published_as=row.published_as,
        without=row.without,
        swept=row.swept,
        stopping={dataset: study.protocol_of(key, dataset) for dataset in ruled},
    )
    return RowPlan(name, key, code, Pair(found), info, _files_of(spec, loaded))


def _files_of(spec: Spec, loaded: Loaded[Any]) -> dict[str, Path]:
    """Each lies beside the plug-in's own file as it does here, if that keeps it in the folder."""
    own, files = source_files(loaded)
    if own is None:
        return {}
    location = spec.rpartition(":")[0] if isinstance(spec, str) else ""
    place = portable(Path(location if location.endswith(".py") else os.path.relpath(own))).parent
    names = {file: place / os.path.relpath(file, own.parent) for file in files}
    return {portable(name).as_posix(): file for file, name in names.items()}


def _search_identity(study: Study, plug_in: type[PlugIn]) -> str:
    """Hash its ranges and shipped practice. A user's own practice follows from its code."""
    practice = shipped_practice(plug_in)
    ranges = repr(search_space(plug_in, {}, True, study.spaces))
    return digest(ranges, practice.identity if practice else "")


def _lineage(study: Study, key: str, code: str, search: str) -> Lineage:
    everywhere, row = study.resolve(key, "")[1], study.row(key)
    by_dataset = {}
    for dataset in {dataset for each in study.model.values() for dataset in each.on}:
        if (pinned := study.resolve(key, dataset)[1]) != everywhere:
            by_dataset[dataset] = pinned
    rules = [row.training, row.training_on] if row.training or row.training_on else []
    if ranges := study.ranges_of(key):
        rules.append(ranges)
    return Lineage(code=code, definition=digest(code, search, everywhere, by_dataset, *rules))


def _encoded_row(
    study: Study, backbone: RowPlan, spec: EncodingSpec, import_fault: ImportFault
) -> RowPlan:
    name, loaded = name_of(spec, "encoding"), _load(spec, "encoding", import_fault)
    described = EncodingInfo(name=name, built_in=spec in builtin_modules("encoding"))
    if isinstance(spec, str) and ":" in spec:
        described.given_as = str(portable(Path(spec)))
    info = backbone.info.model_copy(update={"backbone": backbone.name, "encoding": described})
    row = replace(backbone, name=f"{backbone.name}+{name}", info=info)
    if isinstance(loaded, str):
        return row.failed(loaded)
    encoding, own_identity = loaded.plug_in, identity(spec, loaded)
    info.reads_edges |= encoding.reads_edges and issubclass(encoding, NodeEncoding | PairEncoding)
    described.citation = encoding.citation
    described.display_name = vars(encoding).get("display_name", "")
    if (lineage := info.lineage) is None:  # the backbone has failed
        return row
    code = replace(row.code, encoding=spec, encoding_identity=own_identity)
    row = replace(row, code=code, pair=Pair(row.pair.model, encoding))
    row = replace(row, files=row.files | _files_of(spec, loaded))
    search, pinned = _search_identity(study, encoding), study.encoding.get(name, {})
    definition = digest(lineage.definition, own_identity, search, pinned)
    # With no encoding, the settings say all that differs, so the backbone's own fits can serve.
    encodes = encoding.forward is not Encoding.forward
    joint = digest(lineage.code, own_identity) if encodes else lineage.code
    return row.with_lineage(Lineage(code=joint, definition=definition))
