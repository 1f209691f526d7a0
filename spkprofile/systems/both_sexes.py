"""Systems that learn from both sexes at once, and are told the sex as their inputs' last column.

With a few hundred speakers, what the sexes share is worth more than a model for each.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from spkprofile.arrays import Array
from spkprofile.kaldi.datadir import EVERYONE, DataDir
from spkprofile.systems.base import System
from spkprofile.systems.driver import Driver, Inputs

SIGN = {"m": -1, EVERYONE: 0, "f": 1}
CORPORA = "spk2corpus"  # optional: where each speaker is from, when corpora are pooled
COPIES = (
    "utt2copy"  # a copy's place, from 1, among its speaker's of that kind; and its kind in words
)


def with_sex(array: Array, cohort: str) -> Array:
    column = np.full((*array.shape[:-1], 1), SIGN[cohort], array.dtype)
    return np.concatenate([array, column], axis=-1)


@dataclass(frozen=True)
class Origins:
    """Where the training speakers are from."""

    corpora: Mapping[str, str] = field(default_factory=dict)
    copies: Collection[str] = ()  # the speakers that degraded copies pose as

    @classmethod
    def of(cls, data: DataDir) -> "Origins":
        return cls(data.table(CORPORA), {data.utt2spk[utt] for utt in data.table(COPIES)})

    def corpus_of(self, speakers: Array) -> Array:
        return np.array([self.corpora.get(speaker, "") for speaker in speakers.tolist()])

    def are_copies(self, speakers: Array) -> Array:
        return np.array([speaker in self.copies for speaker in speakers.tolist()], bool)

    def weights(self, speakers: Array, seconds: Array, copy_weight: float) -> Array:
        """For rows of speech. A speaker's rows are one chunk of evidence, however many they are."""
        index = np.unique(speakers, return_inverse=True)[1]
        shares = seconds / np.bincount(index, seconds)[index]
        return shares * np.where(self.are_copies(speakers), copy_weight, 1)


class BothSexes(System):
    origins = Origins()  # set for training, and not saved


class OneCohort(DataDir):
    """A data directory as the driver should see it."""

    @cached_property
    def spk2cohort(self) -> dict[str, str]:
        return dict.fromkeys(self.utt2spk.values(), EVERYONE)


class _WithSex(Mapping[str, Array]):
    def __init__(self, inputs: Mapping[str, Array], data: DataDir) -> None:
        self.inputs = inputs
        self.cohorts = {u: data.spk2cohort[spk] for u, spk in data.utt2spk.items() if u in inputs}

    def __getitem__(self, utt: str) -> Array:
        return with_sex(self.inputs[utt], self.cohorts[utt])

    def __contains__(self, utt: object) -> bool:
        return utt in self.cohorts

    def __iter__(self) -> Iterator[str]:
        return iter(self.cohorts)

    def __len__(self) -> int:
        return len(self.cohorts)


def run_on_both_sexes(driver: Driver, train: DataDir, tests: list[DataDir]) -> None:
    """As `driver.run`, for a `BothSexes`."""
    assert isinstance(driver.system, BothSexes)
    driver.system.origins = Origins.of(train)
    files, read = driver.inputs.files, driver.inputs.read
    inputs = Inputs(files, lambda data: _WithSex(read(data), DataDir(data.path)))
    driver = replace(driver, inputs=inputs, also_reads=[*driver.also_reads, train / CORPORA])
    driver.train(OneCohort(train.path))
    for test in tests:
        driver.decode(OneCohort(test.path))
