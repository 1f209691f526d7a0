"""The one place that opens ONNX Runtime."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
CUDA_OPTIONS = {
    "use_tf32": 0,  # its ten bits would bury the weak parts of a spectrum
    "cudnn_conv_algo_search": "HEURISTIC",  # or each new length of input starts a search
}

# Unless told before it is imported, it starts a thread that reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def has_cuda() -> bool:
    """Whether it was built for a GPU. Only a session shows that there is one."""
    import onnxruntime

    return CUDA in onnxruntime.get_available_providers()


def onnx_session(path: Path, threads: int = 1, gpu: bool = False) -> Any:
    """Any number of threads may run it. With `threads` at 1, it also outlives a fork."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if gpu:
        with redirect_stdout(sys.stderr):  # where its complaints would land among the rows
            onnxruntime.preload_dlls()  # pip puts CUDA's libraries where the loader does not look
    return onnxruntime.InferenceSession(str(path), options, [(CUDA, CUDA_OPTIONS)] * gpu + [CPU])
