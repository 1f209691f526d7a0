"""Ordinal regression: one output for each step of a label's range, which says if it is passed.

What tells 8 years from 12 is not what tells 50 from 60. One line for the whole range spends itself
on the largest difference, and mistakes a high voice of any age for a younger one.
"""

import numpy as np

from spkprofile.arrays import Array

ENDS = (0.002, 0.998)  # quantiles


def step_edges(labels: Array, steps: int) -> Array:
    """(steps + 1,): halfway between steps of equal width and steps with equally many labels."""
    quantiles = np.nanquantile(labels, np.linspace(*ENDS, steps + 1))
    return (quantiles + np.linspace(quantiles[0], quantiles[-1] + 1e-6, steps + 1)) / 2


def shares_passed(labels: Array, edges: Array) -> Array:
    """(N,) -> (N, steps), from 0 to 1: what a regression should learn. NaN stays NaN."""
    return ((labels[:, None] - edges[:-1]) / np.diff(edges)).clip(0, 1)


def climbed(shares: Array, edges: Array, sharpness: float) -> Array:
    """Estimated shares, (..., steps) -> labels. Steps that are surely passed, or not, add no noise.

    The result nears the median as `sharpness`, the slope at a share of a half, grows.
    """
    passed = (1 + np.tanh(2 * sharpness * (shares - 0.5))) / 2
    return edges[..., 0] + np.vecdot(passed, np.diff(edges))


def log_spread(shares: Array, edges: Array) -> Array:
    """Of the range over which estimated shares are in doubt. It is 0 for about a third of it."""
    passed = shares.clip(0, 1)
    doubtful = np.vecdot(4 * passed * (1 - passed), np.diff(edges)) / np.ptp(edges, axis=-1)
    return np.log(3 * doubtful + 0.05)
