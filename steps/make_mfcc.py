#!/usr/bin/env python3
"""Compute MFCCs and voice activity, as Kaldi's compute-mfcc-feats and compute-vad do.

  steps/make_mfcc.py data/train data/test     writes feats.scp and vad.scp in each
  steps/make_mfcc.py scp:wav.scp ark:-        MFCCs alone, from one table to another

A feats.scp or vad.scp that this step did not write is used as it stands.
"""

from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.read import read_utterances
from spkprofile.audio.waves import read_waves
from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.cli.table_to_table import table_to_table
from spkprofile.errors import UserError
from spkprofile.extractors.frame_table import sample_of
from spkprofile.features.mfcc import Mfcc, MfccOptions
from spkprofile.features.vad import VadOptions, has_log_energy, voice_activity
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.specifiers import is_specifier
from spkprofile.runner.extract import Rows, extract
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Runner
from spkprofile.settings import write_settings

UTTS_AT_ONCE = 16


def from_audio(data: DataDir, options: MfccOptions, vad: VadOptions, jobs: Runner) -> None:
    step = Step("mfcc", data.path, data.audio_files(), {"mfcc": options, "vad": vad}, ["feats.scp"])
    if not step.due():
        if step.supplied():
            from_features(data, vad, jobs)
        return
    if not data.has("wav.scp"):
        raise UserError(f"{data.path} has neither wav.scp nor feats.scp.")
    tables = ["feats"] if step.record.is_foreign("vad.scp") else ["feats", "vad"]
    if "vad" in tables and not options.use_energy:
        raise UserError("Voice activity needs energy. Drop --use-energy=false, or supply vad.scp.")
    sources = data.sources()

    def row(features: Array | UserError) -> Sequence[Array] | UserError:
        if isinstance(features, UserError):
            return features
        if not len(features):
            return UserError("it is shorter than one frame.")
        return (features, voice_activity(features, vad))[: len(tables)]

    def compute(utts: Sequence[str]) -> Rows:
        mfcc = Mfcc(options)
        audio = read_utterances({utt: sources[utt] for utt in utts}, options.rate)
        made = ((utt, x if isinstance(x, UserError) else mfcc(x)) for utt, x in audio)
        # The spectra flush the cache, so the light work after them is quicker done in runs.
        while batch := list(islice(made, UTTS_AT_ONCE)):
            yield from [(utt, row(features)) for utt, features in batch]

    with step.staging() as out:
        extract(step, out, jobs, list(sources), compute, tables)
        write_settings(out / "mfcc.conf", options)
        write_settings(out / "vad.conf", vad)


def from_features(data: DataDir, vad: VadOptions, jobs: Runner) -> None:
    step = Step("vad", data.path, [data / "feats.scp"], {"vad": vad}, ["vad.scp"])
    if not step.due():
        return
    features = ScpTable(data / "feats.scp")
    usable = has_log_energy(np.vstack(sample_of(features)))

    def compute(utts: Sequence[str]) -> Rows:
        for utt in utts:
            try:
                matrix = features[utt]
            except UserError as error:
                yield utt, error
            else:
                yield utt, [voice_activity(matrix, vad) if usable else np.ones(len(matrix))]

    with step.staging() as out:
        if not usable:
            step.note(
                f"{data / 'feats.scp'}: the first column is not a log energy, so speech cannot be"
                " told from silence, and every frame is kept. Supply vad.scp to do better."
            )
        extract(step, out, jobs, sorted(features), compute, ["vad"])


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", nargs="+", help="data directories, or two table specifiers")
    parser.add_jobs()
    parser.add_settings(MfccOptions())
    parser.add_settings(VadOptions(), "vad_config")
    args = parser.parse_args()
    options, vad = settings(args, MfccOptions()), settings(args, VadOptions(), "vad_config")
    if not is_specifier(args.data[0]):
        for path in args.data:
            from_audio(DataDir(path), options, vad, runner(args))
    else:
        mfcc, read = Mfcc(options), partial(read_waves, rate=options.rate)
        table_to_table(args.data, lambda _, samples: mfcc(samples), read)


if __name__ == "__main__":
    run(main)
