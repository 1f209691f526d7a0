"""Training the speaker embedding. Importing this module imports torch."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from spkprofile.arrays import Array
from spkprofile.features.speaker_embedding import BANDS, LAYERS, REACH, SPECTRA_A_FRAME
from spkprofile.models.weights import Weights
from spkprofile.settings import require_positive

CROP_FRAMES, CROPS_A_BATCH = 40, 128
LOGIT_SCALE = 24.0
NEPERS = math.log(10) / 10  # in a decibel of power
BACKGROUND_DB = (3, 45)  # below the mean of a crop's logs
USUAL_LOG, LOG_SPREAD = -9.0, 3.0  # of the features

log = logging.getLogger("spkprofile.train_speaker_embedding")


@dataclass(frozen=True)
class EmbeddingTraining:
    width: int = 160
    pooled_width: int = 384
    size: int = 96
    steps: int = 8000
    learning_rate: float = 0.005
    weight_decay: float = 0.1
    margin: float = 0.15  # of the additive-margin softmax
    equaliser_db: float = 4.0

    def __post_init__(self) -> None:
        require_positive(self, "width", "pooled_width", "size", "steps", "learning_rate")


class Network(nn.Module):
    """The twin of `frame_embeddings`, and their mean: (batch, T, inputs) -> (batch, D)."""

    def __init__(self, options: EmbeddingTraining) -> None:
        super().__init__()
        inner = [options.width] * (len(LAYERS) - 2)
        widths = [SPECTRA_A_FRAME * BANDS, *inner, options.pooled_width, options.size]
        self.linears = nn.ModuleList(
            nn.Linear(taps * widths[n], widths[n + 1], bias=False)
            for n, (taps, _) in enumerate(LAYERS)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for width in widths[1:])

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        hidden = (features - USUAL_LOG) / LOG_SPREAD
        for linear, norm, (taps, step) in zip(self.linears, self.norms, LAYERS[:-1], strict=False):
            count = hidden.shape[1] - (taps - 1) * step
            inputs = [hidden[:, tap * step : tap * step + count] for tap in range(taps)]
            output = norm(linear(torch.cat(inputs, 2).flatten(0, 1)))
            hidden = output.relu().unflatten(0, (-1, count))
            if hidden.shape == inputs[0].shape:
                hidden = hidden + inputs[taps // 2]
        return self.norms[-1](self.linears[-1](hidden.mean(1)))

    def weights(self) -> Weights:
        """With the normalisations folded in."""
        weights: Weights = {}
        for n, (linear, norm) in enumerate(zip(self.linears, self.norms, strict=True)):
            fused: Any = nn.utils.fuse_linear_bn_eval(linear.eval(), norm.eval())  # type: ignore[type-var, arg-type]
            weight, bias = fused.weight.detach().numpy().T, fused.bias.detach().numpy()
            if n == 0:
                weight = weight / LOG_SPREAD
                bias = bias - USUAL_LOG * weight.sum(axis=0)
            weights |= {f"weight{n}": weight.astype(np.float16), f"bias{n}": bias}
        return weights


def _colours(count: int, spread_db: float, rng: np.random.Generator) -> Array:
    """(count, 1, inputs): smooth curves over the bands, in nepers."""
    orders = np.arange(12)
    cosines = np.cos(np.pi * np.outer(orders, np.linspace(0, 1, BANDS)))
    gains = rng.normal(0, spread_db * NEPERS / np.sqrt(np.maximum(orders, 1)), (count, 12))
    return np.tile(gains @ cosines, SPECTRA_A_FRAME).astype(np.float32)[:, None]


def _disguised(crops: Array, spread_db: float, rng: np.random.Generator) -> Array:
    """Through another microphone, over another background, so that neither names a speaker."""
    count, usual = len(crops), crops.mean(axis=(1, 2), keepdims=True)
    below = NEPERS * rng.uniform(*BACKGROUND_DB, (count, 1, 1)).astype(np.float32)
    flicker = rng.gamma(2, 0.5, crops.shape[1:]).astype(np.float32)
    background = np.exp(usual - below + _colours(count, 2 * spread_db, rng)) * flicker
    return np.log(np.exp(crops) + background) + _colours(count, spread_db, rng)


def train_embedding(
    speakers: Sequence[Sequence[Array]], options: EmbeddingTraining, seed: int
) -> Weights:
    """From each speaker's copies, as `log_mel` gives them."""
    torch.manual_seed(seed)
    rng, length = np.random.default_rng(seed), CROP_FRAMES + 2 * REACH
    network = Network(options)
    centres = nn.Parameter(0.1 * torch.randn(len(speakers), options.size))
    optimiser = torch.optim.AdamW(
        [*network.parameters(), centres], weight_decay=options.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, options.learning_rate, options.steps, pct_start=0.1
    )
    # Someone with a few seconds of speech would be learnt by heart.
    shares = np.array([len(copies[0]) for copies in speakers]) ** 0.7
    for step in range(options.steps):
        labels = rng.choice(len(speakers), CROPS_A_BATCH, p=shares / shares.sum())
        crops = []
        for label in labels.tolist():
            copy = speakers[label][int(rng.integers(len(speakers[label])))]
            crops.append(copy.take(rng.integers(len(copy)) + np.arange(length), 0, mode="wrap"))
        batch = _disguised(np.array(crops, np.float32), options.equaliser_db, rng)
        embeddings = functional.normalize(network(torch.from_numpy(batch)))
        cosines, truth = embeddings @ functional.normalize(centres).T, torch.from_numpy(labels)
        cosines[range(len(truth)), truth] -= options.margin * min(3 * step / options.steps, 1)
        loss = functional.cross_entropy(LOGIT_SCALE * cosines, truth)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 200 == 0:
            log.info("Step %d of %d: loss %.2f", step, options.steps, loss.item())
    return network.weights()
