"""From a recording to the measures of each speaker in it: those named, or those found."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.base import Recording
from spkprofile.audio.read import MAX_OVERSHOOT_SECONDS
from spkprofile.audio.spans import Joined, read_spans, without_overlaps
from spkprofile.errors import UserError
from spkprofile.features.activity import RATE, spans_of
from spkprofile.features.chunks import NoSpeech, cut_chunks, no_speech
from spkprofile.features.diarisation import diarise
from spkprofile.profiler.channels import Channel, likeliest_channels, speaking_channels
from spkprofile.profiler.front_end import FrontEnd
from spkprofile.profiler.model import Voice
from spkprofile.profiler.track import Track

SAMPLE_SECONDS = 120  # of one voice's speech. More would hardly change an estimate.


@dataclass(frozen=True)
class Turns:
    """When one person speaks."""

    id: str
    times: Sequence[tuple[float, float | None]] = ((0, None),)  # seconds; None for the end
    channel: int | None = None  # by default, the one with the most speech of its own at these times


def measure_speakers(
    front_end: FrontEnd,
    recording: Recording,
    name: str,
    everyone: Sequence[Turns] | None,
    speakers: int | None = None,
) -> list[Voice]:
    """Each of `everyone`, or else the voices found. `speakers` is their count, if it is known."""
    if everyone:
        return list(_named_speakers(front_end, recording, everyone))
    channels, voices, on_each = speaking_channels(recording), [], speakers
    if speakers and len(channels) > 1:  # the count does not say which channel has any more
        on_each = 1 if speakers <= len(channels) else None
    for channel in channels:
        stem = f"{name}#ch{channel.track.channel}" if len(channels) > 1 else name
        voices += _found_speakers(front_end, channel, stem, on_each, recording.channels == 1)
    if speakers in (None, 1, len(voices)) or not any(voice.measures for voice in voices):
        return voices
    found = "1 voice was" if len(voices) == 1 else f"{len(voices)} voices were"
    return [voice.noted(f"{found} found, not {speakers}") for voice in voices]


def measure_turns(front_end: FrontEnd, recording: Recording, turns: Turns) -> Voice:
    """Of a stated channel."""
    try:
        return next(_named_speakers(front_end, recording, [turns]))
    except UserError as error:
        return failed(turns.id, error)


def failed(name: str, error: Exception) -> Voice:
    return Voice(name, notes=[" ".join(str(error).removeprefix(f"{name}: ").rstrip(".").split())])


def _found_speakers(
    front_end: FrontEnd, channel: Channel, name: str, speakers: int | None, is_mono: bool
) -> list[Voice]:
    track, own = channel.track, channel.own_speech()
    labels = diarise(track.scan, spans_of(own, track.length), speakers)
    if not labels.any():
        return [_measure(front_end, name, track, channel.crosstalk, is_mono)]
    # What was left of the crosstalk may pass for a voice.
    leaked = np.bincount(labels, channel.louder_elsewhere[own]) / np.bincount(labels)
    kept = np.flatnonzero(leaked <= max(0.5, leaked.min()))
    voices = []
    for number, label in enumerate(kept, 1):
        others = own | track.activity.speech
        others[own] = labels != label
        own_name = f"{name}#{number}" if len(kept) > 1 else name
        voices.append(_measure(front_end, own_name, track, others, False))
    return voices


def _named_speakers(
    front_end: FrontEnd, recording: Recording, everyone: Sequence[Turns]
) -> Iterator[Voice]:
    """Where two speak at once on one channel, it counts for neither."""
    spans = [_spans(recording, turns) for turns in everyone]
    numbers, leaks = [turns.channel or 0 for turns in everyone], {}
    if recording.channels > 1 and any(turns.channel is None for turns in everyone):
        channels = speaking_channels(recording)
        leaks = {channel.track.channel: channel.track.leaks for channel in channels}
        likeliest = likeliest_channels(channels, spans)
        numbers = [
            found if turns.channel is None else turns.channel
            for turns, found in zip(everyone, likeliest, strict=True)
        ]
    sharing = defaultdict(list)
    for index, number in enumerate(numbers):
        sharing[number].append(index)
    alone: dict[int, Array] = {}
    for indices in sharing.values():
        alone.update(zip(indices, without_overlaps([spans[i] for i in indices]), strict=True))
    for index, (turns, number) in enumerate(zip(everyone, numbers, strict=True)):
        if np.diff(spans[index]).any() and not len(alone[index]):
            yield Voice(turns.id, notes=["all of their turns overlap someone else's"])
        else:
            track = Track(recording, number, alone[index], leaks.get(number))
            yield _measure(front_end, turns.id, track, None, True)


def _spans(recording: Recording, turns: Turns) -> Array:
    if (turns.channel or 0) >= recording.channels:
        raise UserError(f"{recording.name} has no channel {turns.channel} (the first is 0).")
    times = [(start, recording.seconds if end is None else end) for start, end in turns.times]
    if np.max(times, initial=0) > recording.seconds + MAX_OVERSHOOT_SECONDS:
        raise UserError(
            f"{recording.name} ends at {recording.seconds:.2f} s, before {turns.id} does."
        )
    spans = np.rint(np.reshape(times, (-1, 2)) * recording.rate)
    return spans.clip(0, recording.length).astype(np.int64)


def _measure(
    front_end: FrontEnd, name: str, track: Track, others: Array | None, is_utterance: bool
) -> Voice:
    """`others` marks someone else's frames. A short utterance is measured as in training."""
    options = front_end.chunk_options
    spans = spans_of(track.activity.main_speech(options.pause_seconds, others), track.length)
    if not len(spans):
        return failed(name, no_speech(track.activity))
    groups = Joined(spans).split(options.chunk_seconds * RATE)
    count = min(len(groups), max(round(SAMPLE_SECONDS / options.chunk_seconds), 1))
    sample = [groups[(2 * index + 1) * len(groups) // (2 * count)] for index in range(count)]
    try:
        chunks = cut_chunks(track.read, sample, options)
    except NoSpeech as error:
        return failed(name, error)
    if is_utterance and track.is_short:
        samples = track.whole
    else:
        samples = read_spans(track.recorded, np.vstack(sample))
    return Voice(
        name,
        [front_end.measure(samples, track.rate, chunks)],
        channel=track.channel,
        turns=track.seconds(spans),
        unmeasured_seconds=sum(chunk.seconds for chunk in chunks) * (len(groups) / count - 1),
    )
