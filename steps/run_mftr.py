#!/usr/bin/env python3
"""Train and decode formant track regression, from formants.scp and the times in vowels.tsv.

steps/run_mftr.py exp/mftr data/train data/test

Each vowel's own estimate is written too, as spk2<target>_aa, _ae, _ao and _iy.
"""

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.extractors.vowels import make_tracks
from spkprofile.kaldi.datadir import DataDir
from spkprofile.systems.driver import Driver, Inputs
from spkprofile.systems.mftr import Mftr, MftrOptions


def main() -> None:
    parser = Parser(__doc__)
    parser.add_system()
    parser.add_settings(MftrOptions())
    args = parser.parse_args()
    system, tracks = Mftr(settings(args, MftrOptions())), args.out / "tracks"
    for data in map(DataDir, [args.train, *args.tests]):
        make_tracks(data, tracks / data.name, runner(args))
    inputs = Inputs.scp(tracks, "tracks.scp")
    Driver(system, inputs, args.out, args.targets, runner(args)).run(args.train, args.tests)


if __name__ == "__main__":
    run(main)
