"""Forced alignment of an English transcript: on the spotter's phone posteriors, or by pocketsphinx.

Both take their pronunciations from CMUdict, as pocketsphinx ships it.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.errors import UserError
from spkprofile.features import spotter
from spkprofile.features.phones import VOWELS, Phone

RATE = 16000
FRAME_SECONDS = 0.01
FRAME_OFFSET = 0.0078  # a 25.6 ms frame stands for the 10 ms around its centre

# The spotter's outputs, in order.
PHONES = (*VOWELS, *"B CH D DH F G HH JH K L M N NG P R S SH SIL T TH V W Y Z ZH".split())  # noqa: SIM905
PAUSE = ((), (PHONES.index("SIL"),))  # may come between words
LEAST_FRAMES = 2  # of the spotter's, in a phone
LEAST_POSTERIOR = 1e-4  # so that one frame cannot rule a path out
WORST_FIT = -2.0  # log posterior a frame of speech, against the best path with no text
MOST_CELLS = 20_000_000  # phones times frames, which is about three minutes of speech

Pronunciations = Sequence[Sequence[int]]


def aligner_installed() -> bool:
    return find_spec("pocketsphinx") is not None


def _require_pocketsphinx() -> None:
    if not aligner_installed():
        raise UserError("Forced alignment needs pocketsphinx: pip install 'spkprofile[align]'.")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+(?:'\w+)*", text.lower().replace("’", "'"))


class _Path(NamedTuple):
    """One pronunciation's Viterbi scores, at each boundary between frames."""

    phones: Sequence[int]
    entries: list[Array]  # for each phone, the score of starting it, less its running sum
    exits: Array


def viterbi(scores: Array, words: Sequence[Pronunciations]) -> list[tuple[int, int, int]]:
    """The best path through (T, phones) that says each word one way: (start, end, phone) rows.

    There are none if the frames are too few. A phone's score over a span is a difference of
    running sums, so the search takes one vectorised step a phone, rather than one a frame.
    """
    sums = np.pad(np.cumsum(scores, axis=0, dtype=float), ((1, 0), (0, 0))).T.copy()
    reached = np.append(0, np.full(len(scores), -np.inf))
    lattice = []
    for pronunciations in words:
        paths = []
        for phones in pronunciations:
            exits, entries = reached, []
            for phone in phones:
                entries.append(exits - sums[phone])
                exits = sums[phone].copy()
                exits[:LEAST_FRAMES] = -np.inf
                exits[LEAST_FRAMES:] += np.maximum.accumulate(entries[-1][:-LEAST_FRAMES])
            paths.append(_Path(phones, entries, exits))
        lattice.append(paths)
        reached = np.maximum.reduce([path.exits for path in paths])
    if reached[-1] == -np.inf:
        return []
    spans, end = [], len(scores)
    for paths in reversed(lattice):
        best = paths[np.argmax([path.exits[end] for path in paths])]
        for phone, entry in zip(best.phones[::-1], best.entries[::-1], strict=True):
            start = int(entry[: end - LEAST_FRAMES + 1].argmax())
            spans.append((start, end, phone))
            end = start
    return spans[::-1]


@cache
def _lexicon() -> dict[str, list[str]]:
    from pocketsphinx import get_model_path

    lexicon = defaultdict(list)
    with open(get_model_path("en-us/cmudict-en-us.dict"), encoding="utf-8") as lines:
        for line in lines:
            word, _, phones = line.partition(" ")
            lexicon[word.partition("(")[0]].append(phones)  # read(2) is another way to say read
    return dict(lexicon)


class SpotterAligner:
    def __init__(self) -> None:
        _require_pocketsphinx()
        self._lexicon, self._spotter = _lexicon(), spotter.shipped_spotter()

    def __call__(self, samples: Array, text: str) -> list[Phone]:
        """The phones of 16 kHz `samples`: none if a word is unknown or the text does not fit."""
        times = (np.arange(int(len(samples) / RATE / spotter.SHIFT)) + 0.5) * spotter.SHIFT
        said = [self._lexicon.get(word, []) for word in _words(text)]
        if not (said and all(said) and len(times) and samples.any()):
            return []
        words: list[Pronunciations] = [PAUSE]
        for ways in said:
            words += [[[PHONES.index(phone) for phone in way.split()] for way in ways], PAUSE]
        if len(times) * sum(len(phones) for word in words for phones in word) > MOST_CELLS:
            return []
        features = spotter.normalised(spotter.band_powers(samples, times))
        posteriors = self._spotter.posteriors(features)
        scores = np.log(posteriors / posteriors.max(axis=1, keepdims=True) + LEAST_POSTERIOR)
        spans = viterbi(scores, words)
        speech = sum(end - start for start, end, phone in spans if PHONES[phone] != "SIL")
        if sum(scores[start:end, phone].sum() for start, end, phone in spans) < WORST_FIT * speech:
            return []
        return [Phone(a * spotter.SHIFT, b * spotter.SHIFT, PHONES[phone]) for a, b, phone in spans]


class Aligner:
    """pocketsphinx, with its US English model."""

    def __init__(self) -> None:
        _require_pocketsphinx()
        from pocketsphinx import Decoder

        # Shortlisting Gaussians every second frame (ds) nearly halves the time, and moves little.
        self._decoder = Decoder(samprate=RATE, lm=None, bestpath=False, ds=2, loglevel="FATAL")

    def __call__(self, samples: Array, text: str) -> list[Phone]:
        """The phones of 16 kHz `samples`: none if a word is unknown or the text does not fit."""
        decoder, words = self._decoder, _words(text)
        if not (words and samples.any() and all(map(decoder.lookup_word, words))):
            return []
        audio = (samples * (20000 / np.abs(samples).max())).astype("<i2").tobytes()
        decoder.reinit_feat()  # or the noise estimate of one utterance would carry to the next
        try:
            decoder.set_align_text(" ".join(words))
            self._decode(audio)  # finds the words and their pronunciations
            decoder.set_alignment()
            self._decode(audio)  # finds the phones within them
        except RuntimeError:
            return []
        phones = []
        for phone in decoder.get_alignment().phones():
            start = phone.start * FRAME_SECONDS + FRAME_OFFSET
            phones.append(Phone(start, start + phone.duration * FRAME_SECONDS, phone.name))
        return phones

    def _decode(self, audio: bytes) -> None:
        self._decoder.start_utt()
        self._decoder.process_raw(audio, full_utt=True)
        self._decoder.end_utt()
