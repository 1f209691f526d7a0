"""The joint network: posteriors, first-order statistics, and a linear layer. Imports torch.

The output is linear in the statistics, so it is the time mean of one value a frame,
y_t = sum_j p(j|x_t) (w_j . x_t) + b. Overlapping windows share these values, and the wide
statistics are never formed.
"""

import copy
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from spkprofile.arrays import Array
from spkprofile.models.network_options import JointNetOptions
from spkprofile.models.posterior_net import BLOCK, Dropout, PosteriorNet
from spkprofile.models.training import Adam, resumable_epochs, warm_cosine
from spkprofile.progress import progress

RESCALED_UTTS = 1000
STEEPEST = 1.25  # a steeper line is a sign of a network that has learnt its speakers by heart

log = logging.getLogger(__name__)


class JointNet(nn.Module):
    def __init__(self, posterior_net: PosteriorNet, outputs: int) -> None:
        super().__init__()
        self.posterior_net = posterior_net
        dim, components = posterior_net.sizes[0], posterior_net.sizes[-1]
        self.output = nn.Linear(components * dim, outputs)

    def forward(self, frames: Tensor) -> Tensor:
        """(T, D) -> each frame's value, (T, outputs)."""
        posteriors = self.posterior_net.probabilities(frames)
        weights = self.output.weight.view(self.output.out_features, posteriors.shape[1], -1)
        return ((posteriors @ weights) * frames).sum(dim=2).T + self.output.bias

    def tensor(self, array: Array) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.output.bias.device)

    @torch.no_grad()
    def estimate(self, frames: Array, options: JointNetOptions) -> tuple[Array, Array]:
        """An utterance's estimates when run whole, and as the mean of its windows."""
        values = torch.cat([self(block) for block in self.tensor(frames).split(BLOCK)])
        whole, windowed = values.mean(dim=0), window_means(values, options).mean(dim=0)
        return whole.cpu().numpy(), windowed.cpu().numpy()


def window_means(values: Tensor, options: JointNetOptions, stride: int = 1) -> Tensor:
    """Every `stride`th frame's values, (T, K) -> (windows, K)."""
    size = min(options.window // stride, len(values))
    return values.unfold(0, size, options.shift // stride).mean(dim=2)


def window_loss(
    network: JointNet, utterances: Sequence[Array], labels: Array, options: JointNetOptions
) -> Tensor:
    """The sum over targets of the windows' mean squared errors. `labels` may hold NaN."""
    stride = options.frame_stride
    utterances = [
        each[int(torch.randint(min(stride, len(each)), ())) :: stride] for each in utterances
    ]
    frames = network.tensor(np.concatenate(utterances))
    values = network(frames).split([len(frames) for frames in utterances])
    windows = [window_means(each, options, stride) for each in values]
    truth = network.tensor(np.repeat(labels, [len(each) for each in windows], axis=0))
    known = ~truth.isnan()
    errors = (torch.cat(windows) - truth.nan_to_num()) * known
    return (errors.square().sum(dim=0) / known.sum(dim=0).clamp(min=1)).sum()


def train_joint_net(
    network: JointNet,
    read: Callable[[int], Array],
    labels: Array,
    stops: Array,
    options: JointNetOptions,
    seed: int,
    checkpoint: Path | None = None,
) -> tuple[JointNet, Array]:
    """Train on the utterances that `stops` does not mark, and keep the best epoch on the rest.

    `read(i)` gives the frames for row i of `labels`. Rows past the end of `stops` serve only in
    the shared epochs. Also returns, for each epoch from 0, its number, its training loss and the
    stopping speakers' loss on whole utterances.
    """
    torch.set_flush_denormal(True)

    def estimates(model: JointNet, rows: Array) -> Array:
        return np.array([model.estimate(read(row), options)[0] for row in rows])

    def stopping_loss(model: JointNet) -> float:
        if not len(rows := np.flatnonzero(stops)):
            return np.nan
        squares = np.ma.masked_invalid((estimates(model, rows) - labels[rows]) ** 2)
        return float(squares.mean(axis=0).sum())

    # Few speakers make single updates noisy, so a moving average of the weights is judged.
    start, average, best = (copy.deepcopy(network).eval() for _ in range(3))
    weight_size = float(network.output.weight.detach().square().mean().sqrt())
    optimisers = {
        "hidden": Adam(network.posterior_net, options.learning_rate),
        "output": Adam(network.output, options.output_learning_rate * weight_size),
    }
    own, other_sex = np.flatnonzero(~stops), np.arange(len(stops), len(labels))
    curve = [[0, np.nan, stopping_loss(average)]]
    parts = {"network": network, "average": average, "best": best, **optimisers}
    for epoch, random in resumable_epochs(options.epochs, parts, curve, seed, checkpoint):
        _start_epoch(network, options.dropout)
        losses = []
        rows = np.append(own, other_sex) if epoch < options.shared_epochs else own
        count = -(-len(rows) // options.batch_utts)
        batches = np.array_split(random.permutation(rows), count)
        for index, batch in enumerate(progress(batches, count, f"joint net, epoch {epoch + 1}")):
            loss = window_loss(network, list(map(read, batch.tolist())), labels[batch], options)
            loss.backward()
            for optimiser in optimisers.values():
                optimiser.step(warm_cosine((epoch + index / count) / options.epochs))
            losses.append(loss.item())
            _move_toward(average, network, min(1, 1 / (options.average_epochs * count)))
        curve.append([epoch + 1, float(np.mean(losses)), stopping_loss(average)])
        log.debug("Epoch %d: loss %.2f on training windows, %.2f on stopping speakers", *curve[-1])
        if not stops.any() or curve[-1][2] < min(row[2] for row in curve[:-1]):
            best.load_state_dict(average.state_dict())
    _move_toward(best, start, options.start_share)
    if options.rescale:
        rows = np.arange(0, len(stops), 1 + len(stops) // RESCALED_UTTS)
        rescale(best, estimates(best, rows), labels[rows])
    return best, np.array(curve)


@torch.no_grad()
def _move_toward(network: JointNet, other: JointNet, share: float) -> None:
    for ours, theirs in zip(network.parameters(), other.parameters(), strict=True):
        ours.lerp_(theirs, share)


@torch.no_grad()
def rescale(network: JointNet, estimates: Array, labels: Array) -> None:
    """Fold into each output the least-squares line from its estimates to its labels."""
    for output, (ours, true) in enumerate(zip(estimates.T, labels.T, strict=True)):
        ours, true = ours[~np.isnan(true)], true[~np.isnan(true)]
        if len(np.unique(ours)) > 1:
            slope = float(np.clip(np.polyfit(ours, true, 1)[0], 1, STEEPEST))
            network.output.weight[output] *= slope
            network.output.bias[output] *= slope
            network.output.bias[output] += float(true.mean() - slope * ours.mean())


def _start_epoch(network: JointNet, dropout: float) -> None:
    # Batch normalisation keeps its statistics: those of a few utterances would leak the speaker.
    network.eval()
    for layer in network.modules():
        if isinstance(layer, Dropout):
            layer.share = dropout
            layer.train()
