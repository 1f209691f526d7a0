#!/usr/bin/env python3
"""What gets an estimate, and how far silence, music and other talkers move it.

utils/evaluate_speech_detection.py --noise DIR --music DIR --older data/archive data/a data/b

See docs/speech.md.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from speaker_audio import speakers_audio
from tabulate import tabulate

from spkprofile import Profiler
from spkprofile.arrays import Array
from spkprofile.audio import degrade
from spkprofile.audio.read import AUDIO_SUFFIXES, read_audio, read_utterances, resample
from spkprofile.cli.step import Parser, run
from spkprofile.features.chunks import RATE, ChunkOptions, NoSpeech, speech_chunks
from spkprofile.kaldi.datadir import DataDir
from spkprofile.systems.combined import LEAST_SECONDS

OLDER_AGE, OLDER_SPEAKERS = 45, 30
LEAK = 10 ** (-25 / 20)


def sounds_in(folder: Path) -> list[Array]:
    files = (read_audio(p) for p in sorted(folder.iterdir()) if p.suffix.lower() in AUDIO_SUFFIXES)
    return [resample(samples[:, 0], rate, RATE) for samples, rate in files]


def is_answered(samples: Array) -> bool:
    try:
        return sum(each.seconds for each in speech_chunks(samples, ChunkOptions())) >= LEAST_SECONDS
    except NoSpeech:
        return False


def answers(data: DataDir, most: int, noises: list[Array], seed: int) -> dict[str, list[bool]]:
    rng, sources, answered = np.random.default_rng(seed), data.sources(), defaultdict(list)
    chosen = {utt: sources[utt] for utt in sorted(rng.permutation(list(sources))[:most])}
    for _, samples in read_utterances(chosen, RATE):
        if isinstance(samples, Exception):
            raise samples
        narrow = degrade.band_limited(samples, RATE, *degrade.TELEPHONE_BAND)
        copies = {
            "clean": samples,
            "real noise at 5 dB": degrade.with_noise(samples, noises[rng.integers(len(noises))], 5),
            "telephone band and GSM": degrade.through_telephone(narrow, RATE, "GSM"),
            "the middle second": samples[max(len(samples) - RATE, 0) // 2 :][:RATE],
        }
        for name, copy in copies.items():
            answered[f"{data.path}, {name}"].append(is_answered(copy))
    return answered


def settings_of(own: Array, other: Array, music: Array) -> Iterator[tuple[str, Array]]:
    """Recordings whose first voice is `own`. The other sounds are as loud, until they leak."""
    other = np.resize(other, len(own)) * (own.std() / other.std())
    music = np.resize(music, 30 * RATE) * (own.std() / music.std())
    yield "after 20 s of silence", np.pad(own, (20 * RATE, 0))
    yield "after 30 s of music", np.concatenate([music, own])
    yield "before a talker 25 dB down", np.concatenate([own, LEAK * other])
    in_turn = np.pad(own, (0, len(own))), np.pad(other, (len(own), 0))
    for name, pair in (("in turn", in_turn), ("both talking throughout", (own, other))):
        yield f"crosstalk at -25 dB, {name}", np.column_stack(pair) @ [[1, LEAK], [LEAK, 1]]


def age_changes(profiler: Profiler, data: DataDir, music: list[Array]) -> dict[str, list[float]]:
    ages = {data.utt2spk[utt]: age for utt, age in data.labels("age").items()}
    older = [name for name, age in ages.items() if age >= OLDER_AGE][:OLDER_SPEAKERS]
    audio = [samples for _, samples in speakers_audio(data, older.__contains__, 120)]
    changes = defaultdict(list)
    for index, own in enumerate(audio):
        alone = profiler.predict(own, RATE)["age"]
        for name, samples in settings_of(own, audio[index - 1], music[index % len(music)]):
            changes[name].append(profiler.predict_each(samples, RATE)[0]["age"] - alone)
    return changes


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", nargs="*", type=DataDir, help="data directories of speech")
    parser.add_argument("--noise", type=Path, required=True, metavar="DIR")
    parser.add_argument("--music", type=Path, required=True, metavar="DIR")
    parser.add_argument("--older", type=DataDir, metavar="DATA", help="with speakers over 45")
    parser.add_argument("--model", default="base", help="for the ages (default: %(default)s)")
    parser.add_argument("--most", type=int, default=300, help="utterances (default: %(default)s)")
    parser.add_seed()
    args = parser.parse_args()
    noises, music = sounds_in(args.noise), sounds_in(args.music)
    answered = {"noise": list(map(is_answered, noises)), "music": list(map(is_answered, music))}
    for data in args.data:
        answered |= answers(data, args.most, noises, args.seed)
    rows = [(name, sum(each), len(each)) for name, each in answered.items()]
    print(tabulate(rows, ["audio", "answered", "of"]))
    if args.older:
        changes = age_changes(Profiler.load(args.model), args.older, music)
        means = [(name, np.mean(each), np.abs(each).mean()) for name, each in changes.items()]
        print(tabulate(means, ["speech", "mean change in age", "mean size"], floatfmt=".2f"))


if __name__ == "__main__":
    run(main)
