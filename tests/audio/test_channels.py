import numpy as np

from spkprofile.audio.channels import distinct_channels
from spkprofile.audio.synthesis import RATE, draw_voice, speak


def voice(seed):
    rng = np.random.default_rng(seed)
    return speak(draw_voice("m", rng), 3.5, rng)[0][: 3 * RATE].astype(np.float32)


def channels(*signals):
    return distinct_channels((block, RATE) for block in np.split(np.stack(signals, axis=1), 2))


def test_copies_and_silence_leave_the_loudest_channel():
    speech = voice(0)
    assert channels(speech, speech) == channels(speech, -speech) == [0]
    assert channels(0 * speech, speech) == channels(0.5 * np.roll(speech, 40), speech) == [1]
    assert channels(0 * speech, 0 * speech) == [0]


def test_two_speakers_keep_two_channels():
    assert channels(voice(0), 0.3 * voice(1)) == [0, 1]


def test_a_far_quieter_channel_is_kept_unless_it_is_steady():
    hiss = np.random.default_rng(0).normal(0, 20, 3 * RATE)
    assert channels(voice(0), 0.01 * voice(1)) == [0, 1]
    assert channels(voice(0), hiss) == [0]
