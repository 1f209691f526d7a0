#!/usr/bin/env python3
"""Compute MFCCs and voice activity, as Kaldi's compute-mfcc-feats and compute-vad do.

  steps/make_mfcc.py data/train data/test     writes feats.scp and vad.scp in each
  steps/make_mfcc.py scp:wav.scp ark:-        MFCCs alone, from one table to another

An option that is not given has Kaldi's default. A feats.scp or vad.scp that this step did not
write is used as it stands.
"""

from functools import partial

from spkprofile.audio.waves import read_waves
from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.cli.table_to_table import table_to_table
from spkprofile.extractors.features_table import Features
from spkprofile.features.mfcc import Mfcc, MfccOptions
from spkprofile.features.vad import VadOptions
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.specifiers import is_specifier


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", nargs="+", help="data directories, or two table specifiers")
    parser.add_argument("--like", metavar="DIR", help="match its features (default: the first)")
    parser.add_jobs()
    parser.add_settings(MfccOptions())
    parser.add_settings(VadOptions(), "vad_config")
    args = parser.parse_args()
    options, vad = settings(args, MfccOptions()), settings(args, VadOptions(), "vad_config")
    if not is_specifier(args.data[0]):
        features = Features(options, vad, runner(args))
        for data in map(DataDir, args.data):
            features.make_like(DataDir(args.like or args.data[0]), data)
    else:
        mfcc, read = Mfcc(options), partial(read_waves, rate=options.rate)
        table_to_table(args.data, lambda _, samples: mfcc(samples), read)


if __name__ == "__main__":
    run(main)
