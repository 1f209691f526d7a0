"""Speech detection, beside silero-vad's own calls."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.bench import Bench, over
from benchmarks.race import Result
from spkprofile.arrays import Array
from spkprofile.audio.base import FULL_SCALE
from spkprofile.features.activity import FRAME, Activity


def _peers() -> dict[str, Callable[[Array], list[dict[str, int]]]]:
    import silero_vad as silero
    import torch

    usual, sequence = silero.load_silero_vad(onnx=True), silero.load_silero_vad(sequence=True)
    return {
        "get_speech_timestamps": lambda samples: silero.get_speech_timestamps(
            torch.from_numpy(samples / FULL_SCALE), usual
        ),
        "get_speech_timestamps_sequence": lambda samples: silero.get_speech_timestamps_sequence(
            samples / FULL_SCALE, sequence
        ),
    }


def _agreement(ours: Array, spans: list[dict[str, int]]) -> Array:
    theirs = np.zeros_like(ours)
    for span in spans:
        theirs[span["start"] // FRAME : span["end"] // FRAME] = True
    return ours == theirs


def results(bench: Bench) -> Iterator[Result]:
    peers, seconds = _peers(), bench.lengths[1]
    inputs = {f"{len(bench.clips)} clips": bench.clips, f"{seconds} s": [bench.speech(seconds)]}
    for size, clips in inputs.items():
        detect = over(clips, lambda samples: Activity.of(samples).speech)
        ours, *others = bench.race(detect, *(over(clips, peer) for peer in peers.values()))
        for name, theirs in zip(peers, others, strict=True):
            frames = map(_agreement, ours.answer, theirs.answer, strict=True)
            same = np.concatenate(list(frames)).mean()
            work, check = f"speech detection, {size}", f"{same:.0%} of frames agree"
            yield Result(work, name, ours.seconds, theirs.seconds, check, same > 0.8)
