"""From a recording to the measures of each speaker in it: those named, or those found."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.base import Recording
from spkprofile.audio.channels import distinct_channels
from spkprofile.audio.read import MAX_OVERSHOOT_SECONDS
from spkprofile.audio.spans import Joined, read_spans, without_overlaps
from spkprofile.errors import UserError
from spkprofile.features.activity import FRAME, RATE, spans_of
from spkprofile.features.chunks import NoSpeech, cut_chunks, no_speech
from spkprofile.features.crosstalk import crosstalk
from spkprofile.features.diarisation import diarise
from spkprofile.profiler.front_end import FrontEnd
from spkprofile.profiler.model import Voice
from spkprofile.profiler.track import READ_SECONDS, Track, whole_tracks

SAMPLE_SECONDS = 120  # of one voice's speech. More would hardly change an estimate.
LEAST_OWN_SHARE, LEAST_OWN_GAIN = 0.3, 2.0  # of a channel's crosstalk


@dataclass(frozen=True)
class Turns:
    """When one person speaks."""

    id: str
    times: Sequence[tuple[float, float | None]] = ((0, None),)  # seconds; None for the end
    channel: int | None = None  # by default, the one with the most speech of its own at these times


class Channel(NamedTuple):
    track: Track
    crosstalk: Array  # for each frame

    def own_speech(self) -> Array:
        return self.track.activity.main_speech(0, self.crosstalk)

    def has_speaker(self) -> bool:
        """Not if its own speech is little and no louder than the crosstalk: that is its echo."""
        activity = self.track.activity
        own, leaked = (
            activity.rms[at] for at in (self.own_speech(), activity.speech & self.crosstalk)
        )
        if len(own) > LEAST_OWN_SHARE * len(leaked):
            return True
        return bool(len(own) and own.mean() > LEAST_OWN_GAIN * leaked.mean())


def measure_speakers(
    front_end: FrontEnd,
    recording: Recording,
    name: str,
    everyone: Sequence[Turns] | None,
    speakers: int | None = None,
) -> list[Voice]:
    """Each of `everyone`, or else `speakers` on each channel that has any: None finds how many."""
    if everyone:
        return list(_named_speakers(front_end, recording, everyone))
    channels, voices = _channels(recording), []
    for channel in channels:
        stem = f"{name}#ch{channel.track.channel}" if len(channels) > 1 else name
        voices += _found_speakers(front_end, channel, stem, speakers, recording.channels == 1)
    return voices


def measure_turns(front_end: FrontEnd, recording: Recording, turns: Turns) -> Voice:
    """Of a stated channel."""
    try:
        return next(_named_speakers(front_end, recording, [turns]))
    except UserError as error:
        return failed(turns.id, error)


def failed(name: str, error: Exception) -> Voice:
    return Voice(name, notes=[" ".join(str(error).removeprefix(f"{name}: ").rstrip(".").split())])


def _channels(recording: Recording) -> list[Channel]:
    """Those with a speaker of their own, or else one to say why there is none."""
    numbers, size = [0], READ_SECONDS * recording.rate
    if recording.channels > 1:
        blocks = (recording.read(at, at + size) for at in range(0, recording.length, size))
        numbers = distinct_channels((block, recording.rate) for block in blocks)
    tracks = whole_tracks(recording, numbers)
    channels = list(map(Channel, tracks, crosstalk([track.activity for track in tracks])))
    if len(channels) == 1:
        return channels
    return list(filter(Channel.has_speaker, channels)) or channels[:1]


def _found_speakers(
    front_end: FrontEnd, channel: Channel, name: str, speakers: int | None, is_mono: bool
) -> list[Voice]:
    track, own = channel.track, channel.own_speech()
    labels = diarise(track.scan, spans_of(own, track.length), speakers)
    if not labels.any():
        return [_measure(front_end, name, track, channel.crosstalk, is_mono)]
    voices = []
    for label in range(labels.max() + 1):
        others = own | track.activity.speech
        others[own] = labels != label
        voices.append(_measure(front_end, f"{name}#{label + 1}", track, others, False))
    return voices


def _named_speakers(
    front_end: FrontEnd, recording: Recording, everyone: Sequence[Turns]
) -> Iterator[Voice]:
    """Where two speak at once on one channel, it counts for neither."""
    spans = [_spans(recording, turns) for turns in everyone]
    numbers, leaks = [turns.channel or 0 for turns in everyone], {}
    if recording.channels > 1 and any(turns.channel is None for turns in everyone):
        channels = _channels(recording)
        leaks = {channel.track.channel: channel.track.leaks for channel in channels}
        likeliest = _likeliest_channels(channels, spans)
        numbers = [
            found if turns.channel is None else turns.channel
            for turns, found in zip(everyone, likeliest, strict=True)
        ]
    sharing = defaultdict(list)
    for index, number in enumerate(numbers):
        sharing[number].append(index)
    for indices in sharing.values():
        for index, own in zip(indices, without_overlaps([spans[i] for i in indices]), strict=True):
            spans[index] = own
    for turns, number, own in zip(everyone, numbers, spans, strict=True):
        yield _measure(
            front_end, turns.id, Track(recording, number, own, leaks.get(number)), None, True
        )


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


def _likeliest_channels(channels: list[Channel], everyone: list[Array]) -> list[int]:
    """For each one's spans, the channel whose own speech is strongest there, for that channel."""
    totals = []
    for channel in channels:
        own = channel.own_speech()
        level = channel.track.activity.rms * own
        totals.append(np.cumsum([0, *level]) * own.sum() / (level.sum() or 1))
    before, frames = np.array(totals), RATE / FRAME / channels[0].track.rate
    places = ((spans * frames).astype(int).clip(0, before.shape[1] - 1) for spans in everyone)
    best = (np.diff(before[:, each]).sum(axis=(1, 2)).argmax() for each in places)
    return [channels[index].track.channel for index in best]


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
