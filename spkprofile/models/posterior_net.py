"""The network that learns the UBM's frame posteriors. Imports torch."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from spkprofile.arrays import Array
from spkprofile.models.gmm import LOWEST_LOGIT, DiagGmm
from spkprofile.models.network_options import PosteriorNetOptions
from spkprofile.models.training import (
    Adam,
    resolve_device,
    resumable_epochs,
    set_weights,
    warm_cosine,
    weights_of,
)
from spkprofile.models.weights import load_weights, save_weights
from spkprofile.progress import progress

SHUFFLED_UTTS, SHUFFLED_FRAMES = 1000, 1_000_000  # about the most in memory, and mixed, at one time
BLOCK = 2048  # frames in one forward pass

log = logging.getLogger(__name__)


class Dropout(nn.Module):
    """Dropout whose masks are cut from one random strip at random places.

    On a CPU, drawing a fresh mask costs about as much as the layer's matrix product.
    """

    SPARE = 1 << 18

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share, self.strip = share, torch.empty(0)

    def train(self, mode: bool = True) -> Dropout:
        self.strip = torch.empty(0)  # drawn anew each epoch
        return super().train(mode)

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.share):
            return values
        if len(self.strip) < values.numel() + self.SPARE:
            kept = torch.rand(2 * values.numel() + self.SPARE) >= self.share
            self.strip = (kept / (1 - self.share)).to(values.device)
        start = int(torch.randint(len(self.strip) - values.numel(), ()))
        return values * self.strip[start : start + values.numel()].view_as(values)


class PosteriorNet(nn.Sequential):
    """Frames (T, D) -> logits (T, M)."""

    def __init__(self, sizes: Sequence[int], dropout: float = 0.0) -> None:
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(sizes[:-1]):
            layers += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True)]
            layers += [nn.BatchNorm1d(outputs), Dropout(dropout)]
        super().__init__(*layers, nn.Linear(sizes[-2], sizes[-1]))
        self.sizes = list(sizes)

    def _relative(self, frames: Tensor) -> Tensor:
        logits = self(frames)
        return logits - logits.detach().amax(dim=1, keepdim=True)

    def probabilities(self, frames: Tensor) -> Tensor:
        return self._relative(frames).clamp(min=LOWEST_LOGIT).softmax(dim=1)

    @torch.no_grad()
    def logits(self, frames: Array) -> Array:
        """(T, D) -> (T, M), as `DiagGmm.logits`."""
        device = next(self.parameters()).device
        blocks = torch.tensor(frames, dtype=torch.float32, device=device).split(BLOCK)
        return torch.cat([self._relative(block) for block in blocks]).cpu().numpy()

    @torch.no_grad()
    def fold(self) -> None:
        """Merge each batch normalisation into the next layer. It runs faster, but cannot train."""
        for index, layer in enumerate(list(self)):
            if isinstance(layer, nn.BatchNorm1d):
                state, after = layer.state_dict(), self[index + 2].state_dict()
                scale = state["weight"] / (state["running_var"] + layer.eps).sqrt()
                after["bias"] += after["weight"] @ (state["bias"] - scale * state["running_mean"])
                after["weight"] *= scale
                self[index] = nn.Identity()
            elif isinstance(layer, nn.Linear):
                layer.weight.data = layer.weight.T.contiguous().T  # MKL is quicker on this layout

    def save(self, path: Path, curve: Array) -> None:
        save_weights(path, {**weights_of(self), "curve": curve}, {"sizes": self.sizes})

    @classmethod
    def load(cls, path: Path, device: str = "cpu", trainable: bool = False) -> PosteriorNet:
        weights, description = load_weights(path)
        network = cls(description["sizes"])
        set_weights(network, weights)
        if not trainable:
            network.fold()
        return network.to(resolve_device(device)).eval()


def _batches(
    frames: Mapping[str, Array], options: PosteriorNetOptions, random: np.random.Generator
) -> Iterator[tuple[float, Array]]:
    """One epoch's shuffled batches, each with the share of the epoch that is over."""
    usual_length = np.mean([len(frames[utt]) for utt in sorted(frames)[:: 1 + len(frames) // 100]])
    utts = random.permutation(sorted(frames))[: math.ceil(options.epoch_frames / usual_length)]
    at_once = int(np.clip(SHUFFLED_FRAMES / usual_length, 1, SHUFFLED_UTTS))
    groups = np.array_split(utts, -(-len(utts) // at_once))
    for number, group in enumerate(groups):
        pool = np.concatenate([frames[utt] for utt in group.tolist()])
        count = max(1, len(pool) // options.batch_frames)
        batches = np.array_split(random.permutation(len(pool)), count)
        label = f"posterior network, part {number + 1} of {len(groups)}"
        for index, rows in enumerate(progress(batches, len(batches), label)):
            yield (number + index / len(batches)) / len(groups), pool[rows]


# NumPy's idle threads would spin on the cores that torch's need.
@threadpool_limits.wrap(1, "blas")
def train_posterior_net(
    frames: Mapping[str, Array],
    gmm: DiagGmm,
    options: PosteriorNetOptions,
    seed: int,
    device: str = "cpu",
    checkpoint: Path | None = None,
) -> tuple[PosteriorNet, Array]:
    """The network, and for each epoch its number and mean cross-entropy: (epochs, 2)."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    components, dim = gmm.means.shape
    where = resolve_device(device)
    network = PosteriorNet([dim, *options.hidden_sizes, components], options.dropout).to(where)
    optimiser = Adam(network, options.learning_rate)
    curve: list[list[float]] = []
    parts = {"network": network, "optimiser": optimiser}
    for epoch, random in resumable_epochs(options.epochs, parts, curve, seed, checkpoint):
        network.train()
        losses = []
        for done, batch in _batches(frames, options, random):
            wanted = torch.from_numpy(gmm.posteriors(batch)).to(where)
            loss = nn.functional.cross_entropy(network(torch.from_numpy(batch).to(where)), wanted)
            loss.backward()
            optimiser.step(warm_cosine((epoch + done) / options.epochs))
            losses.append(loss.item())
        curve.append([epoch + 1, float(np.mean(losses))])
        log.debug("Epoch %d: cross-entropy %.3f", *curve[-1])
    return network.eval(), np.array(curve)
