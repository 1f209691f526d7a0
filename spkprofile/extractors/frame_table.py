"""A data directory's stored features, as the frames that models see."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from spkprofile.arrays import Array
from spkprofile.corpora.conditions import original_of
from spkprofile.errors import NotApplicable, UserError
from spkprofile.features.frames import FrameOptions, prepare_frames
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.runner.extract import account_for, require_most


def sample_of(table: Mapping[str, Array], count: int = 100) -> list[Array]:
    """The readable entries among `count` that are spread evenly over the table."""
    entries, problem = [], "there are none."
    for key in sorted(table)[:: 1 + len(table) // count]:
        try:
            entries.append(table[key])
        except UserError as error:  # the step that needs them all names the bad ones
            problem = f"{key}: {error}"
    if not entries:
        raise UserError(f"No utterance has usable features: {problem}")
    return entries


class FrameTable(Mapping[str, Array]):
    """A data directory's prepared frames, read when asked for. A bad entry raises UserError."""

    def __init__(self, data: DataDir, options: FrameOptions) -> None:
        for table in ("feats.scp", "vad.scp"):
            if not data.has(table):
                raise NotApplicable(f"{data / table} is missing. Make it with steps/make_mfcc.py.")
        self.path, self.options = data.path, options
        self.features, self.vad = ScpTable(data / "feats.scp"), ScpTable(data / "vad.scp")
        self.utt2spk = data.table("utt2spk")
        self.cmvn: Mapping[str, Array] = {}
        if options.normalise == "speaker":
            if not data.has("cmvn.scp"):
                raise UserError(
                    f"{data / 'cmvn.scp'} is missing, and the models were trained with one. Make"
                    " it with Kaldi's steps/compute_cmvn_stats.sh."
                )
            self.cmvn = ScpTable(data / "cmvn.scp")

    @staticmethod
    def files(data: DataDir) -> list[Path]:
        """What a step that uses this table declares as its inputs."""
        return [data / table for table in ("feats.scp", "vad.scp", "cmvn.scp")]

    @staticmethod
    def shared_with_original(data: DataDir) -> tuple[DataDir, list[str]]:
        """The set that `data` is a copy of, and the utterances whose frames are the same in it."""
        # Statistics in cmvn.scp are a speaker's, so cutting one utterance changes the others.
        if not (original := original_of(data)) or data.has("cmvn.scp"):
            return data, []
        feats, vad = (
            dict(data.table(name).items() & original.table(name).items())
            for name in ("feats.scp", "vad.scp")
        )
        return original, sorted(feats.keys() & vad.keys())

    def __getitem__(self, utt: str) -> Array:
        features = self.features[utt]
        if utt not in self.vad:
            raise UserError("it is not in vad.scp.")
        voiced = self.vad[utt]
        if features.ndim != 2 or voiced.shape != features.shape[:1]:
            raise UserError(
                f"feats.scp gives it the shape {features.shape}, vad.scp {voiced.shape}."
            )
        if not voiced.any():
            raise UserError("it has no voiced frames.")
        if not np.isfinite(features).all():
            raise UserError("its features hold NaN or infinity.")
        return prepare_frames(features, voiced, self.options, self._cmvn(utt, features.shape[1]))

    def _cmvn(self, utt: str, dim: int) -> Array | None:
        if self.options.normalise != "speaker":
            return None
        stats = self.cmvn.get(self.utt2spk.get(utt, utt), self.cmvn.get(utt))
        if stats is None or stats.shape != (2, dim + 1):
            raise UserError(f"cmvn.scp has no statistics of dimension {dim} for its speaker.")
        return stats

    def restricted_to(self, utts: Iterable[str]) -> FrameTable:
        """Drop the other utterances, such as those that an earlier step found unusable."""
        entries = self.features.entries
        self.features.entries = {utt: entries[utt] for utt in utts if utt in entries}
        return self

    def attempt(self, utt: str) -> Array | UserError:
        try:
            return self[utt]
        except UserError as error:
            return error

    def account_for(self, lost: Mapping[str, str]) -> None:
        """Stop if too many utterances are `lost` or missing from feats.scp, and else name them."""
        missing = {utt: "it is not in feats.scp." for utt in self.utt2spk if utt not in self}
        require_most({**lost, **missing}, len(self) + len(missing), self.path)
        account_for(lost, len(self), self.path)

    def __contains__(self, utt: object) -> bool:
        return utt in self.features

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self.features))

    def __len__(self) -> int:
        return len(self.features)
