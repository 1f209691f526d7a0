"""Each container, beside the ffmpeg program."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench, output
from benchmarks.predict import ages
from benchmarks.race import Result
from spkprofile.arrays import Array
from spkprofile.audio.base import FULL_SCALE
from spkprofile.audio.read import read_audio
from spkprofile.errors import UserError

FFMPEG = ("ffmpeg", "-v", "error", "-y")
CHANNELS = 2
CODECS = {
    "wav": "pcm_s16le",
    "flac": "flac",
    "mp3": "libmp3lame",
    "m4a": "aac",
    "ogg": "libvorbis",
    "webm": "libopus",
    "wma": "wmav2",
}


def _encoded(bench: Bench, seconds: int) -> list[Path]:
    """The same speech in each container, as 48 kHz stereo, in a folder of their own."""
    source, folder = bench.wav("source", bench.speech(seconds)), bench.folder / f"coded_{seconds}"
    folder.mkdir()
    paths = [folder / f"{codec}.{suffix}" for suffix, codec in CODECS.items()]
    for path in paths:
        output(*FFMPEG, "-i", source, "-ar", 48000, "-ac", CHANNELS, "-c:a", path.stem, path)
    return paths


def _from_ffmpeg(path: Path) -> Array:
    return np.frombuffer(output(*FFMPEG, "-i", path, "-f", "f32le", "-"), "f4").reshape(
        -1, CHANNELS
    )


def _read_afresh(path: Path) -> tuple[Array, int]:
    path.touch()  # or a later round would find it decoded already
    return read_audio(path)


def _in_python(bench: Bench, path: Path, seconds: int) -> Result:
    ours, theirs = bench.race(partial(_read_afresh, path), partial(_from_ffmpeg, path))
    (samples, rate), reference = ours.answer, theirs.answer
    shared, longer = sorted([len(samples), len(reference)])
    gap = np.abs(samples[:shared] / FULL_SCALE - reference[:shared]).max()
    check = f"samples differ by at most {gap:.0e}, and lengths by {longer - shared}"
    agrees = gap < 1e-3 and longer - shared < rate / 10
    work = f"read_audio, {seconds} s of {path.suffix}"
    return Result(work, "ffmpeg", ours.seconds, theirs.seconds, check, agrees)


def _by_command(bench: Bench, paths: list[Path], seconds: int) -> Result:
    converted = bench.folder / f"converted_{seconds}"
    converted.mkdir()
    predict = partial(bench.spkprofile, "predict", "--model=base")

    def convert_first() -> str:
        for path in paths:
            output(*FFMPEG, "-i", path, converted / f"{path.stem}.wav")
        return predict(converted)

    ours, theirs = bench.race(partial(predict, paths[0].parent), convert_first)
    gap = np.abs(ages(ours.answer) - ages(theirs.answer)).max()
    work, check = f"predict, {seconds} s in each container", f"ages differ by at most {gap:.1f}"
    return Result(work, "ffmpeg to WAV first", ours.seconds, theirs.seconds, check, gap < 1)


def results(bench: Bench) -> Iterator[Result]:
    if not shutil.which("ffmpeg"):
        raise UserError("ffmpeg is not on the PATH.")
    for seconds in bench.lengths:
        paths = _encoded(bench, seconds)
        yield from (_in_python(bench, path, seconds) for path in paths)
        yield _by_command(bench, paths, seconds)
