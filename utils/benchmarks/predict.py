"""The shipped models, through the command and through Python. Most rows have no peer but time."""

import csv
import io
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.bench import Bench, output, over
from benchmarks.race import Result
from spkprofile.arrays import Array
from spkprofile.features.chunks import RATE
from spkprofile.profiler import Profiler

VOICES, SHORT_TALK = 2, 30  # seconds


def ages(printed: str) -> Array:
    """Of `predict`'s rows, with NaN where there is none."""
    rows = csv.DictReader(io.StringIO(printed), delimiter="\t")
    return np.array([float(row["age"] or "nan") for row in rows])


def model(name: str, bench: Bench) -> Iterator[Result]:
    profiler = Profiler.load(name)  # any download and conversion stay off the clock
    predict = partial(bench.spkprofile, "predict", f"--model={name}")
    short, long = (bench.speech(seconds) for seconds in bench.lengths)
    ours, theirs = bench.race(
        partial(predict, bench.wav("short", short)),
        partial(output, sys.executable, "-c", "import torch"),
    )
    work, known = f"predict, {name}, {bench.lengths[0]} s", np.isfinite(ages(ours.answer))
    check = f"{known.sum()} age"
    yield Result(work, "import torch", ours.seconds, theirs.seconds, check, bool(known.any()))

    inputs = {
        f"{len(bench.clips)} clips": (bench.clips, bench.clip_folder),
        f"{bench.lengths[1]} s": ([long], bench.wav("long", long)),
    }
    for size, (clips, path) in inputs.items():
        command, python = bench.race(
            partial(predict, path), over(clips, partial(profiler.predict, rate=RATE))
        )
        printed, returned = ages(command.answer), np.array([p.age for p in python.answer], float)
        gap = abs(np.nanmean(printed) - np.nanmean(returned))
        check = (
            f"{np.isfinite(printed).sum()} ages, whose means differ by {gap:.2f} between the two"
        )
        audio = sum(map(len, clips)) / RATE
        for way, side in (("predict", command), ("Profiler.predict", python)):
            yield Result(
                f"{way}, {name}, {size}", "real time", side.seconds, audio, check, gap < 0.1
            )


def voices(bench: Bench) -> Iterator[Result]:
    """What it costs to tell two voices apart."""
    profiler = Profiler.load("base")
    predict = partial(bench.spkprofile, "predict", "--model=base")
    for seconds in (SHORT_TALK, bench.lengths[1]):
        talk = bench.speech(seconds, VOICES)
        path = bench.wav("talk", talk)
        ways = {
            "predict": lambda count, path=path: ages(predict(f"--speakers={count}", path)),
            "Profiler.predict_each": lambda count, talk=talk: profiler.predict_each(
                talk, RATE, speakers=count
            ),
        }
        for way, call in ways.items():
            ours, theirs = bench.race(partial(call, "auto"), partial(call, 1))
            work, check = f"{way}, {VOICES} voices in {seconds} s", f"{len(ours.answer)} found"
            agrees = len(ours.answer) == VOICES
            yield Result(
                work, "told that there is one", ours.seconds, theirs.seconds, check, agrees
            )


def turns(bench: Bench) -> Iterator[Result]:
    """Four times the turns, in four times the audio, should take four times as long."""
    profiler = Profiler.load("base")
    few, many = (
        partial(
            profiler.predict_each,
            bench.speech(count // 2),
            RATE,
            segments=[(n / 2, (n + 1) / 2, n % VOICES) for n in range(count)],
        )
        for count in (1000, 4000)
    )
    ours, theirs = bench.race(many, few)
    check, agrees = f"{len(ours.answer)} rows", len(ours.answer) == len(theirs.answer) == VOICES
    yield Result("4,000 turns", "1,000 turns, x 4", ours.seconds, 4 * theirs.seconds, check, agrees)
