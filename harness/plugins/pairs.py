"""A backbone and the encoding that its row names: their joint settings, and building the two."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from typing import Any

from harness.errors import Declined
from harness.model import Graph, Model, NodeEncoding, PairEncoding, TokenEncoding, When
from harness.model.base import ENCODING_MODULE, BaseMethod
from harness.model.columns import LearnedColumns, with_columns
from harness.model.pair_bias import PairBias, PairSource
from harness.model.position import Encoding
from harness.model.space import Screening, Settings, Space
from harness.plugins.find import EncodingSpec, Loaded, ModelSpec, load
from harness.plugins.settings import arguments_for, build, default_settings, view_for
from harness.targets import CLASSIFICATION, TARGETS

# An encoding's settings stand beside the backbone's, under names that no argument can have.
PREFIX = "encoding."
NO_TOKENS = "it has no hop tokens for a token encoding to mark"
NO_PAIRS = "it has no attention between all pairs for a pair encoding to bias"


def host_of(encoding: type[Encoding]) -> str:
    """Return the built-in backbone in which this kind practises and is checked."""
    if issubclass(encoding, PairEncoding):
        return "transformer"
    return "nagphormer" if issubclass(encoding, TokenEncoding) else "gcn"


def prefixed(settings: Mapping[str, Any]) -> Settings:
    return {PREFIX + name: value for name, value in settings.items()}


def prefixed_space(space: Space) -> Space:
    joint = prefixed(space)
    for name, values in joint.items():
        if isinstance(values, When):
            joint[name] = When(PREFIX + values.setting, list(values.equals.values), values.values)
    return joint


def joint_trials(
    defaults: Settings, own: list[Settings], encoding: list[Settings]
) -> list[Settings]:
    """The two `try_first` lists are taken side by side, so that they cost no more trials."""
    return [
        defaults | first | prefixed(second)
        for first, second in zip_longest(own, encoding, fillvalue=dict[str, Any]())
    ]


@dataclass(frozen=True)
class Pair:
    """With no `encoding`, the model keeps its own."""

    model: type[BaseMethod]
    encoding: type[Encoding] | None = None

    def default_settings(self) -> Settings:
        settings = default_settings(self.model)
        if self.encoding is None:
            return settings
        settings |= self.model.without_encoding
        return settings | prefixed(default_settings(self.encoding))

    def switches_off(self) -> Settings:
        """Return the settings that take out the model's own encoding."""
        known = default_settings(self.model)
        return {name: off for name, off in self.model.without_encoding.items() if name in known}

    def screening(self, nodes: int, settings: Settings) -> Screening | None:
        """Return None under a pair encoding, with which attention is always exact."""
        has_pairs = self.encoding is not None and issubclass(self.encoding, PairEncoding)
        return None if has_pairs else self.model.screening(nodes, settings)

    def declines(self, graph: Graph, settings: Settings) -> str | None:
        graph = view_for(graph, settings)
        if graph.task not in (tasks := tasks_of(self.model)):
            return (
                f"it is made for {' and '.join(tasks)} only; a model that handles the labels "
                "itself lists what it can do in `tasks`"
            )
        if self.encoding is not None:
            if reason := _mismatch(self.model, self.encoding):
                return reason
            if reason := self.encoding.declines(graph, _of_encoding(settings)):
                return reason
        return self.model.declines(graph, settings)

    def memory(self, graph: Graph, settings: Settings) -> float:
        graph = view_for(graph, settings)
        needed = self.model.memory(graph, settings)
        if self.encoding is not None:
            needed += self.encoding.memory(graph, _of_encoding(settings))
        if self.encoding is not None and issubclass(self.encoding, PairEncoding):
            stored_scores = settings.get("heads", 1) * (settings.get("depth", 2) + 4)
            needed += 4.0 * graph.num_nodes**2 * stored_scores
        return needed

    def approximation(self, built: BaseMethod, settings: Settings) -> str | None:
        notes = [built.approximation()]
        if self.encoding is not None:
            notes.append(self.encoding.approximation(built.graph, _of_encoding(settings)))
        return "; ".join(filter(None, notes)) or None

    def build(self, graph: Graph, settings: Settings) -> BaseMethod:
        encoding, own = self.encoding, _of_encoding(settings)
        if encoding is not None and issubclass(encoding, NodeEncoding):
            graph = view_for(graph, settings)
            graph = with_columns(graph, encoding, arguments_for(encoding, own), own["strength"])
        if encoding is not None and issubclass(encoding, PairEncoding):
            return self._with_pairs(graph, settings, encoding)
        built = build(self.model, graph, settings)
        if isinstance(built, Model) and isinstance(graph.columns, LearnedColumns):
            built.add_module(ENCODING_MODULE, graph.columns)
        elif isinstance(graph.columns, LearnedColumns):
            raise Declined("it fits itself, and so cannot train a learned encoding")
        if encoding is not None and issubclass(encoding, TokenEncoding):
            # Built last, so that under one seed every encoding starts from the same backbone.
            assert isinstance(built, Model)
            if (shape := built.token_shape()) is None:
                raise Declined(NO_TOKENS)
            module = encoding(*shape, **arguments_for(encoding, own))
            built.add_module(ENCODING_MODULE, module.to(graph.device))
        return built

    def _with_pairs(self, graph: Graph, settings: Settings, encoding: type[PairEncoding]) -> Model:
        """The encoding is computed only once the backbone asks for it."""
        arguments = arguments_for(encoding, _of_encoding(settings))
        source = cache(lambda: PairSource(graph, encoding, arguments))
        view = graph.view(make_pair_bias=lambda heads: PairBias(source(), heads))
        built = build(self.model, view, settings)
        if not (isinstance(built, Model) and source.cache_info().currsize):
            raise Declined(NO_PAIRS)
        if (learned := source().learned) is not None:
            built.add_module(ENCODING_MODULE, learned)
        return built


@dataclass(frozen=True)
class LoadedPair:
    model: Loaded[BaseMethod]
    encoding: Loaded[Encoding] | None = None

    @property
    def pair(self) -> Pair:
        return Pair(self.model.plug_in, self.encoding.plug_in if self.encoding else None)

    @property
    def is_users_own(self) -> bool:
        return any(each and each.scope for each in (self.model, self.encoding))

    @contextmanager
    def active(self) -> Iterator[None]:
        with self.encoding.active() if self.encoding else nullcontext(), self.model.active():
            yield


def load_pair(model: ModelSpec, encoding: EncodingSpec | None) -> LoadedPair:
    return LoadedPair(load(model, "model"), load(encoding, "encoding") if encoding else None)


def tasks_of(model: type[BaseMethod]) -> Sequence[str]:
    """List a model's tasks.

    Its own cross-entropy would give nonsense on a regression in silence.
    """
    is_plain = issubclass(model, Model) and (
        (model.training_loss, model.receive_labels) == (Model.training_loss, Model.receive_labels)
    )
    return model.tasks or (list(TARGETS) if is_plain else [CLASSIFICATION])


def _mismatch(model: type[BaseMethod], encoding: type[Encoding]) -> str | None:
    if missing := model.without_encoding.keys() - default_settings(model).keys():
        return f"its without_encoding names {min(missing)!r}, which is not one of its settings"
    if issubclass(encoding, NodeEncoding) and not model.reads_features:
        return "it reads no node features, so a node encoding cannot reach it"
    has_tokens = issubclass(model, Model) and model.token_shape is not Model.token_shape
    return NO_TOKENS if issubclass(encoding, TokenEncoding) and not has_tokens else None


def _of_encoding(settings: Settings) -> Settings:
    return {
        name.removeprefix(PREFIX): value
        for name, value in settings.items()
        if name.startswith(PREFIX)
    }
