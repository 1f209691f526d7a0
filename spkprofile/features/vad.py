"""Voice activity from log energy, as Kaldi's compute-vad decides it."""

from dataclasses import dataclass

import numpy as np

from spkprofile.arrays import Array
from spkprofile.settings import require

# The mean log energy of a frame of 16-bit speech, from the quietest recordings to the loudest.
PLAUSIBLE_LOG_ENERGY = (8.0, 26.0)


@dataclass(frozen=True)
class VadOptions:
    """The defaults are Kaldi's."""

    vad_energy_threshold: float = 5.0
    vad_energy_mean_scale: float = 0.5
    vad_frames_context: int = 0
    vad_proportion_threshold: float = 0.6

    def __post_init__(self) -> None:
        require(self.vad_frames_context >= 0, "--vad-frames-context cannot be negative")
        require(0 < self.vad_proportion_threshold < 1, "--vad-proportion-threshold is from 0 to 1")


def voice_activity(mfcc: Array, options: VadOptions) -> Array:
    """(T, D) with log energy in column 0 -> (T,), true for speech."""
    if not len(mfcc):
        return np.zeros(0, bool)
    energy = mfcc[:, 0]
    loud = energy > options.vad_energy_threshold + options.vad_energy_mean_scale * energy.mean()
    context = options.vad_frames_context
    window, centred = np.ones(2 * context + 1, np.float32), slice(context, context + len(loud))
    votes, voters = (np.correlate(x, window, "full")[centred] for x in (loud, loud | True))
    return votes >= voters * np.float32(options.vad_proportion_threshold)


def has_log_energy(features: Array) -> bool:
    """Whether column 0 of someone else's features, (T, D), is what `voice_activity` needs.

    It is not for normalised features, C0 without --use-energy, or a filter bank.
    """
    low, high = PLAUSIBLE_LOG_ENERGY
    means = features.mean(axis=0)
    is_filter_bank = features.shape[1] > 3 and (np.abs(means[:4] - means[0]) < means[0] / 2).all()
    return bool(low < means[0] < high and features[:, 0].std() > 0.5 and not is_filter_bank)
