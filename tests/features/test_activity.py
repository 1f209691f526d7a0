"""Speech detection and chunks, on synthetic speech."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d
from signals import talk

from spkprofile.features.activity import FRAME, LOUDEST_RMS, RATE, Activity, nearby_max
from spkprofile.features.chunks import ChunkOptions, NoSpeech, speech_chunks

SPEECH = (32768 * talk("f", 8, seed=3)).astype(np.float32)
OPTIONS = ChunkOptions()


@pytest.mark.slow  # it imports torch
def test_the_probabilities_are_those_of_sileros_own_code():
    from silero_vad import load_silero_vad

    # Two seconds have one gain throughout.
    frames = SPEECH[: 64 * FRAME] - SPEECH[: 64 * FRAME].mean()
    ours = Activity.of(frames)
    levelled = frames * (LOUDEST_RMS / ours.rms.max())
    theirs = load_silero_vad(sequence=True).audio_forward(levelled)
    assert ours.probability == pytest.approx(theirs, abs=0.05) and np.ptp(theirs) > 0.8


@pytest.mark.parametrize("reach", [0, 1, 3, 6, 64])
def test_nearby_max_is_scipys(reach):
    for length in (0, 1, 5, 200):
        values = np.random.default_rng(length).random(length)
        assert np.array_equal(nearby_max(values, reach), maximum_filter1d(values, 2 * reach + 1))


@pytest.mark.parametrize(("gain", "offset"), [(1e-6, 0), (1e4, 0), (0.1, 5000)])
def test_level_and_offset_change_nothing(gain, offset):
    found = Activity.of(SPEECH * gain + offset).main_speech(1)
    assert np.array_equal(found, Activity.of(SPEECH).main_speech(1)) and found.mean() > 0.9


def test_chunks_are_even_voiced_and_timed_in_the_input():
    silence = np.zeros(5 * RATE, np.float32)
    samples = np.concatenate([silence, SPEECH[: 4 * RATE], silence, SPEECH[4 * RATE :], silence])
    first, middle, last = chunks = speech_chunks(samples, OPTIONS)
    assert (first.start, last.end) == pytest.approx((5.1, 18), abs=0.25)
    assert first.end == middle.start < 9 and middle.end > 14
    for chunk in chunks:
        assert len(chunk.samples) / RATE == pytest.approx(8 / 3, abs=0.25) and chunk.voiced.any()


def test_a_short_pause_is_kept_unless_something_sounds_in_it():
    def seconds(pause):
        samples = np.concatenate([SPEECH[: 4 * RATE], pause, SPEECH[4 * RATE :]])
        return Activity.of(samples).main_speech(1).sum() * FRAME / RATE - len(SPEECH) / RATE

    beep = np.pad(4000 * np.sin(np.arange(4000)), 4400)
    assert seconds(0 * beep) > 0.6 and seconds(beep) < 0.4


def test_nearly_every_second_of_any_synthetic_voice_is_found():
    found = 0
    for seed in range(30):
        samples = 32768 * talk("mf"[seed % 2], 2, seed, 18 + 2 * seed)[RATE // 2 :][:RATE]
        try:
            found += speech_chunks(samples.astype(np.float32), OPTIONS)[0].seconds > 0.3
        except NoSpeech:
            continue
    assert found >= 27


def test_it_needs_no_torch_starts_no_thread_and_works_after_a_fork():
    script = """
import os, sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from spkprofile.features.activity import Activity

def threads():
    return len(os.listdir("/proc/self/task")) if sys.platform == "linux" else 1

samples, before = np.random.default_rng(0).normal(size=64000), threads()
first = Activity.of(samples).probability
assert threads() == before and "torch" not in sys.modules
if not (child := os.fork()):
    each = ThreadPoolExecutor(4).map(Activity.of, [samples] * 8)
    os._exit(not all(np.array_equal(first, other.probability) for other in each))
sys.exit(os.waitpid(child, 0)[1] != 0)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def _frames(*stretches):
    """From (count, probability, level)."""
    counts, *columns = np.array(stretches).T
    return Activity(*(np.repeat(column, counts.astype(int)) for column in columns))


def test_doubtful_syllables_are_speech_together_and_not_alone():
    syllable, pause = (8, 0.8, 1), (6, 0, 0)
    assert not _frames(pause, syllable, pause).speech.any()
    assert _frames(*[pause, syllable] * 4).speech.sum() == 32


def test_a_noise_that_passes_for_speech_does_not_make_the_speech_faint():
    loud, soft, noise = (50, 0.99, 1), (50, 0.99, 0.3), (40, 0.7, 3.5)
    assert _frames(loud, soft, noise).main_speech(1)[:90].all()
