"""The one place that opens ONNX Runtime."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

# Unless told before it is imported, it starts a thread that reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def onnx_session(
    path: Path, threads: int = 1, providers: Sequence[str] = ("CPUExecutionProvider",)
) -> Any:
    """Any number of threads may run it. With `threads` at 1, it also outlives a fork."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(path), options, list(providers))
