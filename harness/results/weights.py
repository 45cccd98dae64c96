"""A final fit's weights, as an .npz file with no pickle, so that loading one can run no code."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harness.errors import ResultsError
from harness.results.records import FORMAT


class Weights(NamedTuple):
    """`code` holds the identities of the model and the encoding that they were trained with."""

    code: list[str]
    arrays: dict[str, np.ndarray]
    others: dict[str, Any]


def packed(weights: Weights) -> bytes:
    """Raises TypeError for a state that is not made of arrays, numbers and text."""
    names = list(weights.arrays)
    header = {"format": FORMAT, "code": weights.code, "arrays": names, "others": weights.others}
    if any(array.dtype.hasobject for array in weights.arrays.values()):
        raise TypeError("an array holds Python objects")
    content = io.BytesIO()
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez_compressed(content, *weights.arrays.values(), header=text)
    return content.getvalue()


def load_weights(path: Path) -> Weights | None:
    """None if they are missing or damaged."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            header = json.loads(stored["header"].tobytes())
            if header["format"] <= FORMAT:
                arrays = {name: stored[f"arr_{k}"] for k, name in enumerate(header["arrays"])}
                return Weights(header["code"], arrays, header["others"])
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        return None
    raise ResultsError(f"{path} has a later format; upgrade the harness")
