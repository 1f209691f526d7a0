"""Training the vowel spotter. Importing this module imports torch."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr
import torch
from torch import nn

from spkprofile.arrays import Array
from spkprofile.features.phones import VOWELS, Phone, vowel_of
from spkprofile.features.spotter import BANDS, LAYERS, RATE, REACH, SHIFT, band_powers, normalised
from spkprofile.models.weights import Weights
from spkprofile.settings import require_positive

Example = tuple[Array, list[Phone]]  # 16 kHz samples, and all of their phones

CHUNK, CHUNKS_A_BATCH = 100, 16
PIECE_SECONDS = 4.0  # long recordings are normalised in pieces, as sentences would be
MARGIN_SECONDS = 0.15  # of silence at each end
TELEPHONE_BANDS = slice(3, 23)  # those within about 300 to 3,400 Hz

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SpotterTraining:
    width: int = 128
    epochs: int = 30
    learning_rate: float = 0.003
    dropout: float = 0.1
    shuffled_share: float = 0.8  # of the recordings, in each epoch; see `_shuffled`

    def __post_init__(self) -> None:
        require_positive(self, "width", "epochs", "learning_rate")


class Network(nn.Module):
    """The twin of `Spotter`'s forward pass: (batch, BANDS, T + 2 REACH) -> (batch, classes, T)."""

    def __init__(self, classes: int, options: SpotterTraining) -> None:
        super().__init__()
        widths = [BANDS, *[options.width] * (len(LAYERS) - 1), classes]
        self.layers = nn.ModuleList(
            nn.Conv1d(widths[n], widths[n + 1], taps, dilation=dilation)
            for n, (taps, dilation) in enumerate(LAYERS)
        )
        self.dropout = nn.Dropout1d(options.dropout)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        first, *middle, last = self.layers
        hidden = first(features).relu()
        for layer in middle:
            output = self.dropout(layer(hidden).relu())
            edge = (hidden.shape[2] - output.shape[2]) // 2
            hidden = output + hidden[:, :, edge:-edge]
        return last(hidden)

    def export(self) -> Weights:
        weights = {}
        for name, value in self.layers.state_dict().items():
            number, kind = name.split(".")
            matrix = value.permute(2, 1, 0).flatten(0, 1) if kind == "weight" else value
            weights[kind + number] = matrix.numpy().astype(np.float16)
        return weights


def _distorted(bands: Array, random: np.random.Generator) -> Array:
    """Normalised features, as if through another room, microphone or telephone."""
    if random.random() < 0.4:
        colour = np.exp(np.linspace(0, random.uniform(-4, 3), BANDS))
        level = bands.mean() / colour.mean() * 10 ** -random.uniform(0.8, 3.5)
        bands = bands + level * colour * random.gamma(4, 1 / 4, bands.shape)
    if random.random() < 0.15:
        gain = np.full(BANDS, 10 ** -random.uniform(4, 8))
        gain[: TELEPHONE_BANDS.start] = 10 ** -random.uniform(0, 2)
        gain[TELEPHONE_BANDS] = 1
        bands = bands * gain
    features = normalised(bands.astype(np.float32))
    ripple = np.interp(np.arange(BANDS), np.linspace(0, BANDS, 6), random.normal(0, 0.3, 6))
    return (features * random.uniform(0.85, 1.2) + ripple).astype(np.float32)


def _shuffled(phone_of_frame: Array, random: np.random.Generator) -> Array:
    """An order of the frames that keeps each phone whole, but parts most from their neighbours.

    Where everyone reads one passage, the network would otherwise learn the passage.
    """
    runs = np.cumsum(random.random(phone_of_frame[-1] + 1) < 0.7)[phone_of_frame]
    return np.argsort(random.random(runs[-1] + 1)[runs], kind="stable")


def _frames(
    example: Example, classes: dict[str, int], shuffled_share: float, random: np.random.Generator
) -> tuple[Array, Array]:
    """Features and classes, for a tract of another length speaking at another pace."""
    samples, phones = example
    speed, pace = np.exp(random.uniform(-0.12, 0.1)), random.uniform(0.95, 1.6)
    spoken = [phone for phone in phones if phone.label.upper() != "SIL"] or phones
    first = spoken[0].start - MARGIN_SECONDS * random.uniform(0.5, 1)
    times = np.arange(max(first, 0), spoken[-1].end + MARGIN_SECONDS, SHIFT * pace)
    faster = soxr.resample(samples.astype(np.float32), RATE * speed, RATE, "LQ")
    bands = band_powers(faster, times / speed)
    pieces = np.array_split(bands, max(1, round(len(bands) * SHIFT / PIECE_SECONDS)))
    index = np.searchsorted([phone.end for phone in phones[:-1]], times)
    labels = np.array([classes[vowel_of(phone.label) or phone.label] for phone in phones])
    order = _shuffled(index, random) if random.random() < shuffled_share else slice(None)
    features = np.concatenate([_distorted(piece, random) for piece in pieces])
    return features[order], labels[index][order]


def train_spotter(examples: Sequence[Example], options: SpotterTraining, seed: int) -> Weights:
    # Naming the consonants too teaches the network how each one colours a vowel.
    others = {p.label for _, phones in examples for p in phones if not vowel_of(p.label)}
    classes = {label: number for number, label in enumerate([*VOWELS, *sorted(others)])}
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = Network(len(classes), options)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    for epoch in range(options.epochs):
        parts = [
            _frames(examples[n], classes, options.shuffled_share, random)
            for n in random.permutation(len(examples)).tolist()
        ]
        features, labels = (torch.from_numpy(np.concatenate(x)) for x in zip(*parts, strict=True))
        chunks = features.unfold(0, CHUNK + 2 * REACH, CHUNK)
        truths = labels[REACH:-REACH].unfold(0, CHUNK, CHUNK)
        batches, losses = torch.randperm(len(chunks)).split(CHUNKS_A_BATCH), []
        for number, rows in enumerate(batches, 1):
            done = (epoch + number / len(batches)) / options.epochs
            optimiser.param_groups[0]["lr"] = options.learning_rate * min(done / 0.05, 1.01 - done)
            loss = nn.functional.cross_entropy(network(chunks[rows]), truths[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        log.info(
            "Epoch %d: cross-entropy %.3f on %d frames.", epoch + 1, np.mean(losses), len(labels)
        )
    return network.export()
