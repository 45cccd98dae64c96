"""Boosted trees, by LightGBM, on a node's features and its neighbourhood's (Ke et al. 2017)."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import torch
from scipy import sparse
from threadpoolctl import ThreadpoolController
from torch import Tensor

from harness.errors import InterfaceError
from harness.model import Choice, Graph, Integer, LogUniform, Method, Training, Uniform, When
from harness.model.graph import normalised_features, weighted
from harness.ops.extremes import neighbour_extremes

OBJECTIVES = {"classification": "multiclass", "regression": "l2", "multi-label": "binary"}
# Between the models of two labels, in the state.
SEPARATOR = "\f"


class BoostedTrees(Method):
    """The columns are X, its means over 1 to `hops` steps, and the degree. A round is an epoch.

    `extremes` adds the largest and the smallest value among the neighbours, as in GraphLand.
    Each of several labels has trees of its own.
    """

    revision = 3
    family = "Simple methods"
    tasks = tuple(OBJECTIVES)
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
            "objective": OBJECTIVES[graph.task],
            "num_class": graph.num_classes if graph.task == "classification" else 1,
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
        if training.wants_median:
            self.options["objective"] = "l1"
        rows, labels = self._rows(training.nodes), training.labels.cpu().numpy()
        val_rows = training.validator._rows(training.val_nodes)
        by_label = labels.reshape(len(labels), -1).T
        boosters = [self._booster(rows, each, val_rows) for each in by_label]
        # LightGBM does not count a round that finds no split, so rounds are not iterations.
        iterations = []

        def next_round(booster: Any) -> np.ndarray:
            booster.update()
            return booster.eval_valid(lambda found, _: ("", found, True))[0][2]

        while True:
            predictions = np.column_stack(list(map(next_round, boosters)))
            iterations.append([each.current_iteration() for each in boosters])
            if training.should_stop(predictions):
                break
        kept = zip(boosters, iterations[training.best_round - 1], strict=True)
        trees = SEPARATOR.join(booster.model_to_string(count) for booster, count in kept)
        self.load_state_dict({"trees": trees})

    def _booster(self, rows: Any, labels: np.ndarray, val_rows: Any) -> Any:
        lightgbm = import_module("lightgbm")
        known = lightgbm.Dataset(rows, np.ascontiguousarray(labels), params=self.options)
        booster = lightgbm.Booster(self.options, known)
        # Added without labels, so that LightGBM keeps their predictions up to date.
        unlabelled = known.create_valid(val_rows, np.zeros(val_rows.shape[0]), params=self.options)
        return booster.add_valid(unlabelled, "val")

    def predict(self, nodes: Tensor) -> np.ndarray:
        rows = self._rows(nodes)
        return np.column_stack([each.predict(rows, num_threads=1) for each in self.boosters])

    def state_dict(self) -> dict[str, Any]:
        return {"trees": self.trees}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        booster, self.trees = import_module("lightgbm").Booster, state["trees"]
        # Reading a model ignores `num_threads`, and more threads can crash beside torch on macOS.
        with _thread_pools().limit(limits=1, user_api="openmp"):
            self.boosters = [booster(model_str=text) for text in self.trees.split(SEPARATOR)]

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
        except (ImportError, OSError):
            return "LightGBM cannot be imported; on macOS, run brew install libomp"
        return None


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def neighbourhood_columns(graph: Graph, hops: int, extremes: bool) -> sparse.csr_array:
    parts, means = [normalised_features(graph)], weighted(graph.weighted_links, "mean")
    for _ in range(hops):
        parts.append(means @ parts[-1])
    if hops and extremes:
        parts += neighbour_extremes(graph.links, parts[0])
    degrees = sparse.csr_array(graph.links.sum(axis=1)[:, None])
    return sparse.hstack([*parts, degrees], format="csr", dtype=np.float32)
