import numpy as np
import pytest
from scipy.signal import fftconvolve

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


TIMES = np.arange(6 * RATE) / RATE
LEFT, RIGHT = np.pad(voice(0), (0, 3 * RATE)), np.pad(voice(1), (3 * RATE, 0))
RINGING = 20_000 * np.sin(2 * np.pi * 425 * TIMES) * (TIMES % 3 < 1)


@pytest.mark.parametrize(
    "sides",
    [
        [np.append(RINGING, side) for side in (LEFT, RIGHT)],
        [side + 5000 * np.sin(2 * np.pi * 50 * TIMES) for side in (LEFT, RIGHT)],
        [LEFT + RIGHT / 400, LEFT / 10 + RIGHT / 40],
    ],
    ids=["ringing", "hum", "leak"],
)
def test_a_louder_sound_that_both_channels_share_hides_no_speaker(sides):
    assert channels(*sides) == [0, 1]


@pytest.mark.parametrize(("direct", "noise"), [(0.5, 100), (0.05, 100), (0.05, 10)])
def test_a_far_microphone_with_its_own_noise_and_echo_is_a_copy(direct, noise):
    rng = np.random.default_rng(0)
    room = rng.normal(size=8000) * np.geomspace(0.02, 2e-5, 8000)
    room[90] = direct
    near = np.tile(LEFT, 3)
    far = fftconvolve(near, room)[: len(near)] + rng.normal(0, noise, len(near))
    assert channels(near, far) == [0]


def test_two_who_speak_at_once_after_a_long_silence_are_two():
    assert channels(*(np.pad(voice(seed), (30 * RATE, 0)) for seed in (0, 1))) == [0, 1]
