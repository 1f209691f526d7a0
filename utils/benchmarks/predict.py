"""`spkprofile predict` as a whole process. It has no peer but the clock, and torch's start-up."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.race import Result, race
from spkprofile.audio.read import audio_info, read_utterances
from spkprofile.features.chunks import RATE
from spkprofile.kaldi.datadir import DataDir

PREDICT = ("-m", "spkprofile", "predict")


def _python(*arguments: str) -> str:
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True).stdout


def results(data: DataDir, folder: Path, cores: int, rounds: int) -> Iterator[Result]:
    recordings, printed = data.table("wav.scp"), []
    audio = sum(audio_info(entry).seconds for entry in recordings.values())
    command = [*PREDICT, f"--nj={cores}", f"scp:{data / 'wav.scp'}"]
    (seconds,) = race(lambda: printed.append(_python(*command)), rounds=rounds)
    rows = len(printed[0].splitlines()) - 1
    check = f"{rows} rows for {len(recordings)} recordings"
    yield Result("predict, base", "real time", seconds, audio, check, rows == len(recordings))

    read = (samples for _, samples in read_utterances(data.sources(), RATE))
    clip = next((x for x in read if isinstance(x, np.ndarray) and len(x) >= 3 * RATE), None)
    if clip is not None:
        soundfile.write(folder / "clip.wav", clip[: 3 * RATE].astype(np.int16), RATE)
        ours, theirs = race(
            lambda: printed.append(_python(*PREDICT, str(folder / "clip.wav"))),
            lambda: _python("-c", "import torch"),
            rounds=rounds,
        )
        whole = len(printed[-1].splitlines()) == 2
        yield Result("predict, one 3 s file", "import torch", ours, theirs, "one row", whole)
