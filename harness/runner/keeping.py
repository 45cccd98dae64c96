"""Stores a final fit's weights, with the preparation of the columns that they were trained on."""

from harness.data.dataset import Dataset
from harness.data.stages import stages_of
from harness.files import write_atomically
from harness.results.layout import Layout


def keep_weights(layout: Layout, key: str, weights: bytes, dataset: Dataset, split: int) -> None:
    path = layout.preparation(dataset.hash, split if dataset.inductive else None)
    content = stages_of(dataset, split).preparation.model_dump_json().encode()
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)
    write_atomically(layout.weights(key), weights)
