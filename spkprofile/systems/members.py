"""Which systems `combined` stacks in a recipe, and their estimates as its inputs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spkprofile.arrays import Array
from spkprofile.errors import NotApplicable
from spkprofile.extractors.base import SHARED_FOLDER
from spkprofile.extractors.mfcc import Frames
from spkprofile.extractors.voice import SpeechFacts
from spkprofile.features.vowel_table import VOWEL_TABLE, read_vowel_table
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import read_numbers
from spkprofile.runner.fingerprints import currency_check
from spkprofile.systems.combined import EXTRAS, Opinions
from spkprofile.systems.driver import Inputs
from spkprofile.systems.registry import FROM_VOWEL_TABLE, KERNEL, extractor_of, system_of

VOWELS_A_SECOND = 3.0  # of speech, as the spotter finds them

log = logging.getLogger(__name__)


def members_at_hand(exp: Path, train: DataDir, wanted: Sequence[str]) -> list[str]:
    """Those of `wanted` with current out-of-fold estimates, which one front end can serve."""
    is_current = currency_check()
    found = [n for n in wanted if any((exp / n).glob("oof/utt2*")) and is_current(exp / n / "oof")]
    if len(found) > 1 or train.has("feats.scp"):
        found = [name for name in found if name != FROM_VOWEL_TABLE]
    extractors = {
        name: extractor_of(name).load(exp / name, train) for name in found if name != KERNEL
    }
    if KERNEL in found or any(not extractor.lacks for extractor in extractors.values()):
        unfit = [name for name, e in extractors.items() if isinstance(e, Frames) and e.lacks]
        if unfit:
            log.info("Not stacked, as new audio cannot give their features: %s.", " ".join(unfit))
        found = [name for name in found if name not in unfit]
    if not found:
        raise NotApplicable(f"none of {', '.join(wanted)} has out-of-fold estimates in {exp}.")
    return found


@dataclass(frozen=True)
class MemberTables:
    exp: Path
    members: Sequence[str]
    targets: Sequence[str]
    train: DataDir  # as the members from MFCCs and vowels saw it
    augmented: str  # the name of the training directory with its copies

    def estimates(self) -> Inputs:
        return Inputs(self._tables, self._estimates)

    def facts(self) -> Inputs:
        return Inputs(lambda data: [self._speech_file(data)], self._facts)

    def _tables(self, data: DataDir) -> list[Path]:
        """By level, then field of `Opinions`, then target, then member."""
        folder = "oof" if data.name == self.augmented else data.name
        return [
            self.exp
            / name
            / folder
            / f"{level if system_of(name).pools else 'utt'}2{target}{extra}"
            for level in ("utt", "spk")
            for extra in ("", *(f"_{name}" for name in EXTRAS))
            for target in self.targets
            for name in self.members
        ]

    def _estimates(self, data: DataDir) -> dict[str, Array]:
        columns, utt2spk = [], data.utt2spk
        for path in self._tables(data):
            table = read_numbers(path) if path.exists() else {}
            keys = utt2spk.values() if path.name.startswith("spk") else utt2spk
            columns.append([table.get(key, np.nan) for key in keys])
        shape = len(utt2spk), 2, len(Opinions._fields), len(self.targets), -1
        inputs = zip(utt2spk, np.array(columns, np.float32).T.reshape(shape), strict=True)
        return {
            utt: each for utt, each in inputs if not np.isnan(Opinions(*each[0]).estimates).all()
        }

    def _speech_file(self, data: DataDir) -> Path:
        """What says how much speech an utterance holds."""
        for name in (name for name in reversed(self.members) if name != FROM_VOWEL_TABLE):
            folder = name if name != KERNEL and extractor_of(name).has_own_step else SHARED_FOLDER
            if (self.exp / folder / self.augmented / "facts.scp").exists():
                return self.exp / folder / data.name / "facts.scp"
        data = self.train if data.name == self.augmented else data
        return data / ("vad.scp" if data.has("vad.scp") else VOWEL_TABLE)

    def _facts(self, data: DataDir) -> Mapping[str, Array]:
        path, facts = self._speech_file(data), SpeechFacts()
        if not path.exists():
            raise NotApplicable(f"{path} has not been made.")
        if path.name == VOWEL_TABLE:
            tokens = read_vowel_table(path).items()
            return {utt: np.array(facts.facts(len(v) / VOWELS_A_SECOND)) for utt, v in tokens}
        if path.name == "vad.scp":
            return {utt: np.array(facts.of_frames(x)) for utt, x in ScpTable(path).items()}
        return ScpTable(path)
