#!/usr/bin/env python3
"""Train the vowel spotter on the phone times of some data directories.

utils/train_spotter.py spkprofile/features/spotter.safetensors data/train other/data/train

Times come from each directory's phones.ctm or aligned.ctm, or else from aligning its text. In a
corpus where everyone reads one passage, --passage stands for the text of each whole recording.
"""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from spotter_training import SpotterTraining, train_spotter

from spkprofile.arrays import Array
from spkprofile.audio.read import read_utterances
from spkprofile.cli.step import Parser, run, settings
from spkprofile.errors import UserError
from spkprofile.extractors.vowels import ALIGNED_CTM, CORPUS_CTM, aligned
from spkprofile.features.phones import Phone, read_ctm
from spkprofile.features.spotter import RATE
from spkprofile.kaldi.datadir import DataDir, Source
from spkprofile.models.weights import save_weights
from spkprofile.text import read_text

log = logging.getLogger("spkprofile.train_spotter")


def examples_of(
    data: DataDir, passage: Path | None, pattern: str
) -> Iterator[tuple[Array, list[Phone]]]:
    sources, texts = data.sources(), data.table("text")
    ctms = [data / name for name in (CORPUS_CTM, ALIGNED_CTM) if data.has(name)]
    if not (ctms or texts):
        if not passage:
            raise UserError(f"{data.path} has no phone times and no text. See --passage.")
        recordings = data.table("wav.scp")
        sources = {
            name: Source(recordings[name]) for name in filter(re.compile(pattern).match, recordings)
        }
        texts = dict.fromkeys(sources, read_text(passage))
    phones = read_ctm(ctms[0]) if ctms else dict(aligned(sources, texts))
    log.info("%s: %d of %d recordings have phone times.", data.path, len(phones), len(sources))
    for utt, samples in read_utterances({u: sources[u] for u in sources if u in phones}, RATE):
        if not isinstance(samples, UserError):
            yield np.clip(samples, -32768, 32767).astype(np.int16), phones[utt]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path, help="the weights file to write")
    parser.add_argument(
        "data", nargs="+", help="of training speakers; one named twice counts twice"
    )
    parser.add_argument("--passage", type=Path, metavar="FILE", help="what everyone reads")
    parser.add_argument(
        "--readers", default="", metavar="REGEX", help="with --passage, the recording ids to use"
    )
    parser.add_seed()
    parser.add_settings(SpotterTraining())
    args = parser.parse_args()
    options = settings(args, SpotterTraining())
    found = {
        path: list(examples_of(DataDir(path), args.passage, args.readers))
        for path in dict.fromkeys(args.data)
    }
    examples = [example for path in args.data for example in found[path]]
    if not examples:
        raise UserError("No recording has phone times.")
    weights = train_spotter(examples, options, args.seed)
    save_weights(args.out, weights, {"recordings": len(examples), "seed": args.seed})


if __name__ == "__main__":
    run(main)
