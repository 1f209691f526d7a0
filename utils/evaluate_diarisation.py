#!/usr/bin/env python3
"""How well voices on one channel are told apart, in conversations made from data directories.

utils/evaluate_diarisation.py --held-out data/archive --unseen data/timit --meetings DIR

Two speakers at one level take turns of 3 to 8 s for 25 s or more. Both are found if there are two
rows, and each row's turns are mostly one speaker's. See docs/speech.md.
"""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from speaker_audio import speakers_audio, tenth_of
from tabulate import tabulate

from spkprofile.arrays import Array
from spkprofile.audio import degrade
from spkprofile.audio.base import Recording
from spkprofile.audio.recording import Samples, open_file
from spkprofile.cli.step import Parser, run
from spkprofile.features.activity import RATE
from spkprofile.kaldi.datadir import DataDir
from spkprofile.profiler.model import Model, Voice
from spkprofile.profiler.segments import Segments
from spkprofile.profiler.speakers import measure_speakers

TURN_SECONDS, LEAST_SECONDS, MOST_SECONDS = (3, 8), 25, 90
LEAST_PURITY = 0.75
TICKS = 100  # a second, in scoring


def conversation(pair: list[Array], rng: np.random.Generator) -> tuple[Array, Array]:
    """The samples, and whose each is. It ends at LEAST_SECONDS, or when someone runs out."""
    left, turns = [each * (1000 / each.std()) for each in pair], list[Array]()
    while sum(map(len, turns)) < LEAST_SECONDS * RATE:
        who, size = len(turns) % 2, round(rng.uniform(*TURN_SECONDS) * RATE)
        if len(left[who]) < TURN_SECONDS[0] * RATE:
            break
        turn, left[who] = np.split(left[who], [size])
        turns.append(turn)
    return np.concatenate(turns), np.repeat(np.arange(len(turns)) % 2, list(map(len, turns)))


def voices_in(model: Model, recording: Recording, speakers: int | None = None) -> list[Voice]:
    return measure_speakers(model.front_end, recording, "", None, speakers)


def ticks(everyone: list, seconds: float) -> Array:
    """Whether each one speaks at each tick, from their (start, end) times."""
    speaks = np.zeros((len(everyone), int(seconds * TICKS)), int)
    for row, times in zip(speaks, everyone, strict=True):
        for start, end in times:
            row[round(start * TICKS) : round(end * TICKS)] = 1
    return speaks


def age_changes(model: Model, samples: Array, whose: Array) -> list[float] | None:
    """Of each speaker, from their estimate when alone. None unless both are found."""
    voices = voices_in(model, Samples(samples, RATE))
    found = ticks([voice.turns for voice in voices], len(samples) / RATE)
    shares = found @ whose[:: RATE // TICKS][: found.shape[1]] / found.sum(axis=1).clip(1)
    if len(voices) != 2 or shares.min() > 1 - LEAST_PURITY or shares.max() < LEAST_PURITY:
        return None
    alone = [voices_in(model, Samples(samples[whose == round(s)], RATE), 1)[0] for s in shares]
    ages = np.array([profile["age"] for profile in model.profiles(voices + alone)], float)
    return np.abs(ages[:2] - ages[2:]).tolist()


def conditions(samples: Array, rng: np.random.Generator) -> dict[str, Array]:
    room = degrade.reverberated(samples, degrade.room_response(RATE, 0.5, 3, rng))
    return {
        "clean": samples,
        "GSM": degrade.through_telephone(samples, RATE, "GSM"),
        "noisy room": degrade.with_noise(room, degrade.coloured_noise(RATE, RATE, -3, rng), 15),
    }


def rows_of(
    model: Model, data: DataDir, audio: dict[str, Array], most: int, rng: np.random.Generator
) -> Iterator[list[object]]:
    copies = [conditions(samples, rng) for samples in audio.values()]
    for name in copies[0]:
        split = [len(voices_in(model, Samples(each[name], RATE))) > 1 for each in copies]
        yield [data.path, f"one speaker, {name}: split", sum(split), len(split)]
    sexes = data.spk2gender
    long = [name for name in audio if name in sexes and len(audio[name]) > 18 * RATE]
    for kind, alike in (("mixed", False), ("same-sex", True)):
        pairs = [(a, b) for a, b in combinations(long, 2) if (sexes[a] == sexes[b]) == alike]
        results = [
            age_changes(model, *conversation([audio[name] for name in pair], rng))
            for pair in rng.permutation(pairs)[:most]
        ]
        if found := [each for each in results if each]:
            yield [data.path, f"{kind} pairs: both found", len(found), len(results), np.mean(found)]


def meeting_errors(model: Model, audio: Path) -> Array:
    """Ticks of speech, and those missed, added and confused. No collar; overlaps count."""
    annotation = Segments.read(audio.with_suffix(".rttm")).find(str(audio), True)
    with open_file(audio) as recording:
        true = ticks([turns.times for turns in annotation.speakers("")], recording.seconds)
        found = ticks([voice.turns for voice in voices_in(model, recording)], recording.seconds)
    shared, surplus = true @ found.T, found.sum(axis=0) - true.sum(axis=0)
    missed, right = -surplus.clip(max=0).sum(), shared[linear_sum_assignment(-shared)].sum()
    return np.array([true.sum(), missed, surplus.clip(0).sum(), true.sum() - missed - right])


def main() -> None:
    parser = Parser(__doc__)
    for name, text in (("held-out", "its held-out speakers"), ("unseen", "all of its speakers")):
        parser.add_argument(
            f"--{name}", nargs="+", type=DataDir, default=[], metavar="DATA", help=text
        )
    parser.add_argument("--meetings", type=Path, metavar="DIR", help="NAME.wav beside NAME.rttm")
    parser.add_argument("--model", default="base", help="for the ages (default: %(default)s)")
    parser.add_argument("--pairs", type=int, default=60, help="of each kind (default: %(default)s)")
    parser.add_seed()
    args = parser.parse_args()
    model, rng, rows = Model(args.model), np.random.default_rng(args.seed), list[list[object]]()
    for data in args.held_out + args.unseen:
        wanted = bool if data in args.unseen else lambda name: tenth_of(name) == 1
        audio = dict(speakers_audio(data, wanted, MOST_SECONDS))
        rows += rows_of(model, data, audio, args.pairs, rng)
    print(tabulate(rows, ["data", "test", "count", "of", "mean change in age"], floatfmt=".2f"))
    if args.meetings:
        speech, *errors = np.sum([meeting_errors(model, p) for p in args.meetings.glob("*.wav")], 0)
        text = "Diarisation error {:.1%}: {:.1%} missed, {:.1%} added, {:.1%} confused."
        print(text.format(*np.array([sum(errors), *errors]) / speech))


if __name__ == "__main__":
    run(main)
