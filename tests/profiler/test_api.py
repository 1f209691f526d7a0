"""`Profiler`, with the shipped `base` model on synthetic speech."""

import numpy as np
import pytest
import soundfile
import soxr
from signals import talk

from spkprofile import Profiler
from spkprofile.errors import UserError
from spkprofile.profiler.model import Voice

RATE = 16000
MAN, WOMAN = talk("m", 7), talk("f", 7, seed=1)


@pytest.fixture(scope="module")
def base():
    return Profiler.load("base")


def numbers(profile):
    return [profile[name] for name in profile if name not in ("id", "sex", "note")]


def same(profile, tolerance=0.05):
    return pytest.approx(numbers(profile), abs=tolerance)


def test_a_profile_has_the_documented_columns_and_ordered_ranges(base):
    man, woman = base.predict(MAN, RATE), base.predict(WOMAN, RATE)
    assert " ".join(man) == (
        "id speech_s sex p_female height height_lo height_hi age age_lo age_hi note"
    )
    assert (man.sex, man.note) == ("m", "") and woman.p_female > man.p_female
    assert 165 < man.height < 195 and man.height_lo < man.height < man.height_hi
    assert man.age_lo < man.age < man.age_hi
    assert base.predict(MAN, RATE, sex="Female").height < man.height - 5


def test_voices_of_given_and_unknown_sex_get_together_what_they_get_alone(base):
    cases = [(MAN, "f"), (WOMAN, None), (MAN, "m"), (WOMAN, "m"), (MAN, None)]
    measure = base.model.front_end.measure
    voices = [Voice("", [measure((32768 * x).astype("f4"), RATE)], sex) for x, sex in cases]
    together = base.model.profiles(voices)
    for profile, (samples, sex) in zip(together, cases, strict=True):
        assert numbers(profile) == same(base.predict(samples, RATE, sex), 0.01)
    woman, _, man, _, either = together
    assert either.height == pytest.approx(
        man.height + either.p_female * (woman.height - man.height)
    )


@pytest.mark.parametrize(
    "samples",
    [
        MAN * 1e-4,
        MAN * 30000,
        (MAN * 2**31).astype(np.int32),
        np.column_stack([MAN, -MAN]),
        np.stack([0 * MAN, MAN]),
        MAN.tolist(),
    ],
)
def test_level_type_and_copied_or_silent_channels_change_nothing(base, samples):
    assert numbers(base.predict(samples, RATE)) == same(base.predict(MAN, RATE))


@pytest.mark.parametrize(("name", "rate"), [("a.flac", 16000), ("a.wav", 44100), ("a.wav", 96000)])
def test_a_file_gives_what_its_samples_give(base, tmp_path, name, rate):
    samples = soxr.resample(MAN, RATE, rate)
    soundfile.write(tmp_path / name, samples, rate, "PCM_24")
    profile = base.predict(tmp_path / name)
    assert profile == base.predict(str(tmp_path / name))
    assert numbers(profile) == same(base.predict(MAN, RATE), 0.5)


TIMES = np.arange(5 * RATE) / RATE
TUNE = np.repeat([262, 330, 392, 523, 440, 349, 294, 392, 330, 262], RATE // 2)


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(RATE),
        np.zeros(0),
        np.random.default_rng(0).normal(0, 0.1, 5 * RATE),
        np.sin(2 * np.pi * 200 * TIMES) / 2,
        np.sin(2 * np.pi * 440 * TIMES) * (TIMES % 1 < 0.5) / 2,
        sum(np.sin(2 * np.pi * k * TUNE * TIMES) / k for k in (1, 2, 3))
        * np.exp(-6 * (TIMES % 0.5)),
        MAN[RATE : RATE + 4000],
    ],
)
def test_what_is_not_speech_gets_a_reason_and_no_estimate(base, samples):
    profile = base.predict(samples, RATE)
    assert (profile.age, profile.height, profile.sex) == (None, None, None)
    assert "speech" in profile.note


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.full(RATE, np.nan), RATE), "NaN"),
        ((MAN,), "its rate"),
        ((MAN, 16), "outside"),
        ((MAN, "16000"), "its rate"),
        ((MAN, np.nan), "outside"),
        (((RATE, MAN), RATE), "its rate"),
        ((MAN, RATE, "x"), "sex must be"),
        (("absent.wav",), "No such file"),
        (("a.wav", "f"), "its own rate"),
        ((np.column_stack([MAN, WOMAN[::-1][: len(MAN)]]), RATE), "predict_each"),
    ],
)
def test_a_mistake_is_named(base, arguments, message):
    with pytest.raises(UserError, match=message):
        base.predict(*arguments)


def test_telephone_audio_gets_an_age_and_no_height(base):
    narrow = soxr.resample(MAN, RATE, 8000)
    for samples, rate in ((narrow, 8000), (soxr.resample(narrow, 8000, 48000), 48000)):
        profile = base.predict(samples, rate)
        assert profile.age and profile.height is None
        assert profile.note == "no height: the audio is telephone-band"


def test_silence_inside_speech_is_harmless(base):
    profile = base.predict(np.concatenate([MAN[:20000], np.zeros(9000), MAN[20000:]]), RATE)
    assert np.isfinite(numbers(profile)).all()


def test_both_sexes_in_one_channel_are_noted(demo_run):
    profiler = Profiler.load(demo_run / "exp/model")  # which knows the sexes of synthetic voices
    both = np.concatenate([MAN[: 6 * RATE], WOMAN])
    assert "both sexes" in profiler.predict(both, RATE, speakers=1).note
    assert "both sexes" not in profiler.predict(WOMAN, RATE).note


TEXTGRID = """File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n12\n<exists>\n2
"IntervalTier"\n"words"\n0\n12\n1\n0\n12\n"hello"
"IntervalTier"\n"Speaker"\n0\n12\n3\n0\n3\n"bob"\n3\n9\n"ann"\n9\n12\n"bob"\n"""
RTTM = "SPEAKER call 1 {} {} <NA> <NA> {} <NA> <NA>\n"
TURNS = {
    "a.rttm": "".join(RTTM.format(*t) for t in [(0, 3, "bob"), (3, 6, "ann"), (9, 3, "bob")]),
    "segments": "1\tcall\t0\t3\r\n\r\n2 call 3,0 9,0\r\n3 call 9 -1\r\n",
    "a.TextGrid": TEXTGRID,
}


@pytest.fixture
def call(tmp_path):
    samples = np.concatenate([MAN[: 3 * RATE], WOMAN[: 6 * RATE], MAN[3 * RATE : 6 * RATE]])
    soundfile.write(tmp_path / "call.wav", samples, RATE, "FLOAT")
    (tmp_path / "utt2spk").write_text("1 bob\n2 ann\n3 bob\n")
    return tmp_path / "call.wav"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", TURNS)
def test_segments_give_each_speakers_own_estimate(base, call, name, encoding):
    call.with_name(name).write_text(TURNS[name], encoding)
    bob, ann = base.predict_each(call, segments=call.with_name(name))
    assert (bob.id, ann.id) == (f"{call}#bob", f"{call}#ann")
    assert numbers(bob) == same(base.predict(MAN[: 6 * RATE], RATE))
    assert numbers(ann) == same(base.predict(WOMAN[: 6 * RATE], RATE))


def test_overlap_is_left_out_unless_each_has_a_channel(base, call):
    turns = call.with_name("a.rttm")
    turns.write_text(RTTM.format(0, 4, "bob") + RTTM.format(3, 6, "ann"))
    assert numbers(base.predict_each(call, segments=turns)[0]) == same(
        base.predict(MAN[: 3 * RATE], RATE)
    )
    left, right = np.zeros((2, 9 * RATE))
    left[: 4 * RATE], right[3 * RATE :] = MAN[: 4 * RATE], WOMAN[: 6 * RATE]
    _, ann = base.predict_each(np.column_stack([left, right]), RATE, segments=turns)
    assert numbers(ann) == same(base.predict(WOMAN[: 6 * RATE], RATE))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no segments"),
        ("a call 0 1\nb call 5 2\n", "line 2"),
        ("a call 0 nan\n", "line 1"),
        (RTTM.format("x", 1, "bob"), "line 1: expected SPEAKER"),
        (RTTM.format(0, 1, "bob") + RTTM.format(1, 1, "ann")[1:], "line 2: expected SPEAKER"),
        ("a call 0 3000\n", "ends at 12.00 s"),
        ("a one 0 1\nb two 0 1\n", "only of one, two"),
        (TEXTGRID.replace("Speaker", "who"), "--tier"),
    ],
)
def test_bad_segments_are_named(base, call, text, message):
    call.with_name("turns").write_text(text)
    with pytest.raises(UserError, match=message):
        base.predict_each(call, segments=call.with_name("turns"))


@pytest.mark.parametrize("hertz", [50, 60])
def test_mains_hum_louder_than_the_speech_is_removed(base, hertz):
    hum = 3 * MAN.std() * np.sin(2 * np.pi * hertz * np.arange(len(MAN)) / RATE)
    clean, humming = base.predict(MAN, RATE), base.predict(MAN + hum, RATE)
    assert humming.speech_s == pytest.approx(clean.speech_s, rel=0.1)
    assert (humming.age, humming.height) == pytest.approx((clean.age, clean.height), abs=3)
