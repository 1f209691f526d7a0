"""From a Whisper or wav2vec 2.0 checkpoint to the graph that `Encoder` runs. Imports torch."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from torch import nn
from torch.nn import functional

from spkprofile.audio.base import FULL_SCALE
from spkprofile.features.chunks import HOP, RATE

# The share of each family's layers to run. Those above attend to the words, not the speaker.
USEFUL_DEPTH = {"whisper": 0.6} | dict.fromkeys(
    ("wav2vec2", "hubert", "wavlm", "data2vec-audio", "unispeech", "unispeech-sat"), 1 / 3
)
NEVER_RUN = ("decoder.", "masked_spec_embed")
WHISPER_WINDOW = 400


def _pooled(units: torch.Tensor, output: torch.Tensor) -> torch.Tensor:
    # Each unit fires rarely and strongly. The roots keep a few frames from deciding its mean.
    return torch.cat([units.relu().sqrt().mean(dim=0).sqrt(), output.mean(dim=0)])


class Whisper(nn.Module):
    """As its encoder's own forward pass, which insists on 30 s, with the log-mel front end."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.encoder, self.heads = model.encoder, model.config.encoder_attention_heads
        bank = transformers.WhisperFeatureExtractor(model.config.num_mel_bins).mel_filters
        dft = torch.fft.rfft(torch.hann_window(WHISPER_WINDOW).diag()).T / FULL_SCALE
        # The front end is constants, which the quantiser leaves in floating point.
        self.dft = torch.cat([dft.real, dft.imag])[:, None]
        self.bank = torch.tensor(bank.T, dtype=torch.float32)[..., None]
        # ONNX Runtime does these two faster as matrix products.
        convolutions = self.encoder.conv1, self.encoder.conv2
        self.taps = [conv.weight.detach().permute(2, 1, 0).flatten(0, 1) for conv in convolutions]

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        encoder, edge = self.encoder, WHISPER_WINDOW // 2
        wave = functional.pad(samples[None, None], (edge, edge), "reflect")
        parts = functional.conv1d(wave, self.dft, stride=HOP)[..., :-1]
        squares = parts * parts
        mels = functional.conv1d(squares[:, : edge + 1] + squares[:, edge + 1 :], self.bank)
        logs = mels[0].T.clamp(min=1e-10).log10()
        hidden = (torch.maximum(logs, logs.max() - 8) + 4) / 4
        for conv, taps in zip((encoder.conv1, encoder.conv2), self.taps, strict=True):
            padded, step = functional.pad(hidden, (0, 0, 1, 1)), conv.stride[0]
            windows = torch.cat([padded[:-2:step], padded[1:-1:step], padded[2::step]], dim=1)
            hidden = functional.gelu(windows @ taps + conv.bias)
        hidden = (hidden + encoder.embed_positions.weight[: hidden.shape[0]])[None]
        pooled = []
        for layer in encoder.layers:
            hidden = hidden + self._attended(layer.self_attn, layer.self_attn_layer_norm(hidden))
            units = functional.gelu(layer.fc1(layer.final_layer_norm(hidden)))
            hidden = hidden + layer.fc2(units)
            pooled.append(_pooled(units[0], hidden[0]))
        return torch.stack(pooled)

    def _attended(self, attention: Any, hidden: torch.Tensor) -> torch.Tensor:
        query, key, value = (
            project(hidden).reshape(-1, self.heads, attention.head_dim).transpose(0, 1)
            for project in (attention.q_proj, attention.k_proj, attention.v_proj)
        )
        weights = (query * attention.head_dim**-0.5 @ key.transpose(1, 2)).softmax(dim=2)
        heads = (weights @ value).transpose(0, 1)
        return attention.out_proj(heads.reshape(1, -1, attention.embed_dim))


class Wav2Vec2(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.seen = model, list[torch.Tensor]()
        for layer in model.encoder.layers:
            narrowing = layer.feed_forward.output_dense
            narrowing.register_forward_pre_hook(lambda _, inputs: self.seen.append(inputs[0]))
            layer.register_forward_hook(lambda _, __, output: self.seen.append(output))

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        self.seen.clear()
        self.model((samples / samples.std(unbiased=False))[None])
        # Some families' layers return their hidden states in a tuple.
        seen = [(each[0] if isinstance(each, tuple) else each)[0] for each in self.seen]
        return torch.stack(list(map(_pooled, seen[::2], seen[1::2], strict=True)))


def _load(name: str, revision: str, layers: int) -> nn.Module:
    """The model, cut off above `layers`."""
    transformers.logging.set_verbosity_error()  # it would list every weight that we leave out
    source = {"revision": revision or "main", "trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(name, **source)
    if config.model_type not in USEFUL_DEPTH:
        raise ValueError(f"it is a {config.model_type}, not one of {', '.join(USEFUL_DEPTH)}")
    if layers > (depth := config.num_hidden_layers):
        raise ValueError(f"it has {depth} layers, not --layers={layers}")
    config.num_hidden_layers = layers or max(1, round(USEFUL_DEPTH[config.model_type] * depth))
    config.decoder_layers = 0
    model, loading = transformers.AutoModel.from_pretrained(
        name,
        config=config,
        dtype="float32",
        attn_implementation="eager",
        weights_only=True,
        output_loading_info=True,
        **source,
    )
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith(NEVER_RUN)):
        raise ValueError(f"its checkpoint lacks {len(missing)} weights, such as {missing[0]}")
    return (Whisper if config.model_type == "whisper" else Wav2Vec2)(model).eval()


def export_encoder(name: str, revision: str, layers: int, quantise: bool, path: Path) -> None:
    network = _load(name, revision, layers)
    chirp = torch.tensor(1000 * np.sin(np.linspace(0, 40, RATE // 4) ** 2), dtype=torch.float32)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        if not (means := network(chirp)).isfinite().all():
            raise ValueError("its outputs are not numbers")
        shapes = {"input_names": ["samples"], "dynamic_axes": {"samples": [0]}}
        torch.onnx.export(network, (chirp,), path, opset_version=20, dynamo=False, **shapes)  # type: ignore[arg-type]
    graph = onnx.load(path)
    onnx.helper.set_model_props(graph, {"probe": json.dumps(means[-1, -8:].tolist())})
    if not quantise:
        onnx.save(graph, path)
        return
    from onnxruntime.quantization import quantize_dynamic

    logging.root.addHandler(quiet := logging.NullHandler())  # or it prints advice
    # With the full range, sums overflow on processors without VNNI.
    quantize_dynamic(graph, path, ["MatMul"], per_channel=True, reduce_range=True)
    logging.root.removeHandler(quiet)
