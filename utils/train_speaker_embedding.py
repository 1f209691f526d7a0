#!/usr/bin/env python3
"""Train the embedding that tells voices apart, on the speakers of some data directories.

utils/train_speaker_embedding.py spkprofile/features/speaker_embedding.safetensors data/train ...

A fifth of the speakers, chosen by their ids, are left for utils/evaluate_diarisation.py.
"""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from speaker_audio import is_held_out, speakers_audio
from speaker_embedding_training import EmbeddingTraining, train_embedding

from spkprofile.arrays import Array
from spkprofile.audio import degrade
from spkprofile.audio.read import resample
from spkprofile.cli.step import Parser, run, settings
from spkprofile.features.activity import RATE, Activity, spans_of
from spkprofile.features.speaker_embedding import log_mel
from spkprofile.kaldi.datadir import DataDir
from spkprofile.models.weights import save_weights

# Each speed is another speaker on the same microphone, which only the voice can tell apart.
SPEEDS = (0.9, 1.0, 1.1)
COPIES, ROOMS = 3, 300
LEAST_SECONDS, MOST_SECONDS = 2, 30

log = logging.getLogger("spkprofile.train_speaker_embedding")


def degraded(samples: Array, rooms: list[Array], rng: np.random.Generator) -> Array:
    if rng.random() < 0.45:
        samples = degrade.reverberated(samples, rooms[rng.integers(len(rooms))])
    if rng.random() < 0.5:
        noise = degrade.coloured_noise(2 * RATE, RATE, rng.uniform(-6, 0), rng)
        samples = degrade.with_noise(samples, noise, rng.uniform(8, 35))
    if rng.random() < 0.2:
        if rng.random() < 0.5:
            samples = degrade.band_limited(samples, RATE, *degrade.TELEPHONE_BAND)
        samples = degrade.through_telephone(samples, RATE, rng.choice(["mu-law", "GSM"]))
    return samples


def copies_by_speaker(data: DataDir, rng: np.random.Generator) -> Iterator[list[Array]]:
    rooms = [
        degrade.room_response(RATE, rng.uniform(0.15, 0.7), rng.uniform(-3, 15), rng)
        for _ in range(ROOMS)
    ]
    for _, samples in speakers_audio(data, lambda name: not is_held_out(name), MOST_SECONDS):
        spans = spans_of(Activity.of(samples).main_speech(0), len(samples))
        if np.diff(spans).sum() >= LEAST_SECONDS * RATE:
            speech = np.concatenate([samples[start:stop] for start, stop in spans])
            for speed in SPEEDS:
                voice = resample(speech, RATE * speed, RATE)
                copies = (degraded(voice, rooms, rng) for _ in range(COPIES))
                yield [log_mel(copy).astype(np.float16) for copy in copies]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path, help="the weights file to write")
    parser.add_argument("data", nargs="+", type=DataDir, help="data directories")
    parser.add_seed()
    parser.add_settings(EmbeddingTraining())
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    speakers = [copies for data in args.data for copies in copies_by_speaker(data, rng)]
    log.info("%d speakers, each at %d speeds.", count := len(speakers) // len(SPEEDS), len(SPEEDS))
    weights = train_embedding(speakers, settings(args, EmbeddingTraining()), args.seed)
    save_weights(args.out, weights, {"speakers": count, "seed": args.seed})


if __name__ == "__main__":
    run(main)
