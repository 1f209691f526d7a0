"""Which channels of a recording hold something of their own."""

from collections.abc import Iterable

import numpy as np

from spkprofile.arrays import Array

SILENT_DB, STEADY_DB = 30.0, 10.0  # silence is this far below the loudest channel, and varies less
SAME_CORRELATION = 0.7
SAME_LOUDNESS_CORRELATION = 0.9
LOUDNESS_FRAME_SECONDS = 0.05


def distinct_channels(blocks: Iterable[tuple[Array, int]]) -> list[int]:
    """One channel for each different signal in blocks of ((T, channels), rate); never none.

    A silent channel is left out. Of copies, inverted or not, and of two microphones on one
    voice, the louder is kept. Channels are never mixed: that cancels or blends them.
    """
    products, loudness = [], []
    for block, rate in blocks:
        if block.shape[1] == 1:
            return [0]
        size = int(LOUDNESS_FRAME_SECONDS * rate)
        frames = np.array(block[: len(block) // size * size].T, np.float32, order="C")
        frames = frames.reshape(block.shape[1], -1, size)
        if frames.size:
            frames -= frames.mean(axis=2, keepdims=True)
            by_frame = np.vecdot(frames[:, None], frames[None]).astype(np.float64)
            products.append(by_frame.sum(axis=2))
            loudness.append(np.sqrt(np.diagonal(by_frame)))
    if not products:
        return [0]
    covariance, levels = np.sum(products, axis=0), np.concatenate(loudness)
    same = np.abs(_correlation(covariance)) > SAME_CORRELATION
    if len(levels) > 1:
        # Microphones some way apart differ in phase, but rise and fall together.
        same |= _correlation(np.cov(levels.T)) > SAME_LOUDNESS_CORRELATION
    power = np.diag(covariance)
    loudest, *others = np.argsort(-power, kind="stable").tolist()
    low, high = np.quantile(levels, [0.05, 0.99], axis=0)
    steady = high <= low * 10 ** (STEADY_DB / 20)
    silent = steady & (power * 10 ** (SILENT_DB / 10) <= power[loudest])
    kept = [loudest]
    for channel in others:
        if not (silent[channel] or same[channel, kept].any()):
            kept.append(channel)
    return sorted(kept)


def _correlation(covariance: Array) -> Array:
    spread = np.sqrt(np.diag(covariance)) + 1e-30
    return covariance / np.outer(spread, spread)
