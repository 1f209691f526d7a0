#!/usr/bin/env python3
"""Measure the formant tracker and the vowel spotter against what people measured.

  utils/evaluate_vowels.py tracker HILLENBRAND_DIR     beside Praat, which needs praat-parselmouth
  utils/evaluate_vowels.py spotter DATA_DIR...         against each directory's phones.ctm
  utils/evaluate_vowels.py table DATA_DIR TABLE        `predict`'s vowels against TIMIT's table

HILLENBRAND_DIR holds vowdata.dat, timedata.dat and the WAV files of Hillenbrand et al. (1995).
"""

import re
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from spkprofile.arrays import Array
from spkprofile.audio.read import read_audio, read_utterances, resample
from spkprofile.audio.spectrum import is_narrowband
from spkprofile.cli.step import Parser, run
from spkprofile.errors import UserError
from spkprofile.extractors.voice import SpeechFacts
from spkprofile.extractors.vowels import ALIGNMENTS, CORPUS_CTM, aligned
from spkprofile.features.formants import FormantOptions, track_formants
from spkprofile.features.mfcc import MfccOptions
from spkprofile.features.phones import VOWELS, Phone, read_ctm, vowels_among
from spkprofile.features.spotter import RATE, SHIPPED, Spotter
from spkprofile.features.vowel_table import read_vowel_table
from spkprofile.features.vowels import PAPER_VOWELS
from spkprofile.features.windows import frame_times
from spkprofile.kaldi.datadir import DataDir
from spkprofile.profiler.directory import Directory
from spkprofile.profiler.model import Model
from spkprofile.systems.vowel_ridge import MEASURES
from spkprofile.text import read_lines

PRAAT_CEILINGS = {"m": 5000, "w": 5500}
SPEED = 1.2  # makes a woman's tract about as short as a child's
OUT = 0.1


def rows_of(path: Path) -> dict[str, Array]:
    """The men's and women's rows of one of Hillenbrand's tables."""
    rows = (line.split() for _, line in read_lines(path) if re.match(r"[mw]\d\d\w\w\s", line))
    return {name: np.array(values, float) for name, *values in rows}


def ours(samples: Array, time: float, tracker: str) -> Array:
    frames = MfccOptions()
    times = frame_times(frames, frames.num_frames(len(samples)))
    narrowband = is_narrowband(samples, RATE)
    tracks = track_formants(samples, RATE, times, FormantOptions(tracker), narrowband)
    return tracks[np.abs(times - time).argmin()]


def praat(samples: Array, time: float, ceiling: float) -> Array:
    import parselmouth

    tracks = parselmouth.Sound(samples / 32768, RATE).to_formant_burg(0.01, 5, ceiling)
    return np.nan_to_num([tracks.get_value_at_time(number, time) for number in (1, 2, 3, 4)])


def score_tracker(args: Namespace) -> None:
    measured, timing = (rows_of(args.corpus / name) for name in ("vowdata.dat", "timedata.dat"))
    files = {path.stem: path for path in args.corpus.rglob("*.wav") if path.stem in measured}
    talkers = sorted({name[:3] for name in files})
    chosen = {"all": talkers, "first": talkers[::2], "second": talkers[1::2]}[args.half]
    pairs = defaultdict(list)
    for name in (name for name in sorted(files) if name[:3] in chosen):
        audio, rate = read_audio(files[name])
        samples = resample(audio[:, 0], rate, RATE)
        time, truth = timing[name][2] / 1000, measured[name][2:6]
        pairs["Praat, told the sex"].append((praat(samples, time, PRAAT_CEILINGS[name[0]]), truth))
        for tracker in ("paper", "adaptive"):
            pairs[tracker].append((ours(samples, time, tracker), truth))
        if name[0] == "w":
            faster = ours(resample(samples, RATE * SPEED, RATE), time / SPEED, "adaptive")
            pairs[f"adaptive, women at {SPEED}x"].append((faster, truth * SPEED))
    print(f"| tracker | vowels | mean error, % (F1 to F4) | more than {OUT:.0%} out, % |")
    print("|---|---|---|---|")
    for tracker, each in pairs.items():
        found, true = np.ma.masked_equal(np.swapaxes(each, 0, 1), 0)
        errors = abs(found.filled(0) - true) / true  # a missing estimate is out, and has no error
        figures = np.ma.masked_where(found.mask, errors).mean(0), (errors > OUT).mean(0)
        cells = (" ".join(f"{100 * value:.1f}" for value in row) for row in figures)
        print(f"| {tracker} | {len(each)} | {' | '.join(cells)} |")


def agreement(found: list[Phone], true: list[Phone], among: Iterable[str]) -> Array:
    """Counts: vowels found, those rightly labelled at their midpoints, true ones, those found."""
    found, true = ([vowel for vowel in each if vowel.label in among] for each in (found, true))
    hits = [
        vowel
        for start, end, label in found
        for vowel in true
        if vowel.label == label and vowel.start <= (start + end) / 2 < vowel.end
    ]
    return np.array([len(found), len(hits), len(true), len(set(hits))])


def score_spotter(args: Namespace) -> None:
    spotter = Spotter(load_file(args.weights))
    counts: dict[tuple[str, str], Array] = defaultdict(lambda: np.zeros(4))
    for data in map(DataDir, args.data):
        phones, sources = read_ctm(data / CORPUS_CTM), data.sources()
        audio = read_utterances(sources, RATE)
        found = {"spotter": {u: spotter(x) for u, x in audio if not isinstance(x, UserError)}}
        for source in ALIGNMENTS if args.alignment else ():
            found[source] = dict(aligned(sources, data.table("text"), source))
        for source, by_utt in found.items():
            for name, among in (("all", VOWELS), (" ".join(PAPER_VOWELS), PAPER_VOWELS)):
                for utt, true in phones.items():
                    both = vowels_among(by_utt.get(utt, [])), vowels_among(true)
                    counts[source, name] += agreement(*both, among)
    print("| source | vowels | given | right at the midpoint | true | found |")
    print("|---|---|---|---|---|---|")
    for (source, name), (given, right, true, hit) in counts.items():
        shares = f"{right / max(given, 1):.1%} | {true:.0f} | {hit / max(true, 1):.1%}"
        print(f"| {source} | {name} | {given:.0f} | {shares} |")


def score_table(args: Namespace) -> None:
    model, table = Model("base"), read_vowel_table(args.table)
    directory, gaps, heights = Directory(model, DataDir(args.data)), [], []
    (part,) = (part for part in model.parts if part.reads == {"vowels"})
    for speaker, utts in groupby(directory.utt2spk, directory.utt2spk.__getitem__):
        if (
            theirs := table.get(speaker[1:].lower())
        ) is None:  # the table drops the letter for the sex
            continue
        heard = [each for voice in directory.voices(list(utts)) for each in voice.measures]
        ours = np.vstack([measures["vowels"] for measures in heard])
        for vowel in np.intersect1d(ours[:, 0], theirs[:, 0]):
            means = (
                np.ma.masked_equal(x[x[:, 0] == vowel, MEASURES], 0).mean(0) for x in (ours, theirs)
            )
            gaps.append(np.ma.abs(np.ma.divide(*means) - 1).filled(np.nan))
        whole = np.array(SpeechFacts().facts(sum(measures["facts"][0] for measures in heard)))
        both = [[{"facts": whole, "vowels": tokens}] for tokens in (ours, theirs)]
        heights.append(np.ptp(part.ranges(both, [speaker[0].lower()] * 2)[0]))
    if not heights:
        raise UserError(f"{args.table} has no speaker of {args.data}.")
    medians = " ".join(f"{gap:.1%}" for gap in np.nanmedian(gaps, axis=0))
    print(f"{len(heights)} speakers. Median gap in the per-vowel means of f0, F1 to F3: {medians}.")
    print(f"Mean gap in height: {np.mean(heights):.2f} cm.")


def main() -> None:
    parser = Parser(__doc__)
    commands = parser.add_subparsers(required=True)
    tracker = commands.add_parser("tracker")
    tracker.add_argument("corpus", type=Path)
    tracker.add_argument(
        "--half",
        choices=["all", "first", "second"],
        default="all",
        help="of alternate talkers: the tracker was tuned on the first (default: all)",
    )
    tracker.set_defaults(score=score_tracker)
    spotter = commands.add_parser("spotter")
    spotter.add_argument("data", nargs="+")
    spotter.add_argument("--weights", type=Path, default=SHIPPED, help="(default: the shipped)")
    spotter.add_argument("--alignment", action="store_true", help="score forced alignment too")
    spotter.set_defaults(score=score_spotter)
    table = commands.add_parser("table")
    table.add_argument("data")
    table.add_argument("table", type=Path)
    table.set_defaults(score=score_table)
    args = parser.parse_args()
    args.score(args)


if __name__ == "__main__":
    run(main)
