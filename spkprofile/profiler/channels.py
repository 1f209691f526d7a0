"""Which channels of a recording have a speaker, and which of their speech is their own."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.base import Recording
from spkprofile.audio.channels import distinct_channels
from spkprofile.features.activity import FRAME, RATE
from spkprofile.features.crosstalk import crosstalk
from spkprofile.profiler.track import READ_SECONDS, Track, whole_tracks

LEAST_OWN_SHARE, LEAST_OWN_GAIN = 0.3, 2.0  # of a channel's crosstalk
SAME_VOICE_CORRELATION, LEAST_SHARED_FRAMES = 0.8, 15


class Channel(NamedTuple):
    track: Track
    crosstalk: Array  # for each frame
    louder_elsewhere: Array  # whether another channel has louder speech in it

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


def speaking_channels(recording: Recording) -> list[Channel]:
    """Those with a speaker of their own, or else one to say why there is none."""
    numbers, size = [0], READ_SECONDS * recording.rate
    if recording.channels > 1:
        blocks = (recording.read(at, at + size) for at in range(0, recording.length, size))
        numbers = distinct_channels((block, recording.rate) for block in blocks)
    tracks = whole_tracks(recording, numbers)
    activities = [track.activity for track in tracks]
    loudest = np.max([each.rms * each.speech for each in activities], axis=0)
    quieter = (each.rms < loudest for each in activities)
    channels = list(map(Channel, tracks, crosstalk(activities), quieter, strict=True))
    if len(channels) == 1:
        return channels
    speaking = list(filter(Channel.has_speaker, channels))
    for first, second in combinations(speaking, 2):
        _count_shared_voice_once(first, second)
    return list(filter(Channel.has_speaker, speaking)) or channels[:1]


def _count_shared_voice_once(first: Channel, second: Channel) -> None:
    """A voice that is as loud on both, as in the centre of a mix, becomes crosstalk on one."""
    (fuller, more), (sparser, less) = sorted(
        ((each, each.own_speech()) for each in (first, second)), key=lambda x: -x[1].sum()
    )
    shared = more & less
    if shared.sum() < max(LEAST_SHARED_FRAMES, less.sum() / 2):
        return
    levels = [each.track.activity.rms[shared] for each in (first, second)]
    if np.corrcoef(levels)[0, 1] > SAME_VOICE_CORRELATION:
        # If the fuller channel has a second voice, the sparser keeps this one apart from it.
        if (more & ~less).sum() > LEAST_OWN_SHARE * shared.sum():
            fuller.crosstalk[less], sparser.louder_elsewhere[less] = True, False
        else:
            sparser.crosstalk[:] = True


def likeliest_channels(channels: list[Channel], everyone: list[Array]) -> list[int]:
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
