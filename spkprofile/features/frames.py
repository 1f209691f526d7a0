"""From stored features to the frames that models see: differences, normalisation, selection."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from operator import length_hint

import numpy as np

from spkprofile.arrays import Array
from spkprofile.settings import require, require_positive

SCOPES = ("utterance", "sliding", "speaker", "none")
VARIANCE_FLOOR = 1e-6


@dataclass(frozen=True)
class FrameOptions:
    delta_order: int = 2
    delta_window: int = 2
    # Over the utterance's voiced frames; over a centred window, as apply-cmvn-sliding does;
    # by the speaker's statistics in cmvn.scp, before differences, as apply-cmvn does; or not.
    normalise: str = "utterance"
    norm_vars: bool = True
    cmn_window: int = 300

    def __post_init__(self) -> None:
        require_positive(self, "delta_window", "cmn_window")
        require(self.delta_order >= 0, "--delta-order cannot be negative")
        require(self.normalise in SCOPES, f"--normalise must be one of {', '.join(SCOPES)}")


STATIC = FrameOptions(delta_order=0, normalise="none")


@cache
def _delta_filters(order: int, window: int) -> Array:
    """(order + 1, taps). Kaldi composes the filters, and applies each to the static features."""
    slope = np.arange(-window, window + 1)
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], slope / (slope @ slope)))
    return np.array([np.pad(f, order * window - len(f) // 2) for f in filters], np.float32)


def add_deltas(features: Array, order: int, window: int) -> Array:
    """(T, D) -> (T, (order + 1) * D), with the first and last frames repeated at the edges."""
    count, dim = features.shape
    reach = order * window
    padded = features.take(np.arange(-reach, count + reach), axis=0, mode="clip")
    shape, strides = (2 * reach + 1, count * dim), (dim * padded.itemsize, padded.itemsize)
    shifted = np.ndarray(shape, padded.dtype, padded, strides=strides).copy()
    orders = (_delta_filters(order, window) @ shifted).reshape(order + 1, count, dim)
    return orders.transpose(1, 0, 2).reshape(count, (order + 1) * dim)


def has_deltas(features: Array) -> bool:
    """Whether the columns of (T, D) already end in first, or first and second, differences."""
    for parts in (3, 2):
        dim, rest = divmod(features.shape[1], parts)
        if not rest:
            expected = add_deltas(features[:, :dim], 1, 2)[:, dim:].ravel()
            found = features[:, dim : 2 * dim].ravel()
            if expected @ found > 0.6 * np.linalg.norm(expected) * np.linalg.norm(found):
                return True
    return False


def _scaled(centred: Array, variances: Array, options: FrameOptions) -> Array:
    return (
        centred / np.sqrt(np.maximum(variances, VARIANCE_FLOOR)) if options.norm_vars else centred
    )


def _sliding_means(values: Array, window: int) -> Array:
    width = min(window, len(values))
    starts = np.clip(np.arange(len(values)) - window // 2, 0, len(values) - width)
    sums = np.cumsum(np.vstack([np.zeros_like(values[:1]), values]), axis=0, dtype=float)
    return (sums[starts + width] - sums[starts]) / width


def prepare_frames(
    features: Array, voiced: Array, options: FrameOptions, cmvn: Array | None = None
) -> Array:
    """(T, D) and T voice decisions -> (voiced frames, (delta_order + 1) * D), in float32."""
    voiced = np.asarray(voiced, bool)
    if not voiced.any():
        return np.zeros((0, (options.delta_order + 1) * features.shape[1]), np.float32)
    if options.normalise == "speaker":
        assert cmvn is not None
        mean, square = cmvn[:, :-1] / cmvn[0, -1]
        features = _scaled(features - mean, square - mean**2, options)
    frames = add_deltas(np.asarray(features, np.float32), options.delta_order, options.delta_window)
    if options.normalise == "sliding":
        mean, square = (_sliding_means(x, options.cmn_window) for x in (frames, frames**2))
        frames = _scaled(frames - mean, square - mean**2, options).astype(np.float32)
    frames = frames.compress(voiced, axis=0)
    if options.normalise == "utterance":
        average = np.full(len(frames), 1 / len(frames), np.float32)
        frames -= average @ frames
        frames = _scaled(frames, average @ frames**2, options)
    return frames


def runs_of[Item](utterances: Iterable[Item], least: int) -> Iterator[list[Item]]:
    """Consecutive utterances, gathered until they have `least` frames. An error has none."""
    run, frames = [], 0
    for utterance in utterances:
        run.append(utterance)
        if (frames := frames + length_hint(utterance)) >= least:
            yield run
            run, frames = [], 0
    if run:
        yield run
