"""ONNX Runtime's softmax, which takes a third of the time of NumPy's five passes."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from spkprofile.arrays import Array
from spkprofile.features.runtime import onnx_session

GRAPH = Path(__file__).with_suffix(".onnx")  # that one operator; its test has the source
FLOOR = 1e-30  # or products with the smallest posteriors would be slow denormal numbers


@cache
def _session() -> Any:
    return onnx_session(GRAPH)


def softmax(logits: Array) -> Array:
    """Of each row: (T, M) -> (T, M), in single precision."""
    (posteriors,) = _session().run(None, {"logits": np.asarray(logits, np.float32)})
    posteriors += FLOOR
    return posteriors
