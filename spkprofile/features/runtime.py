"""The one place that opens ONNX Runtime."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def onnx_session(
    path: Path, threads: int = 1, providers: Sequence[str] = ("CPUExecutionProvider",)
) -> Any:
    """Any number of threads may run it. With `threads` at 1, it also outlives a fork."""
    # Unless told before it is imported, it starts a thread that reports its use to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(str(path), options, list(providers))
