#!/usr/bin/env python3
"""Write OUT/<set>/embedding.scp: one Kaldi vector an utterance.

  steps/make_embeddings.py --encoder facebook/wav2vec2-base-960h exp/encoder data/train data/test
  steps/make_embeddings.py --embeddings xvector.scp exp/encoder data/train data/test

An encoder is a name on the Hugging Face hub or a folder, of the Whisper or wav2vec 2.0 family.
"""

from pathlib import Path

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.cli.values import at_least
from spkprofile.extractors.speech import import_embeddings, make_embeddings
from spkprofile.features.encoder import EncoderOptions
from spkprofile.kaldi.datadir import DataDir


def main() -> None:
    parser = Parser(__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--encoder", metavar="NAME_OR_DIR")
    source.add_argument("--embeddings", metavar="SCP", type=Path, help="your own, by utterance")
    parser.add_argument(
        "--copies",
        type=at_least(0),
        default=1,
        help="degraded copies of each kind to embed for a speaker (default: %(default)s)",
    )
    parser.add_argument("out", type=Path, help="such as exp/encoder")
    parser.add_argument("data", nargs="+", help="data directories")
    parser.add_jobs()
    parser.add_device()
    parser.add_settings(EncoderOptions())
    args = parser.parse_args()
    options, jobs = settings(args, EncoderOptions()), runner(args)
    for data in map(DataDir, args.data):
        if args.embeddings:
            import_embeddings(data, args.out, args.embeddings, jobs)
        else:
            make_embeddings(data, args.out, args.encoder, options, args.copies, args.device, jobs)


if __name__ == "__main__":
    run(main)
