"""The systems that `combined` can stack, and their estimates as its inputs.

They are those that a saved model can run again on new audio. MFTR and fusion are not: they
rest on phone times. DNN-postr-SVR only repeats GMM-UBM-SVR, and would bring in torch.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.errors import NotApplicable
from spkprofile.features.frames import FrameOptions
from spkprofile.features.speech import facts, facts_of_frames
from spkprofile.features.vowel_table import VOWEL_TABLE, read_vowel_table
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import read_numbers
from spkprofile.runner.fingerprints import Step, currency_check
from spkprofile.settings import read_settings
from spkprofile.systems.base import System
from spkprofile.systems.combined import combined_input
from spkprofile.systems.driver import Inputs
from spkprofile.systems.gmm_hdbc import GmmHdbc
from spkprofile.systems.joint import Joint
from spkprofile.systems.ridge import Ridge, Voice
from spkprofile.systems.svr import Svr
from spkprofile.systems.vowel_ridge import VowelRidge

VOWELS_A_SECOND = 3.0  # of speech, as the spotter finds them
FROM_MFCC = ("fstat", "static", "frames")

log = logging.getLogger(__name__)


class Member(NamedTuple):
    kind: type[System]
    reads: str  # the name of its input in `profiler.front_end`


MEMBERS = {
    "gmm_ubm_svr": Member(Svr, "fstat"),
    "dnn_var_pred": Member(Joint, "frames"),
    "gmm_hdbc": Member(GmmHdbc, "static"),
    "vowel_ridge": Member(VowelRidge, "vowels"),
    "spotted_vowels": Member(VowelRidge, "vowels"),
    "voice": Member(Voice, "voice"),
    "supervector": Member(Ridge, "supervector"),
    "encoder": Member(Ridge, "embedding"),
}


def mfccs_are_ours(data: DataDir, exp: Path) -> bool:
    """Whether the directory's frames can be made again from one utterance's audio."""
    supplied = any(
        Step("mfcc", data.path, [], products=[name]).supplied() for name in ("feats.scp", "vad.scp")
    )
    frames = exp / "ubm" / "frames.conf"
    by_speaker = frames.exists() and read_settings(FrameOptions(), frames).normalise == "speaker"
    return data.has("mfcc.conf") and not supplied and not by_speaker


def members_at_hand(exp: Path, train: DataDir, wanted: Sequence[str]) -> list[str]:
    """Those of `wanted` with current out-of-fold estimates, which one front end can serve."""
    is_current = currency_check()
    found = [n for n in wanted if any((exp / n).glob("oof/utt2*")) and is_current(exp / n / "oof")]
    unfit = {"vowel_ridge"}  # it may rest on phone times, which new audio does not have
    if "voice" not in found:
        unfit = unfit if train.has("feats.scp") else set()
    elif not mfccs_are_ours(train, exp):
        if others := {name for name in found if MEMBERS[name].reads in FROM_MFCC}:
            log.info(
                "Not stacked, as new audio cannot give their features: %s.",
                " ".join(sorted(others)),
            )
        unfit |= others
    if not (members := [name for name in found if name not in unfit]):
        raise NotApplicable(f"none of {', '.join(wanted)} has out-of-fold estimates in {exp}.")
    return members


@dataclass(frozen=True)
class MemberTables:
    exp: Path
    members: Sequence[str]
    targets: Sequence[str]
    train: DataDir  # as the members from MFCCs and vowels saw it
    augmented: str  # the name of the training directory with its copies

    def inputs(self) -> Inputs:
        return Inputs(lambda data: [self._speech_file(data), *self._tables(data)], self._read)

    def _tables(self, data: DataDir) -> list[Path]:
        folder = "oof" if data.name == self.augmented else data.name
        return [self.exp / m / folder / f"utt2{t}" for t in self.targets for m in self.members]

    def _speech_file(self, data: DataDir) -> Path:
        """What says how much speech an utterance holds."""
        if "voice" in self.members:
            return self.exp / "voice" / data.name / "facts.scp"
        data = self.train if data.name == self.augmented else data
        return data / ("vad.scp" if data.has("vad.scp") else VOWEL_TABLE)

    def _facts(self, data: DataDir) -> Mapping[str, Array]:
        path = self._speech_file(data)
        if not path.exists():
            raise NotApplicable(f"{path} has not been made.")
        if path.name == VOWEL_TABLE:
            return {u: facts(len(v) / VOWELS_A_SECOND) for u, v in read_vowel_table(path).items()}
        if path.name == "vad.scp":
            return {utt: facts_of_frames(voiced) for utt, voiced in ScpTable(path).items()}
        return ScpTable(path)

    def _read(self, data: DataDir) -> dict[str, Array]:
        tables = [read_numbers(path) if path.exists() else {} for path in self._tables(data)]
        return {
            utt: combined_input(known, np.array([table.get(utt, np.nan) for table in tables]))
            for utt, known in self._facts(data).items()
            if any(utt in table for table in tables)
        }
