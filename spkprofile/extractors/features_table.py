"""A data directory's MFCCs and voice activity: made from its audio, or someone's own."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.read import read_utterances
from spkprofile.corpora.framing import framing, stated_settings
from spkprofile.errors import UserError
from spkprofile.extractors.frame_table import sample_of
from spkprofile.features.mfcc import Mfcc, MfccOptions
from spkprofile.features.vad import VadOptions, has_log_energy, voice_activity
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.runner.extract import Rows, extract
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Runner
from spkprofile.settings import read_settings, write_settings

UTTS_AT_ONCE = 16
UTTS_COMPARED = 8
# Of loud frames, in standard deviations. Dither and Kaldi's compression stay well under this.
LARGEST_MISMATCH = 0.1
EVERY_FRAME = VadOptions(vad_energy_threshold=-1000, vad_energy_mean_scale=0)

log = logging.getLogger(__name__)


def has_own_features(data: DataDir) -> bool:
    """Whether feats.scp is someone's own, and not made here."""
    return Step("mfcc", data.path, [], products=["feats.scp"]).supplied()


@dataclass(frozen=True)
class Features:
    mfcc: MfccOptions
    vad: VadOptions
    jobs: Runner

    def make(self, data: DataDir) -> None:
        """Writes whichever of feats.scp and vad.scp is not supplied."""
        settings = {"mfcc": self.mfcc, "vad": self.vad}
        step = Step("mfcc", data.path, data.audio_files(), settings, ["feats.scp"])
        if step.due():
            self._from_audio(data, step)
        elif step.supplied():
            self._vad_of_supplied(data)

    def make_like(self, train: DataDir, data: DataDir) -> None:
        """As `make`, for a set that models of `train` will score: other features are refused."""
        if data.path.samefile(train.path):
            return self.make(data)
        if has_own_features(data):
            self._require_alike(train, data)
        elif has_own_features(train):
            return self._matched_to(train, data).make(data)
        return self.make(data)

    def _matched_to(self, train: DataDir, data: DataDir) -> Features:
        stated = stated_settings(train)
        mfcc = read_settings(MfccOptions(), stated) if stated else self.mfcc
        if not _explains(mfcc, train, stated=bool(stated)):
            fault = f"{stated} does not give" if stated else "nothing says how to make"
            raise UserError(
                f"{data.path} has only audio, and {fault} the features of {train.path}. Give it a"
                " feats.scp made in the same way, or put the settings of the training features in"
                " conf/mfcc.conf inside their data directory."
            )
        vad = self.vad
        if (train / "conf/vad.conf").exists():
            vad = read_settings(VadOptions(), train / "conf/vad.conf")
        elif all(voiced.all() for voiced in sample_of(ScpTable(train / "vad.scp"))):
            vad = EVERY_FRAME
        return replace(self, mfcc=mfcc, vad=vad)

    def _require_alike(self, train: DataDir, data: DataDir) -> None:
        theirs = stated_settings(data)
        if not has_own_features(train):
            alike = _explains(
                self.mfcc, data, stated=bool(theirs) and _same(framing(data), self.mfcc)
            )
        else:
            alike = not (theirs and stated_settings(train)) or _same(framing(data), framing(train))
        if not alike:
            raise UserError(
                f"{data / 'feats.scp'} is not known to be made as the features of {train.path} are."
                " Remove it if there is audio, or make it with the same mfcc.conf, and put that in"
                " conf/mfcc.conf inside its data directory."
            )

    def _from_audio(self, data: DataDir, step: Step) -> None:
        if not data.has("wav.scp"):
            raise UserError(f"{data.path} has neither wav.scp nor feats.scp.")
        tables = ["feats"] if step.record.is_foreign("vad.scp") else ["feats", "vad"]
        sources, options, vad = data.sources(), self.mfcc, self.vad

        def row(made: tuple[Array, Array] | UserError) -> Sequence[Array] | UserError:
            if isinstance(made, UserError):
                return made
            features, energy = made
            if not len(features):
                return UserError("it is shorter than one frame.")
            return (features, voice_activity(energy, vad))[: len(tables)]

        def compute(utts: Sequence[str]) -> Rows:
            mfcc = Mfcc(options).with_energy
            audio = read_utterances({utt: sources[utt] for utt in utts}, options.rate)
            made = ((utt, x if isinstance(x, UserError) else mfcc(x)) for utt, x in audio)
            # The spectra flush the cache, so the light work after them is quicker done in runs.
            while batch := list(islice(made, UTTS_AT_ONCE)):
                yield from [(utt, row(each)) for utt, each in batch]

        with step.staging() as out:
            extract(step, out, self.jobs, list(sources), compute, tables)
            write_settings(out / "mfcc.conf", options)
            write_settings(out / "vad.conf", vad)

    def _vad_of_supplied(self, data: DataDir) -> None:
        step = Step("vad", data.path, [data / "feats.scp"], {"vad": self.vad}, ["vad.scp"])
        if not step.due():
            return
        features, vad = ScpTable(data / "feats.scp"), self.vad
        in_features = has_log_energy(np.vstack(sample_of(features)))
        in_audio = not in_features and _frames_line_up(data)

        def decide(utt: str, mfcc: Mfcc | None) -> Array:
            matrix = features[utt]
            if not mfcc:
                return voice_activity(matrix, vad) if in_features else np.ones(len(matrix))
            ((_, samples),) = read_utterances({utt: sources[utt]}, frames.rate)
            if isinstance(samples, UserError):
                raise samples
            return voice_activity(mfcc.with_energy(samples)[1], vad)

        def compute(utts: Sequence[str]) -> Rows:
            mfcc = Mfcc(frames) if in_audio else None
            for utt in utts:
                try:
                    yield utt, [decide(utt, mfcc)]
                except UserError as error:
                    yield utt, error

        sources, frames = (data.sources(), framing(data)) if in_audio else ({}, self.mfcc)
        with step.staging() as out:
            if not (in_features or in_audio):
                step.note(
                    f"{data / 'feats.scp'}: the first column is not a log energy, so speech cannot"
                    " be told from silence, and every frame is kept. Supply vad.scp to do better."
                )
            extract(step, out, self.jobs, sorted(features), compute, ["vad"])


def _same(first: MfccOptions, second: MfccOptions) -> bool:
    return replace(first, dither=0) == replace(second, dither=0)


def _remade(options: MfccOptions, data: DataDir) -> list[tuple[Array, Array, Array]]:
    """For a few utterances: their supplied features, and their audio's MFCCs and energy."""
    if not data.has("wav.scp"):
        return []
    features, sources, mfcc = ScpTable(data / "feats.scp"), data.sources(), Mfcc(options)
    utts = [utt for utt in sources if utt in features]
    few = {utt: sources[utt] for utt in utts[:: 1 + len(utts) // UTTS_COMPARED]}
    audio = read_utterances(few, options.rate)
    return [(features[u], *mfcc.with_energy(x)) for u, x in audio if not isinstance(x, UserError)]


def _frames_line_up(data: DataDir) -> bool:
    remade = _remade(framing(data), data)
    return bool(remade) and all(len(theirs) == len(ours) for theirs, ours, _ in remade)


def _explains(options: MfccOptions, data: DataDir, stated: bool) -> bool:
    """Whether `options` give the supplied features. Without audio, they must be `stated`."""
    if not (remade := _remade(options, data)):
        features = np.vstack(sample_of(ScpTable(data / "feats.scp")))
        normalised = options.use_energy and not has_log_energy(features)
        return stated and features.shape[1] == options.num_ceps and not normalised
    if any(theirs.shape != ours.shape for theirs, ours, _ in remade):
        return False
    theirs, ours, energy = map(np.vstack, zip(*remade, strict=True))
    loud = energy[:, 0] >= np.median(energy)
    mismatch = np.median(np.abs(theirs - ours)[loud] / ours[loud].std(axis=0))
    log.debug("%s: supplied and remade features differ by %.3f", data.path, mismatch)
    return bool(mismatch < LARGEST_MISMATCH)
