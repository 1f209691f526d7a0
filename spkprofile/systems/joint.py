"""DNN-var-pred and DNN-seg-pred: the joint network, started from the SVR and the posterior net."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spkprofile.arrays import Array
from spkprofile.kaldi.archives import ScpTable
from spkprofile.models.network_options import JointNetOptions
from spkprofile.models.weights import Weights
from spkprofile.systems.base import Batch, Estimates, System
from spkprofile.systems.svr import Svr

if TYPE_CHECKING:
    from spkprofile.models.joint_net import JointNet

WINDOWED = "windowed"  # the extra that holds DNN-seg-pred


@dataclass(frozen=True)
class Start:
    """The files that training starts from."""

    posterior_net: Path
    svrs: Path  # GMM-UBM-SVR's model folder
    stats: Path  # and the statistics that it was trained on
    sex_groups: Callable[[], list[Batch]] = list  # each one's training set, for the shared epochs
    spk2fold: Mapping[str, str] = field(default_factory=dict)


def stopping_rows(batch: Batch, share: float) -> Array:
    """(N,): the utterances of speakers spread evenly over the range of the first target."""
    speakers = len(batch.speaker_ids)
    count = min(max(share > 0, round(share * speakers)), speakers - 1)
    ranked = np.argsort(batch.speaker_means(next(iter(batch.labels.values()))), kind="stable")
    chosen = ranked[((np.arange(count) + 0.5) * speakers / max(count, 1)).astype(int)]
    stops = np.isin(batch.speaker_index, chosen)
    for labels in batch.labels.values():
        if np.isnan(labels[~stops]).all():  # a rare label is worth more in training
            stops &= np.isnan(labels)
    return stops


class Joint(System):
    Options = JointNetOptions
    training_modules = ("sklearn.svm", "spkprofile.models.joint_net")
    decoding_modules = ("spkprofile.models.joint_net",)

    def __init__(
        self, options: JointNetOptions | None = None, seed: int = 0, start: Start | None = None
    ) -> None:
        super().__init__(options, seed)
        self.start = start

    def _fit(self, batch: Batch) -> Weights:
        from spkprofile.models.joint_net import train_joint_net
        from spkprofile.models.training import weights_of

        stops = stopping_rows(batch, self.options.stop_share)
        utts = batch.utts.tolist()
        name = f"{batch.sex_group}-{zlib.crc32(' '.join(utts).encode())}.pt"
        labels = [self._labels(batch)]
        for other in self._other_sexes(batch):
            # Moved to this sex's mean, so that only what varies within a sex is learnt from them.
            theirs = np.ma.masked_invalid(self._labels(other))
            labels.append((theirs - theirs.mean(axis=0)).filled(np.nan) + np.nanmean(labels[0], 0))
            utts += other.utts.tolist()
        network, curve = train_joint_net(
            self.starting_network(batch[~stops]),
            lambda row: batch.inputs[utts[row]],
            np.vstack(labels),
            stops,
            self.options,
            self.seed,
            self.scratch / name if self.scratch else None,
        )
        return weights_of(network) | {
            "sizes": np.array(network.posterior_net.sizes),
            "curve": curve,
        }

    def _labels(self, batch: Batch) -> Array:
        return np.column_stack([batch.labels[head.target] for head in self.heads])

    def _other_sexes(self, batch: Batch) -> list[Batch]:
        """Without any fold that `batch` leaves out, which may be a whole language or site."""
        if not (self.start and self.options.shared_epochs):
            return []
        others, folds = {b.sex_group: b for b in self.start.sex_groups()}, self.start.spk2fold
        own = others.pop(batch.sex_group)
        labelled = own.speakers[~np.isnan(self._labels(own)).all(axis=1)]
        left_out = {folds[s] for s in np.setdiff1d(labelled, batch.speakers).tolist()}
        kept = (
            each[np.array([folds.get(s) not in left_out for s in each.speakers.tolist()])]
            for each in others.values()
        )
        return list(filter(len, kept))

    def starting_network(self, batch: Batch) -> JointNet:
        import torch

        from spkprofile.models.joint_net import JointNet
        from spkprofile.models.posterior_net import PosteriorNet
        from spkprofile.models.training import resolve_device, set_weights

        assert self.start
        torch.manual_seed(self.seed)
        posterior_net = PosteriorNet.load(self.start.posterior_net, trainable=True)
        if self.options.random_start:
            posterior_net = PosteriorNet(posterior_net.sizes)
        network = JointNet(posterior_net, len(self.heads))
        if self.options.random_start:
            set_weights(network.output, self._random_layer(batch, posterior_net.sizes))
        else:
            set_weights(network.output, self._starting_layer(batch, self.start))
        return network.to(resolve_device(self.device)).eval()

    def _random_layer(self, batch: Batch, sizes: list[int]) -> Weights:
        """On the labels' scale, or the ablation would show only that they are far from 0."""
        labels, dim = self._labels(batch), sizes[0]
        noise = np.random.default_rng(self.seed).normal(size=(len(self.heads), dim * sizes[-1]))
        weight = noise * np.nanstd(labels, axis=0)[:, None] / dim**0.5
        return {"weight": weight, "bias": np.nanmean(labels, axis=0)}

    def _starting_layer(self, batch: Batch, start: Start) -> Weights:
        # Refitted without the stopping speakers. An SVR that had seen them would start with a
        # falsely low error on them, and training would stop at once.
        svr = Svr.load(start.svrs / f"{batch.sex_group}.safetensors")
        chosen = {head.target: head for head in svr.heads}
        svr.fit(
            replace(batch, inputs=ScpTable(start.stats)), [chosen[h.target] for h in self.heads]
        )
        return {"weight": svr.weights["weights"], "bias": svr.weights["biases"]}

    def predict(self, batch: Batch) -> Estimates:
        from spkprofile.models.joint_net import JointNet
        from spkprofile.models.posterior_net import PosteriorNet
        from spkprofile.models.training import resolve_device, set_weights

        network = JointNet(PosteriorNet(self.weights["sizes"].tolist()), len(self.heads))
        set_weights(network, self.weights)
        network.posterior_net.fold()
        network.to(resolve_device(self.device)).eval()
        both = np.array(
            [network.estimate(frames, self.options) for frames in batch.arrays()], float
        )
        return Estimates(both[:, 0], extras={WINDOWED: Estimates(both[:, 1])})
