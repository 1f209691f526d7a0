"""Whose speech an estimate is made from. The voices are synthetic."""

import tracemalloc

import numpy as np
import pytest
from signals import talk

from spkprofile import Profiler
from spkprofile.audio.base import Recording
from spkprofile.audio.recording import Samples
from spkprofile.features.activity import RATE
from spkprofile.profiler import speakers, track
from spkprofile.profiler.speakers import Turns, measure_speakers

MAN, WOMAN = (talk(sex, 8.3, seed)[: 8 * RATE] for seed, sex in enumerate("mf"))
GAP = np.zeros(8 * RATE)
LEFT, RIGHT = np.concatenate([MAN, GAP]), np.concatenate([GAP, WOMAN])


@pytest.fixture(scope="module")
def base():
    return Profiler.load("base")


@pytest.fixture(scope="module")
def alone(base):
    return [base.predict(samples, RATE) for samples in (MAN, WOMAN)]


def down(decibels):
    return 10 ** (-decibels / 20)


def same(profile, other):
    keys = "speech_s", "age", "p_female"
    errors = [abs(profile[key] - other[key]) for key in keys]
    return np.less(errors, [0.1 * other.speech_s, 2, 0.1]).all()


def tune(seconds):
    times = np.arange(seconds * RATE) / RATE
    notes = np.resize([262, 330, 392, 523, 440, 349, 294], 2 * seconds).repeat(RATE // 2)
    partials = sum(np.sin(2 * np.pi * k * notes * times) / k for k in (1, 2, 3))
    return partials * np.exp(-6 * (times % 0.5)) / 2


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(size=length)


@pytest.mark.parametrize("before", [np.zeros(20 * RATE), tune(30) / 4], ids=["silence", "music"])
def test_silence_or_music_before_speech_changes_nothing(base, alone, before):
    assert same(base.predict(np.append(before, MAN), RATE), alone[0])


@pytest.mark.parametrize("sound", [tune(30), noise(30 * RATE) / 5])
def test_none_of_the_loud_music_or_noise_around_speech_is_measured(base, sound):
    samples = np.concatenate([sound, MAN * down(10), sound[:RATE]])
    (voice,) = measure_speakers(Spy(base), Samples(samples, RATE), "", None)
    assert 30 <= voice.turns[0][0] < 31.2 and 37.5 < voice.turns[-1][1] <= 38


TIMES = np.arange(5 * RATE) / RATE
YELPS = np.sign(np.sin(2 * np.pi * np.cumsum(900 - 1500 * (TIMES % 0.7).clip(0, 0.2)) / RATE))


@pytest.mark.parametrize(
    "samples",
    [
        YELPS * (TIMES % 0.7 < 0.2) / 2,
        np.sin(2 * np.pi * 100 * TIMES) / 100 + noise(len(TIMES)) / 1000,
        np.column_stack([tune(5), noise(len(TIMES)) / 10]),
    ],
)
def test_yelps_a_rooms_hum_and_music_get_one_row_with_the_reason(base, samples):
    (profile,) = base.predict_each(samples, RATE)
    assert profile.age is None and profile.note.startswith("no speech")


@pytest.mark.parametrize("decibels", [20, 35, 50])
def test_a_faint_talker_in_the_pauses_is_left_out(base, alone, decibels):
    (profile,) = base.predict_each(LEFT + down(decibels) * RIGHT, RATE)
    assert same(profile, alone[0])


@pytest.mark.parametrize(
    ("pair", "decibels"), [((LEFT, RIGHT), 12), ((LEFT, RIGHT), 50), ((MAN, WOMAN), 20)]
)
def test_microphones_that_hear_each_other_give_the_clean_rows(base, alone, pair, decibels):
    own = np.column_stack(pair)
    rows = base.predict_each(own + down(decibels) * np.roll(own[:, ::-1], 50, axis=0), RATE)
    assert [row.id for row in rows] == ["samples#ch0", "samples#ch1"]
    assert all(map(same, rows, alone, strict=True))


def test_a_lines_late_echo_gets_no_row(base):
    own = np.column_stack([LEFT, RIGHT])
    rows = base.predict_each(own + down(12) * np.roll(own[:, ::-1], RATE // 2, axis=0), RATE)
    assert [row.id for row in rows] == ["samples#ch0", "samples#ch1"]


def test_crosstalk_is_not_taken_for_the_main_voice_of_one_who_says_little(base):
    much = np.concatenate([*[MAN] * 4, GAP[: 2 * RATE]])
    little = np.concatenate([*[GAP] * 4, WOMAN[: 2 * RATE]])
    _, woman = base.predict_each(np.column_stack([much, little + down(25) * much]), RATE)
    assert same(woman, base.predict(WOMAN[: 2 * RATE], RATE))


@pytest.mark.parametrize(("left", "right"), [(LEFT, RIGHT), (MAN, WOMAN)])
def test_a_speaker_on_a_far_quieter_channel_gets_a_row(base, alone, left, right):
    samples = np.column_stack([left + noise(len(left)) / 5000, down(32) * right])
    rows = base.predict_each(samples, RATE)
    assert len(rows) == 2 and all(map(same, rows, alone, strict=True))


@pytest.mark.parametrize("kind", ["music", "noise", "echo"])
def test_a_channel_with_no_speaker_of_its_own_gets_no_row(base, alone, kind):
    room = noise(4000) * np.geomspace(1, 1e-2, 4000) * down(50)
    other = {"music": tune(8), "noise": noise(len(MAN)), "echo": np.convolve(MAN, room)[: len(MAN)]}
    assert base.predict_each(np.column_stack([other[kind] / 2, MAN]), RATE) == alone[:1]


def test_one_voice_on_both_channels_after_stereo_music_is_one_row(base, alone):
    music = np.column_stack([tune(6), tune(7)[-6 * RATE - 5000 : -5000]])
    assert same(base.predict(np.vstack([music, np.column_stack([MAN, MAN])]), RATE), alone[0])


@pytest.mark.parametrize(
    "sides",
    [(LEFT + 0.7 * RIGHT, 0.7 * RIGHT), (LEFT + RIGHT, LEFT, RIGHT), (LEFT, RIGHT, LEFT + RIGHT)],
    ids=["one in the centre", "a mix first", "a mix last"],
)
def test_a_voice_that_is_on_two_channels_gets_one_row(base, alone, sides):
    rows = sorted(base.predict_each(np.column_stack(sides), RATE), key=lambda row: row.p_female)
    assert len(rows) == 2 and all(map(same, rows, alone, strict=True))


def test_the_count_of_speakers_is_the_recordings_and_not_each_channels(base, alone):
    call = np.column_stack([LEFT, RIGHT])
    for count, note in ((1, ""), (2, ""), (3, "2 voices were found, not 3")):
        rows = base.predict_each(call, RATE, speakers=count)
        assert [row.note for row in rows] == [note] * 2 and all(map(same, rows, alone, strict=True))


def test_one_who_never_speaks_alone_gets_that_reason(base):
    _, bob = base.predict_each(MAN, RATE, segments=[(0, 8, "ann"), (2, 6, "bob")])
    assert bob.age is None and "overlap" in bob.note


def test_turns_find_their_speakers_channel_however_quiet(base, alone):
    samples = np.column_stack([LEFT + noise(len(LEFT)) / 400, down(32) * RIGHT])
    _, ann = base.predict_each(samples, RATE, segments=[(0, 8, "bob"), (8, 16, "ann")])
    assert same(ann, alone[1])


class Spy:
    """A front end that keeps what it is given."""

    def __init__(self, base):
        self.chunk_options = base.model.front_end.chunk_options

    def measure(self, samples, rate, chunks):
        return {"samples": samples, "chunks": chunks}


@pytest.mark.parametrize("everyone", [None, [Turns("utt", channel=0)]])
def test_a_short_recording_is_measured_whole_as_in_training(base, everyone):
    samples = np.rint(32767 * LEFT[:-7]).astype(np.int16)
    (voice,) = measure_speakers(Spy(base), Samples(samples, 17001), "", everyone)
    assert np.array_equal(voice.measures[0]["samples"], samples)


class Repeated(Recording):
    def __init__(self, times):
        super().__init__("long", RATE, 1, times * len(MAN))

    def _read(self, start, count):
        return 32768 * MAN.take(np.arange(start, start + count) % len(MAN)).astype("f4")[:, None]


def test_a_long_recording_is_sampled_throughout_in_bounded_memory(base, alone, monkeypatch):
    monkeypatch.setattr(speakers, "SAMPLE_SECONDS", 12)
    monkeypatch.setattr(track, "SHORT_SECONDS", 20)
    peaks = []
    for times in (5, 25):
        tracemalloc.start()
        (voice,) = measure_speakers(Spy(base), Repeated(times), "", None, 1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    chunks = voice.measures[0]["chunks"]
    assert [chunk.start for chunk in chunks] == pytest.approx([24, 74, 124, 174], abs=3)
    found = sum(chunk.seconds for chunk in chunks) + voice.unmeasured_seconds
    assert found == pytest.approx(25 * alone[0].speech_s, rel=0.1)
    assert peaks[1] < 1.2 * peaks[0]


def test_a_short_pause_stays_though_the_other_channel_leaks_into_it(base):
    pause = noise(RATE * 3 // 4) / 2000
    own = np.concatenate([MAN[: 3 * RATE], pause, MAN[3 * RATE : 7 * RATE]])
    both = np.column_stack([own, WOMAN[: len(own)]]) @ [[1, down(25)], [down(25), 1]]
    first, _ = measure_speakers(Spy(base), Samples(both, RATE), "", None)
    assert any(start < 3 and end > 3.75 for start, end in first.turns)
