"""Boosted trees, by LightGBM, on a node's features and its neighbourhood's (Ke et al. 2017)."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from harness.errors import InterfaceError
from harness.model import Choice, Graph, Integer, LogUniform, Method, Training, Uniform, When
from harness.model.graph import normalised_features, weighted
from harness.ops.extremes import neighbour_extremes


class BoostedTrees(Method):
    """The columns are X, its means over 1 to `hops` steps, and the degree. A round is an epoch.

    `extremes` adds the largest and the smallest value among the neighbours, as in GraphLand.
    """

    revision = 2
    family = "Simple methods"
    citation = "Ke et al. 2017. LightGBM: a highly efficient gradient boosting decision tree"
    space = {
        "hops": Choice(0, 1, 2),
        "extremes": When("hops", [1, 2], Choice(True, False)),
        "rate": LogUniform(0.03, 0.3),
        "leaves": Integer(4, 64, log=True),
        "leaf_size": Integer(2, 50, log=True),
        "column_share": Uniform(0.05, 0.5),
    }
    full_space = {"column_share": Uniform(0.05, 1.0)}

    def __init__(
        self,
        graph: Graph,
        hops: int = 1,
        extremes: bool = True,
        rate: float = 0.1,
        leaves: int = 15,
        leaf_size: int = 5,
        column_share: float = 0.2,
    ) -> None:
        super().__init__(graph)
        self.columns = self.columns_of(hops, extremes)
        self.options = {
            "objective": "multiclass",
            "num_class": graph.num_classes,
            "learning_rate": rate,
            "num_leaves": leaves,
            "min_data_in_leaf": leaf_size,
            "feature_fraction": column_share,
            "max_bin": 63,
            "seed": int(torch.randint(2**31, ())),
            "metric": "None",
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }

    def columns_of(self, hops: int, extremes: bool) -> sparse.csr_array:
        return self.graph.cached(neighbourhood_columns, hops, extremes, uses_features=True)

    def fit(self, training: Training) -> None:
        if reason := self.declines(self.graph, {}):  # `check` does not ask
            raise InterfaceError(reason)
        lightgbm = import_module("lightgbm")
        rows, labels = self._rows(training.nodes), training.labels.cpu().numpy()
        known = lightgbm.Dataset(rows, labels, params=self.options)
        self.booster = lightgbm.Booster(self.options, known)
        # Added without labels, so that LightGBM keeps their predictions up to date.
        rows, labels = (
            training.validator._rows(training.val_nodes),
            np.zeros(len(training.val_nodes)),
        )
        self.booster.add_valid(known.create_valid(rows, labels, params=self.options), "val")

        def verdict(probabilities: np.ndarray, _: object) -> tuple[str, float, bool]:
            return "stop", training.should_stop(probabilities), True

        stop = False
        while not stop:
            self.booster.update()
            stop = self.booster.eval_valid(verdict)[0][2]
        self.rounds = training.best_round

    def predict(self, nodes: Tensor) -> np.ndarray:
        return self.booster.predict(self._rows(nodes), num_iteration=self.rounds, num_threads=1)

    def state_dict(self) -> dict[str, Any]:
        return {"trees": self.booster.model_to_string(self.rounds), "rounds": self.rounds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.booster = import_module("lightgbm").Booster(model_str=state["trees"])
        self.rounds = state["rounds"]

    def _rows(self, nodes: Tensor) -> sparse.csr_matrix:
        return sparse.csr_matrix(self.columns[nodes.cpu().numpy()])

    @classmethod
    def memory(cls, graph: Graph, settings: Mapping[str, Any]) -> float:
        entries = np.diff(graph.stored_features.indptr).astype(float)
        total = entries.sum() + graph.num_nodes
        for _ in range(settings["hops"]):
            entries = np.minimum(graph.links @ entries, graph.num_features)
            total += entries.sum()
        return 40 * total * (2 if settings["extremes"] else 1)

    @classmethod
    def declines(cls, graph: Graph, settings: Mapping[str, Any]) -> str | None:
        try:
            import_module("lightgbm")
        except (ImportError, OSError):  # on macOS it also needs libomp
            return "it needs LightGBM; install the harness with its `trees` extra"
        return None


def neighbourhood_columns(graph: Graph, hops: int, extremes: bool) -> sparse.csr_array:
    parts, means = [normalised_features(graph)], weighted(graph.weighted_links, "mean")
    for _ in range(hops):
        parts.append(means @ parts[-1])
    if hops and extremes:
        parts += neighbour_extremes(graph.links, parts[0])
    degrees = sparse.csr_array(graph.links.sum(axis=1)[:, None])
    return sparse.hstack([*parts, degrees], format="csr", dtype=np.float32)
