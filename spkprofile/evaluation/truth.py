"""A data directory's labels as rows, which any system's estimates can be lined up with."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields
from statistics import fmean

import numpy as np

from spkprofile.arrays import Array
from spkprofile.kaldi.copies import Copies
from spkprofile.kaldi.datadir import EVERYONE, DataDir
from spkprofile.kaldi.edit import Tables

LEVELS = ("utt", "spk")
SEXES = ("m", "f", EVERYONE)


@dataclass(frozen=True)
class Truth:
    """One row for each labelled utterance, or for each labelled speaker."""

    keys: Array
    values: Array
    people: Array  # a number for each person: what is resampled
    sexes: Array  # m, f, or `all` where it is not known
    sex_given: Array  # false where it was estimated, or is not known
    ranges: Array  # (N, 2): the ends, where the value is the midpoint of a range; else NaN

    @classmethod
    def of(cls, data: DataDir, target: str, level: str) -> Truth:
        """A speaker whose label varies by utterance has the mean of those labels."""
        labels = data.labels(target)
        ranges = data.ranges(target).items()
        lows, highs = {utt: r.low for utt, r in ranges}, {utt: r.high for utt, r in ranges}
        if level == "spk":
            labels, lows, highs = (speaker_means(x, data.utt2spk) for x in (labels, lows, highs))
        ends = [(lows.get(key, math.nan), highs.get(key, math.nan)) for key in labels]
        speakers = [data.utt2spk[key] for key in labels] if level == "utt" else list(labels)
        given = data.spk2gender
        tables = Tables()
        tables.update(utt2spk=data.utt2spk, utt2uniq=data.table("utt2uniq"))
        person = Copies(tables).person
        return cls(
            np.array(list(labels), str),
            np.array(list(labels.values()), float),
            np.unique([person[speaker] for speaker in speakers], return_inverse=True)[1],
            np.array([given.get(speaker, data.spk2cohort[speaker]) for speaker in speakers], str),
            np.array([speaker in given for speaker in speakers], bool),
            np.array(ends, float).reshape(-1, 2),
        )

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Array) -> Truth:
        return Truth(*(getattr(self, field.name)[rows] for field in fields(self)))

    def line_up(self, table: Mapping[str, float]) -> Array:
        """(N,): the table's value for each row, or NaN."""
        return np.array([table.get(key, np.nan) for key in self.keys.tolist()], float)

    def rows(self, sex: str, *estimates: Array) -> Array:
        """(N,): true for the rows of this sex (or `all`) that have every one of `estimates`."""
        of_sex = (self.sexes == sex) | (sex == EVERYONE)
        return np.all([of_sex, *(~np.isnan(each) for each in estimates)], axis=0)

    def within_range(self, estimates: Array) -> float:
        """The share of (N,) estimates that lie in their row's range. NaN if no row has one."""
        (low, high), ranged = self.ranges.T, ~np.isnan(self.ranges[:, 0])
        if not ranged.any() or np.isnan(estimates[ranged]).any():
            return math.nan
        return float(((low <= estimates) & (estimates <= high))[ranged].mean())

    @property
    def sex_groups(self) -> list[str]:
        """The sexes to report apart: just `all`, unless everyone's is known."""
        if self.sex_source == "none":
            return [EVERYONE]
        return [sex for sex in SEXES if (self.sexes == sex).any()]

    @property
    def sex_source(self) -> str:
        """`given`, `estimated` if any row's was, or `none` if any row has none."""
        if (self.sexes == EVERYONE).any():
            return "none"
        return "given" if self.sex_given.all() else "estimated"


def speaker_means(by_utt: Mapping[str, float], utt2spk: Mapping[str, str]) -> dict[str, float]:
    values = defaultdict(list)
    for utt, value in by_utt.items():
        if utt in utt2spk:
            values[utt2spk[utt]].append(value)
    return {speaker: fmean(values[speaker]) for speaker in sorted(values)}
