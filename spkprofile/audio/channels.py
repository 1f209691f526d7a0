"""Which channels of a recording hold something of their own."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spkprofile.arrays import Array

FRAME_SECONDS = 0.05
FLOOR_AND_TOP = (0.05, 0.99)  # quantiles of a channel's levels
SILENT_DB, STEADY_DB = 30.0, 10.0  # silence is this far below the loudest channel, and varies less
SAME_WAVEFORM, SAME_LEVELS = 0.7, 0.6  # correlations
ACTIVE_DB, AUDIBLE_DB = 20.0, 30.0  # below a channel's top
LEAD_DB, LEAST_LEADING_FRAMES = 10.0, 10
ECHO_FRAMES, EARLY_FRAMES = 10, 2  # by which a copy of a sound may follow it, or come before it


def distinct_channels(blocks: Iterable[tuple[Array, int]]) -> list[int]:
    """One channel for each different signal in blocks of ((T, channels), rate); never none.

    A silent channel is left out. Of copies, inverted or not, and of two microphones on one
    voice, the louder is kept. Channels are never mixed: that cancels or blends them.
    """
    products, loudness = [], []
    for block, rate in blocks:
        if block.shape[1] == 1:
            return [0]
        size = int(FRAME_SECONDS * rate)
        frames = np.array(block[: len(block) // size * size].T, np.float32, order="C")
        frames = frames.reshape(block.shape[1], -1, size)
        if frames.size:
            frames -= frames.mean(axis=2, keepdims=True)
            by_frame = np.vecdot(frames[:, None], frames[None]).astype(np.float64)
            products.append(by_frame.sum(axis=2))
            loudness.append(np.sqrt(np.diagonal(by_frame)))
    if not products:
        return [0]
    covariance, levels = np.sum(products, axis=0), np.concatenate(loudness).T
    power, waveforms = np.diag(covariance), np.abs(_correlation(covariance))

    def is_copy(own: int, other: int) -> bool:
        alike = waveforms[own, other] > SAME_WAVEFORM or _rise_together(levels[[own, other]])
        return alike and not _leads(levels[own] ** 2, levels[other] ** 2)

    loudest, *others = np.argsort(-power, kind="stable").tolist()
    floor, top = np.quantile(levels, FLOOR_AND_TOP, axis=1)
    steady = top <= floor * 10 ** (STEADY_DB / 20)
    silent = steady & (power * 10 ** (SILENT_DB / 10) <= power[loudest])
    kept = [loudest]
    for channel in others:
        if not (silent[channel] or any(is_copy(channel, other) for other in kept)):
            kept.append(channel)
    return sorted(kept)


def _rise_together(levels: Array) -> bool:
    """Of (2, T). Microphones some way apart differ in phase, but not in this.

    Frames where both are quiet do not count: two people may share a silence.
    """
    top = np.quantile(levels, FLOOR_AND_TOP[1], axis=1, keepdims=True)
    active = levels[:, (levels * 10 ** (ACTIVE_DB / 20) > top).any(axis=0)]
    return active.shape[1] > 1 and _correlation(np.cov(active))[0, 1] > SAME_LEVELS


def _leads(own: Array, other: Array) -> bool:
    """From (T,) powers: whether a channel is at times far the louder of the two, as no copy is.

    Correlation alone would lose a call's second speaker to a ringing tone, hum or hold music.
    """
    (floor, top), (other_floor, _) = (np.quantile(each, FLOOR_AND_TOP) for each in (own, other))
    own, other = own - floor, np.pad(other - other_floor, (ECHO_FRAMES, EARLY_FRAMES))
    nearby = sliding_window_view(other, ECHO_FRAMES + 1 + EARLY_FRAMES).max(axis=1)
    audible = own > max(top / 10 ** (AUDIBLE_DB / 10), floor / 4)
    return np.sum(audible & (own > nearby * 10 ** (LEAD_DB / 10))) >= LEAST_LEADING_FRAMES


def _correlation(covariance: Array) -> Array:
    spread = np.sqrt(np.diag(covariance)) + 1e-30
    return covariance / np.outer(spread, spread)
