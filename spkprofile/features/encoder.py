"""Embeddings from the lower layers of a pretrained speech encoder, run in ONNX Runtime."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spkprofile.arrays import Array
from spkprofile.errors import UserError
from spkprofile.features.chunks import Chunk
from spkprofile.features.runtime import CUDA, has_cuda, onnx_session
from spkprofile.settings import require, require_positive


@dataclass(frozen=True)
class EncoderOptions:
    layers: int = 0  # how many to run; 0 for the share that suits the encoder's family
    pooled_layers: int = 4  # at most this many of the last that were run make up the embedding
    quantise: bool = True  # 8-bit weights, on a CPU

    def __post_init__(self) -> None:
        require(self.layers >= 0, "--layers cannot be negative")
        require_positive(self, "pooled_layers")


def uses_gpu(device: str) -> bool:
    found = device != "cpu" and has_cuda()
    if device == "cuda" and not found:
        raise UserError(
            "--device cuda: ONNX Runtime finds no GPU here. Install onnxruntime-gpu in place of"
            " onnxruntime, or use --device cpu or auto."
        )
    return found


class Encoder:
    """A graph from `encoder_export`. Several threads may call it."""

    def __init__(self, graph: Path, device: str = "cpu") -> None:
        threads = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or 1
        self._session = onnx_session(graph, int(threads), uses_gpu(device))
        if device == "cuda" and CUDA not in self._session.get_providers():  # it falls back
            raise UserError(
                "--device cuda: ONNX Runtime could not start a GPU. Use --device cpu or auto."
            )
        # A few outputs for a fixed chirp, which tell this encoder's weights from another's.
        self.probe = json.loads(self._session.get_modelmeta().custom_metadata_map["probe"])

    def layer_means(self, samples: Array) -> Array:
        """For each layer, time means of its feed-forward units and its output: (layers, width)."""
        return self._session.run(None, {"samples": np.asarray(samples, np.float32)})[0]

    def embedding(self, chunks: Sequence[Chunk], pooled_layers: int) -> Array:
        """The mean over the chunks, each weighted by its speech: (D,)."""
        total = sum(c.seconds * self.layer_means(c.samples)[-pooled_layers:] for c in chunks)
        return np.asarray(total / sum(chunk.seconds for chunk in chunks), np.float32).ravel()
