#!/usr/bin/env python3
"""Run stage 11's extractors over each utterance's speech, into Kaldi archives under OUT/<set>.

steps/make_voice.py exp/voice data/train data/test

facts.scp         seconds of speech, and the recording condition
voice.scp         a row a chunk: its seconds, then statistics of pitch, voice quality and spectrum
supervector.scp   MAP mean offsets of small GMMs, which are trained on the first directory
vowels.scp        spotted vowels
"""

from pathlib import Path

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.extractors.run import fit_extractors, run_extractors
from spkprofile.extractors.supervector import SupervectorOptions
from spkprofile.extractors.voice import SpeechFacts
from spkprofile.kaldi.datadir import DataDir
from spkprofile.models.weights import load_weights
from spkprofile.systems.registry import extractor_of, of_shared_pass


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path, help="such as exp/voice")
    parser.add_argument("data", nargs="+", help="data directories, the training one first")
    parser.add_argument(
        "--without", action="append", default=[], metavar="SYSTEM", help="one not to extract for"
    )
    parser.add_jobs()
    parser.add_seed()
    parser.add_settings(SupervectorOptions())
    args = parser.parse_args()
    sets, jobs = [DataDir(path) for path in args.data], runner(args)
    options = settings(args, SupervectorOptions())
    kinds = {extractor_of(name): None for name in of_shared_pass() if name not in args.without}
    fresh = [kind(options if kind.Options is type(options) else None) for kind in kinds]
    fit_extractors([SpeechFacts(), *fresh], sets[0], args.out, options.num_utts, args.seed, jobs)
    saved = {kind: args.out / f"{kind.name}.safetensors" for kind in kinds}
    fitted = {kind.name: kind.restore(load_weights(path)) for kind, path in saved.items()}
    for data in sets:
        run_extractors(fitted, list(saved.values()), data, args.out, jobs)


if __name__ == "__main__":
    run(main)
