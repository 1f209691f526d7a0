"""The extractors that learn nothing: facts about the speech, voice statistics and vowels."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file

from spkprofile.arrays import Array
from spkprofile.extractors.base import Extractor
from spkprofile.features import spotter
from spkprofile.features.chunks import HOP, RATE, ChunkOptions
from spkprofile.features.speech import Facts, Speech
from spkprofile.features.voice import Analysis, BandOptions, StatisticsOptions, voice_statistics
from spkprofile.features.vowels import measure_vowels
from spkprofile.models.weights import Weights


@dataclass(frozen=True)
class FactsOptions(ChunkOptions):
    """With those of the chunks, which all of a model's extractors share."""

    noisy_contrast_db: float = 22.0  # white noise at an SNR of about 15 dB
    short_seconds: float = 1.2


class SpeechFacts(Extractor):
    name, Options = "facts", FactsOptions

    def extract(self, speech: Speech) -> Array:
        seconds = sum(chunk.seconds for chunk in speech.chunks)
        least = self.options.noisy_contrast_db
        noisy = sum(chunk.seconds for chunk in speech.chunks if chunk.contrast_db < least)
        return np.array(self.facts(seconds, noisy > seconds / 2, speech.narrowband), np.float32)

    def facts(self, seconds: float, noisy: bool = False, telephone: bool = False) -> Facts:
        short = seconds < self.options.short_seconds
        return Facts(seconds, [telephone, noisy, short, True].index(True))

    def of_frames(self, voiced: Array) -> Facts:
        """Where there is no audio, only Kaldi's voice decisions."""
        return self.facts(float(voiced.sum()) * HOP / RATE)


def _analyse(speech: Speech, options: BandOptions) -> list[Analysis]:
    return [Analysis.of(chunk, options) for chunk in speech.chunks]


def analyses(speech: Speech, options: BandOptions) -> list[Analysis]:
    bands = BandOptions(*(getattr(options, field.name) for field in fields(BandOptions)))
    return speech.shared(_analyse, bands)


class ChunkRows(NamedTuple):
    """The outputs of `VoiceStatistics` for several utterances: a row a chunk."""

    utts: Array  # which of them the row is from
    seconds: Array
    statistics: Array

    @classmethod
    def of(cls, outputs: Iterable[Array]) -> ChunkRows:
        parts = list(outputs)
        rows, utts = np.vstack(parts), np.repeat(np.arange(len(parts)), [len(p) for p in parts])
        return cls(utts, rows[:, 0].astype(float), rows[:, 1:])

    @staticmethod
    def row(seconds: float, statistics: Array) -> Array:
        return np.append(np.float32(seconds), statistics)

    def mean(self) -> Array:
        """Of the statistics, by seconds of speech."""
        return self.seconds @ self.statistics / self.seconds.sum()

    def means(self, values: Array, groups: Array) -> Array:
        """(rows, H) -> (groups, H), by seconds of speech. `groups` has a number an utterance."""
        sums = [np.bincount(groups[self.utts], self.seconds * column) for column in values.T]
        return np.column_stack(sums) / np.bincount(groups[self.utts], self.seconds)[:, None]


class VoiceStatistics(Extractor):
    name, Options = "voice", StatisticsOptions

    def extract(self, speech: Speech) -> Array:
        return np.array(
            [
                ChunkRows.row(each.chunk.seconds, voice_statistics(each, self.options))
                for each in analyses(speech, self.options)
            ]
        )


@dataclass(frozen=True)
class SpotterOptions:
    least_confidence: float = spotter.LEAST_CONFIDENCE


class SpottedVowels(Extractor):
    """A row a vowel token. Its times count from the start of its own chunk."""

    name, Options = "vowels", SpotterOptions

    def __init__(self, options: Any = None, weights: Weights | None = None) -> None:
        super().__init__(options, weights or load_file(spotter.SHIPPED))

    @cached_property
    def _spotter(self) -> spotter.Spotter:
        return spotter.Spotter(self.weights, self.options.least_confidence)

    def extract(self, speech: Speech) -> Array:
        return np.vstack(
            [
                measure_vowels(self._spotter, chunk.samples, chunk.low_band, speech.narrowband)
                for chunk in speech.chunks
            ]
        )
