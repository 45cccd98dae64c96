"""What a worker is sent, which holds no test label, and what it sends back."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from harness.model import Graph
from harness.model.space import Settings
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import EncodingSpec, ModelSpec
from harness.results.records import Environment, Fit
from harness.study.protocol import Length, Protocol
from harness.targets import CLASSIFICATION, Metric, Target


@dataclass(frozen=True)
class Supervision:
    train_nodes: np.ndarray
    train_labels: np.ndarray
    val_nodes: np.ndarray
    val_labels: np.ndarray
    target: Target  # fitted on the training labels
    metric: Metric

    def merit(self, val_outputs: np.ndarray) -> float:
        return self.metric.merit(self.target.predictions(val_outputs), self.val_labels)

    def chance(self) -> float:
        """Return the validation score of a constant guess, plus two standard errors."""
        guess, nodes = (
            self.target.constant(self.train_labels, self.metric.name),
            len(self.val_nodes),
        )
        score = self.metric.merit(np.tile(guess, (nodes, 1)), self.val_labels)
        return score + 2 * self.metric.standard_error(score, nodes)

    def tensor(self, labels: np.ndarray, device: torch.device) -> torch.Tensor:
        return torch.tensor(self.target.encoded(labels), device=device)


@dataclass(frozen=True)
class GraphData:
    """Compares by hash, so that a worker can keep the inputs it computed for earlier tasks."""

    hash: str
    features: sparse.csr_array
    links: sparse.csr_array
    classes: int
    weights: sparse.csr_array | None = None
    task: str = CLASSIFICATION

    def on(self, device: torch.device) -> Graph:
        graph = Graph(self.features, self.links, self.classes, device=device, task=self.task)
        return graph.view(stored_weights=self.weights)

    def __hash__(self) -> int:
        return hash(self.hash)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GraphData) and self.hash == other.hash


@dataclass(frozen=True)
class LaterGraph:
    """A larger graph than the one that a model is trained on."""

    graph: GraphData
    nodes: np.ndarray  # its nodes' numbers in the whole graph
    old_nodes: np.ndarray  # where the training graph's nodes are here
    train_nodes: np.ndarray


@dataclass(frozen=True)
class Code:
    """What a worker must load, and the identities that it must find. A new `salt` reloads it."""

    model: ModelSpec
    encoding: EncodingSpec | None = None
    model_identity: str = ""
    encoding_identity: str = ""
    salt: int | str = 0

    @property
    def identities(self) -> list[str]:
        return [self.model_identity, self.encoding_identity]

    @property
    def is_built_in(self) -> bool:
        encodings = (None, *builtin_modules("encoding"))
        return self.model in builtin_modules() and self.encoding in encodings


@dataclass(frozen=True)
class Task:
    key: str
    code: Code
    settings: Settings
    graph: GraphData
    supervision: Supervision
    protocol: Protocol
    split: int
    repeat: int
    seed: int
    final: bool
    device: str
    title: str
    # It sends back predictions only if it has ended with at least this score, or is final.
    to_beat: float | None = None
    pause_at: int | None = None  # in epochs after the warm-up
    continues: str = ""  # the key of an ended fit, which it takes on under a longer rule
    length: Length = "plain"
    # If inductive: the graph that has the validation nodes, and then those whose nodes are
    # predicted, from the whole one down.
    validation: LaterGraph | None = None
    predicted: tuple[LaterGraph, ...] = ()
    weights_up_to: float = 0  # the bytes up to which weights go with the predictions


@dataclass(frozen=True)
class Outcome:
    """A fit, with every node's prediction if it may be selected, or its error."""

    fit: Fit | None = None
    predictions: np.ndarray | None = None
    weights: bytes | None = None
    error: str = ""
    out_of_memory: bool = False
    first_epoch_seconds: float = 0.0
    can_go_on: bool = False  # whether the worker keeps it in memory
    environment: Environment | None = None
