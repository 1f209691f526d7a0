"""From a recording to its voices: one for each distinct channel, or for each speaker's turns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.channels import distinct_channels
from spkprofile.audio.read import MAX_OVERSHOOT_SECONDS
from spkprofile.audio.recording import Recording
from spkprofile.errors import UserError
from spkprofile.features.chunks import NoSpeech, cuts
from spkprofile.profiler.front_end import FrontEnd
from spkprofile.profiler.model import Voice

Span = tuple[int, int]  # in samples
STRETCH_SECONDS = 120  # measured at once, which bounds the memory
READ_SECONDS = 15


@dataclass(frozen=True)
class Turns:
    """When one person speaks."""

    id: str
    times: Sequence[tuple[float, float | None]] = ((0, None),)  # seconds; None for the end
    channel: int | None = None  # by default, the loudest at these times


def hear(
    front_end: FrontEnd, recording: Recording, name: str, everyone: list[Turns] | None
) -> list[Voice]:
    """Each of `everyone`, or else each channel that differs."""
    channels = _distinct_channels(recording)
    if everyone:
        return _hear_speakers(front_end, recording, channels, everyone)
    ids = [f"{name}#ch{channel}" for channel in channels] if len(channels) > 1 else [name]
    whole = [(0, recording.length)]
    return [_hear(front_end, recording, *each, whole) for each in zip(ids, channels, strict=True)]


def hear_turns(front_end: FrontEnd, recording: Recording, turns: Turns) -> Voice:
    """Of a stated channel."""
    try:
        return _hear(front_end, recording, turns.id, turns.channel or 0, _spans(recording, turns))
    except UserError as error:
        return failed(turns.id, error)


def _hear_speakers(
    front_end: FrontEnd, recording: Recording, channels: list[int], everyone: list[Turns]
) -> list[Voice]:
    """Where two people speak at once on one channel, neither is heard."""
    spans = [_spans(recording, turns) for turns in everyone]
    everyone = [
        replace(turns, channel=_loudest(recording, channels, own))
        if turns.channel is None
        else turns
        for turns, own in zip(everyone, spans, strict=True)
    ]
    voices = []
    for turns, own in zip(everyone, spans, strict=True):
        rivals = (t is not turns and t.channel == turns.channel for t in everyone)
        others = [span for each, rival in zip(spans, rivals, strict=True) if rival for span in each]
        voices.append(_hear(front_end, recording, turns.id, turns.channel or 0, _less(own, others)))
    return voices


def failed(name: str, error: Exception) -> Voice:
    return Voice(name, notes=[" ".join(str(error).removeprefix(f"{name}: ").rstrip(".").split())])


def _distinct_channels(recording: Recording) -> list[int]:
    if recording.channels == 1:
        return [0]
    blocks = _blocks(recording, [(0, recording.length)])
    return distinct_channels((block, recording.rate) for block in blocks)


def _loudest(recording: Recording, channels: list[int], spans: list[Span]) -> int:
    if len(channels) == 1 or not spans:
        return channels[0]
    power = np.sum([len(block) * block.var(axis=0) for block in _blocks(recording, spans)], axis=0)
    return max(channels, key=power.__getitem__)


def _spans(recording: Recording, turns: Turns) -> list[Span]:
    if (turns.channel or 0) >= recording.channels:
        raise UserError(f"{recording.name} has no channel {turns.channel} (the first is 0).")
    spans = []
    for start, end in turns.times:
        if (start if end is None else end) > recording.seconds + MAX_OVERSHOOT_SECONDS:
            raise UserError(
                f"{recording.name} ends at {recording.seconds:.2f} s, before {turns.id} does."
            )
        stop = recording.length if end is None else round(end * recording.rate)
        spans.append((round(start * recording.rate), min(stop, recording.length)))
    return _less(spans, [])


def _less(spans: list[Span], others: list[Span]) -> list[Span]:
    """The parts of `spans` that are in none of `others`, in order, and each once."""
    edges = [
        (place, side, step)
        for side, each in enumerate((spans, others))
        for span in each
        if span[0] < span[1]
        for place, step in zip(span, (1, -1), strict=True)
    ]
    kept, depths, last = [], [0, 0], 0
    for place, side, step in sorted(edges):
        if depths[0] and not depths[1] and place > last:
            kept.append((last, place))
        depths[side] += step
        last = place
    return kept


def _blocks(recording: Recording, spans: list[Span]) -> Iterator[Array]:
    size = READ_SECONDS * recording.rate
    for start, stop in spans:
        for first in range(start, stop, size):
            if len(block := recording.read(first, min(first + size, stop))):
                yield block


def _stretches(recording: Recording, channel: int, spans: list[Span]) -> Iterator[Array]:
    """The spans' samples, joined and cut again."""
    blocks = (block[:, channel].copy() for block in _blocks(recording, spans))
    rest = np.empty(0, np.float32)
    for cut in cuts(sum(stop - start for start, stop in spans), STRETCH_SECONDS * recording.rate):
        parts, size = [rest], cut.stop - cut.start
        missing = size - len(rest)
        while missing > 0 and (block := next(blocks, None)) is not None:
            parts.append(block)
            missing -= len(block)
        stretch, rest = np.split(np.concatenate(parts), [size])
        rest, parts = rest.copy(), []
        yield stretch


def _hear(
    front_end: FrontEnd, recording: Recording, name: str, channel: int, spans: list[Span]
) -> Voice:
    stretches, reason = [], None
    for samples in _stretches(recording, channel, spans):
        try:
            stretches.append(front_end.measure(samples, recording.rate))
        except NoSpeech as error:
            reason = error.with_traceback(None)
    return failed(name, reason) if reason and not stretches else Voice(name, stretches)
