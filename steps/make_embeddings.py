#!/usr/bin/env python3
"""Write OUT/<set>/embedding.scp: one Kaldi vector an utterance.

  steps/make_embeddings.py --encoder openai/whisper-base exp/encoder data/train data/test
  steps/make_embeddings.py --embeddings xvector.scp exp/xvector data/train data/test

An encoder is a folder, or a name on the Hugging Face hub with perhaps @REVISION, of the Whisper or
wav2vec 2.0 family.
"""

from dataclasses import asdict
from pathlib import Path

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.extractors.embedding import EmbeddingOptions
from spkprofile.extractors.run import import_embeddings, run_encoder
from spkprofile.features.encoder import EncoderOptions
from spkprofile.kaldi.datadir import DataDir


def main() -> None:
    parser = Parser(__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--encoder", metavar="NAME_OR_DIR")
    source.add_argument("--embeddings", metavar="SCP", type=Path, help="your own, by utterance")
    parser.add_argument("out", type=Path, help="such as exp/encoder")
    parser.add_argument("data", nargs="+", help="data directories")
    parser.add_jobs()
    parser.add_device()
    parser.add_settings(EncoderOptions())
    args = parser.parse_args()
    options, sets = settings(args, EncoderOptions()), [DataDir(path) for path in args.data]
    if args.embeddings:
        import_embeddings(args.embeddings, sets, args.out, runner(args))
    else:
        named = EmbeddingOptions(**asdict(options), encoder=args.encoder)
        run_encoder(named, sets, args.out, args.device, runner(args))


if __name__ == "__main__":
    run(main)
