"""Modified formant track regression (Williams and Hansen 2013)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from spkprofile.arrays import Array
from spkprofile.features.formants import NUM_FORMANTS
from spkprofile.features.vowels import PAPER_VOWELS
from spkprofile.models.weights import Weights
from spkprofile.settings import require
from spkprofile.systems.base import Batch, Estimates, System

FORMANT_COUNTS = (NUM_FORMANTS - 1, NUM_FORMANTS)  # a frame with no F4 has a line of its own
LEAST_FRAMES = 2 * (NUM_FORMANTS + 1)


@dataclass(frozen=True)
class MftrOptions:
    """The paper gives neither, so one of each is chosen on the training folds."""

    trim_shares: tuple[float, ...] = (0.1, 0, 0.25)  # of the frames, dropped at each end
    spread_limits: tuple[float, ...] = (0.25, 0, 0.1, 0.5, 10)  # in the target's own spreads

    def __post_init__(self) -> None:
        shares, limits = self.trim_shares, self.spread_limits
        require(
            bool(shares) and all(0 <= share < 0.5 for share in shares),
            "--trim-shares are from 0 to under 0.5",
        )
        require(min(limits, default=-1) >= 0, "--spread-limits are 0 or more")


def trimmed_means(values: Array, groups: Array, count: int, share: float) -> Array:
    """The mean of each of `count` groups less `share` of it at each end; NaN for an empty one."""
    known = ~np.isnan(values)
    values, groups = values[known], groups[known]
    sums = np.append(0, np.cumsum(values[np.lexsort((values, groups))]))
    sizes = np.bincount(groups, minlength=count)
    ends, dropped = np.cumsum(sizes), (share * sizes + 1e-9).astype(int)
    kept = np.where(sizes > 0, sizes - 2 * dropped, np.nan)
    return (sums[ends - dropped] - sums[ends - sizes + dropped]) / kept


def across_vowels(estimates: Array, limit: float) -> Array:
    """(N, vowels) -> (N,): the median of those known if they spread over `limit`, else the mean."""
    counts = (~np.isnan(estimates)).sum(axis=1)
    divisors = np.where(counts > 0, counts, np.nan)
    means = np.nansum(estimates, axis=1) / divisors
    spreads = np.sqrt(np.nansum((estimates - means[:, None]) ** 2, axis=1) / divisors)
    ordered, rows = np.sort(estimates, axis=1), np.arange(len(estimates))
    medians = (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2
    return np.where(spreads > limit, medians, means)


def _frames(batch: Batch) -> tuple[Array, Array, Array]:
    """For every frame: its utterance's row, its vowel, and [1, F1 to F4 in kHz]."""
    parts = [tracks.reshape(-1, 1 + NUM_FORMANTS) for tracks in batch.arrays()]
    frames, rows = np.vstack(parts), np.repeat(np.arange(len(parts)), [len(p) for p in parts])
    design = np.column_stack([np.ones(len(frames)), frames[:, 1:] / 1000])
    return rows, frames[:, 0].astype(int), design


def _line(design: Array, labels: Array) -> Array:
    """Least squares on the frames that are whole and labelled; NaN if they are too few."""
    usable = (design > 0).all(axis=1) & ~np.isnan(labels)
    if usable.sum() < LEAST_FRAMES:
        return np.full(design.shape[1], np.nan)
    return np.linalg.lstsq(design[usable], labels[usable], rcond=None)[0]


class Mftr(System):
    """An input is an utterance's `trimmed_tracks`. The extras are each vowel's own estimate."""

    Options = MftrOptions
    judged_by = "spk"

    def variants(self, batch: Batch, target: str) -> Sequence[tuple[float, float]]:
        return list(product(self.options.trim_shares, self.options.spread_limits))

    def _fit(self, batch: Batch) -> Weights:
        rows, vowels, design = _frames(batch)
        weights: Weights = {}
        for target in {head.target for head in self.heads}:
            labels = batch.labels[target][rows]
            weights[f"{target}.spread"] = np.array(np.nanstd(batch.labels[target]))
            for count in FORMANT_COUNTS:
                frames = (vowels == vowel for vowel in range(len(PAPER_VOWELS)))
                lines = [_line(design[own, : 1 + count], labels[own]) for own in frames]
                weights[f"{target}.lines{count}"] = np.array(lines)
        return weights

    def predict(self, batch: Batch) -> Estimates:
        rows, vowels, design = _frames(batch)
        targets = {head.target for head in self.heads}
        by_frame = {target: self._by_frame(target, vowels, design) for target in targets}
        utt, utt_vowels = self._pooled(by_frame, vowels, rows, len(batch))
        speakers = batch.speaker_index[rows]
        spk, spk_vowels = self._pooled(by_frame, vowels, speakers, len(batch.speaker_ids))
        alone = map(Estimates, utt_vowels, spk_vowels, strict=True)
        return Estimates(utt, spk, dict(zip(map(str.lower, PAPER_VOWELS), alone, strict=True)))

    def _by_frame(self, target: str, vowels: Array, design: Array) -> Array:
        estimates = np.full(len(design), np.nan)
        for count in FORMANT_COUNTS:
            used, lines = design[:, : 1 + count], self.weights[f"{target}.lines{count}"]
            better = np.einsum("ij,ij->i", used, lines[vowels])
            estimates = np.where((used > 0).all(axis=1) & ~np.isnan(better), better, estimates)
        return estimates

    def _pooled(
        self, by_frame: dict[str, Array], vowels: Array, groups: Array, count: int
    ) -> tuple[Array, Array]:
        """Estimates from all vowels, (count, heads), and from each, (vowels, count, heads)."""
        width = len(PAPER_VOWELS)
        cells = groups * width + vowels
        means = {
            (target, share): trimmed_means(by_frame[target], cells, count * width, share)
            for target, share in {(head.target, head.variant[0]) for head in self.heads}
        }
        alone, together = [], []
        for target, (share, limit) in self.heads:
            alone.append(means[target, share].reshape(count, width))
            together.append(across_vowels(alone[-1], limit * self.weights[f"{target}.spread"]))
        return np.transpose(together), np.transpose(alone)
