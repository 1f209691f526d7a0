"""Speech that a microphone picks up from the speaker at another."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from spkprofile.arrays import Array
from spkprofile.features.activity import SYLLABLE_FRAMES, Activity, nearby_max

LOUDER_DB = 3.0  # at least, on the speaker's own channel
COUPLING_QUANTILE, COUPLING_MARGIN_DB = 0.05, 12.0


def crosstalk(channels: Sequence[Activity]) -> Array:
    """Whether each frame holds no more than what leaks from a louder channel: (channels, T).

    Levels alone would not do: a whole channel may be far quieter, and still have its own speaker.
    """
    levels = [nearby_max(each.rms, SYLLABLE_FRAMES) for each in channels]
    speech = [each.speech for each in channels]
    leaked = np.zeros(np.shape(levels), bool)
    for own, other in permutations(range(len(channels)), 2):
        vowels = speech[other] & (2 * channels[other].rms > levels[other])
        if vowels.any():
            # The ratio is least while only the other speaks.
            ratios = channels[own].rms[vowels] / channels[other].rms[vowels]
            coupling = np.quantile(ratios, COUPLING_QUANTILE) * 10 ** (COUPLING_MARGIN_DB / 20)
            most = levels[other] * min(coupling, 10 ** (-LOUDER_DB / 20))
            leaked[own] |= speech[other] & (levels[own] < most)
    return leaked
