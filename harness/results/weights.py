"""A final fit's weights, as an .npz file with no pickle, so that loading one can run no code."""

import io
import json
import zipfile
import zlib
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harness.errors import ResultsError

FORMAT = 2


class Weights(NamedTuple):
    """`code` holds the identities of the model and the encoding that they were trained with."""

    code: list[str]
    arrays: dict[str, np.ndarray]
    others: dict[str, Any]
    fitted: dict[str, np.ndarray]  # what `Graph.fitted` gave
    target: dict[str, Any]  # how the labels were scaled


def packed(weights: Weights) -> bytes:
    """Serialise weights. Raises TypeError for a state that is not arrays, numbers and text."""
    names = list(weights.arrays)
    header: dict[str, Any] = {
        "format": FORMAT,
        "code": weights.code,
        "arrays": names,
        "others": weights.others,
    }
    header |= {"fitted": list(weights.fitted), "target": weights.target}
    if any(array.dtype.hasobject for array in weights.arrays.values()):
        raise TypeError("an array holds Python objects")
    content = io.BytesIO()
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez_compressed(content, *weights.arrays.values(), *weights.fitted.values(), header=text)
    return content.getvalue()


def load_weights(path: Path) -> Weights | None:
    """Load weights, or return None if they are missing or damaged."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            header = json.loads(stored["header"].tobytes())
            if header["format"] <= FORMAT:
                in_order = (stored[f"arr_{number}"] for number in count())
                arrays, fitted = (
                    {name: next(in_order) for name in header.get(part, ())}
                    for part in ("arrays", "fitted")
                )
                target = header.get("target", {})
                return Weights(header["code"], arrays, header["others"], fitted, target)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        return None
    raise ResultsError(f"{path} has a later format; upgrade the harness")
