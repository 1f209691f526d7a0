"""What is measured on each vowel token: a row of typical values, and MFTR's trimmed tracks."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from spkprofile.arrays import Array
from spkprofile.features.formants import NUM_FORMANTS, track_formants
from spkprofile.features.phones import VOWELS, Phone
from spkprofile.features.pitch import LOW_RATE, track_pitch
from spkprofile.features.spotter import RATE, Spotter

# A row of tokens. The vowel is its place in VOWELS; a frequency of 0 was not measurable.
COLUMNS = ("vowel", "start", "end", "f0", "F1", "F2", "F3", "F4")
PROBES = np.linspace(0.3, 0.7, 5)  # shares of a vowel's duration, clear of its transitions
FRAME_SECONDS = 0.01

PAPER_VOWELS = ("AA", "AE", "AO", "IY")
LEAST_TRACK_FRAMES = 3


def measure_vowels(
    spotter: Spotter, samples: Array, low_band: Array, narrowband: bool = False
) -> Array:
    """Spot and measure the vowels of 16 kHz samples, given their low band: (tokens, COLUMNS).

    Formants are tracked in the vowels alone, which is several times quicker than a whole track.
    """
    vowels = spotter(samples)
    if not vowels:
        return np.zeros((0, len(COLUMNS)), np.float32)
    times = np.concatenate(
        [np.arange(a + FRAME_SECONDS / 2, b, FRAME_SECONDS) for a, b, _ in vowels]
    )
    formants = track_formants(samples, RATE, times, narrowband=narrowband)
    return tokens_of(vowels, low_band, LOW_RATE, times, formants)


def tokens_of(
    vowels: Sequence[Phone], samples: Array, rate: int, times: Array, formants: Array
) -> Array:
    """Each vowel's median f0 and formants over its middle, given `formants` at `times`."""
    rows = [(VOWELS.index(label), start, end) for start, end, label in vowels]
    spans = np.array(rows).reshape(-1, 3)
    probes = spans[:, 1:2] + (spans[:, 2:] - spans[:, 1:2]) * PROBES
    frames = np.searchsorted((times[1:] + times[:-1]) / 2, probes)
    # Pitch changes slowly, and is dear: every second probe will do.
    used, order = np.unique(frames[:, ::2], return_inverse=True)
    f0 = track_pitch(samples, rate, times[used]).f0[order]
    measures = [_median_of_known(f0[:, :, None]), _median_of_known(formants[frames])]
    return np.hstack([spans, *measures], dtype=np.float32)


def _median_of_known(values: Array) -> Array:
    """(K, N, D) -> (K, D): the (upper) median of those above 0, or 0."""
    count, missing = values.shape[1], (values <= 0).sum(axis=1, keepdims=True)
    middle = np.minimum((count + missing) // 2, count - 1)
    return np.take_along_axis(np.sort(values, axis=1), middle, axis=1)[:, 0]


@lru_cache(maxsize=256)
def _cubic_basis(count: int) -> tuple[Array, Array]:
    basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, count), 3)
    return basis, np.linalg.pinv(basis)


def fitted_tracks(tracks: Array) -> Array:
    """The least-squares cubic of each of one token's tracks: (T, 4) -> (T, 4).

    Gaps are bridged first. A track that is more gap than not is all 0.
    """
    if not tracks.all():
        tracks, frames = tracks.copy(), np.arange(len(tracks))
        for track in tracks.T:
            known = track > 0
            track[:] = np.interp(frames, frames[known], track[known]) if known.mean() > 0.5 else 0
    basis, inverse = _cubic_basis(len(tracks))
    return basis @ (inverse @ tracks)


def middle_half(tracks: Array) -> Array:
    """Each column sorted on its own, less its lowest and highest quarters."""
    quarter = len(tracks) // 4
    return np.sort(tracks, axis=0)[quarter : len(tracks) - quarter]


def trimmed_tracks(tokens: Array, times: Array, formants: Array) -> Array:
    """An utterance's input to MFTR. A row is a place in PAPER_VOWELS, then F1 to F4 at one rank."""
    rows = [np.zeros((0, 1 + NUM_FORMANTS))]
    spans = np.searchsorted(times, tokens[:, 1:3]).tolist()
    for vowel, (first, stop) in zip(tokens[:, 0].tolist(), spans, strict=True):
        label = VOWELS[int(vowel)]
        if label in PAPER_VOWELS and stop - first >= LEAST_TRACK_FRAMES:
            ranks = middle_half(fitted_tracks(formants[first:stop]))
            rows.append(np.column_stack([np.full(len(ranks), PAPER_VOWELS.index(label)), ranks]))
    return np.vstack(rows, dtype=np.float32)
