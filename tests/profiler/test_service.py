"""What a service needs of `Profiler`."""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from signals import talk

from spkprofile import Profiler
from spkprofile.audio.recording import Samples
from spkprofile.errors import UserError
from spkprofile.profiler.voices import main_voice, voices_in

RATE = 16000
MAN, WOMAN = talk("m", 3), talk("f", 3, seed=1)


class NA:
    """As pandas.NA does."""

    def __bool__(self):
        raise TypeError("boolean value of NA is ambiguous")

    def __str__(self):
        return "<NA>"


@pytest.fixture(scope="module")
def base():
    return Profiler.load("base")


@pytest.fixture
def path(tmp_path):
    soundfile.write(tmp_path / "a.mp3", MAN, RATE)
    return tmp_path / "a.mp3"


def same(profile):
    return pytest.approx({**profile, "id": ""}, abs=0.002)


def unnamed(profile):
    return {**profile, "id": ""}


def test_bytes_open_files_and_pipes_give_what_the_path_gives(base, path):
    data, upload, wanted = path.read_bytes(), io.BytesIO(), base.predict(path)
    upload.write(data)
    out, into = os.pipe()
    os.write(into, data)
    os.close(into)
    with open(path, "rb") as file:
        for audio in (data, memoryview(data), upload, file, f"/dev/fd/{out}"):
            assert unnamed(base.predict(audio)) == same(wanted)
    os.close(out)
    assert wanted.age
    with open(path) as text, pytest.raises(UserError, match="'rb'"):
        base.predict(text)


def test_predict_many_keeps_the_order_and_goes_on_past_a_bad_input(base, path):
    inputs = [WOMAN, "absent.wav", path, b"text", MAN]
    woman, absent, file, text, man = base.predict_many(inputs, RATE, ["m", "f", np.nan, None, "F"])
    assert unnamed(woman) == same(base.predict(WOMAN, RATE, "m"))
    assert unnamed(man) == same(base.predict(MAN, RATE, "f"))
    assert file.id == str(path) and unnamed(file) == same(base.predict(path))
    assert (absent.id, absent.age, text.age) == ("absent.wav", None, None)
    assert "No such file" in absent.note and "not audio" in text.note
    assert len(base.predict_many(b"" for _ in range(70))) == 70


@pytest.mark.parametrize("missing", [float("nan"), np.float32("nan"), NA(), ""])
def test_a_missing_sex_may_be_written_as_pandas_does(base, missing):
    assert base.predict(MAN, RATE, missing) == base.predict(MAN, RATE)


def test_turns_may_be_a_list(base):
    call, change = np.concatenate([MAN, WOMAN]), len(MAN) / RATE
    turns = [(0, change, "bob"), {"start": change, "end": None, "speaker": 2}]
    bob, second = base.predict_each(call, RATE, segments=turns)
    assert (bob.id, second.id) == ("samples#bob", "samples#2")
    assert unnamed(second) == same(base.predict(WOMAN, RATE))


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("predict_each", {"segments": [("bob", 0, 1)]}, r"expected \(start, end, speaker\)"),
        ("predict_each", {"segments": [(2, 1, "bob")]}, r"found \(2, 1"),
        ("predict_each", {"segments": []}, "no segments"),
        ("predict_each", {"segments": [(0, 1, "a")], "speakers": 2}, "not both"),
        ("predict", {"speakers": 0}, "speakers must be"),
        ("predict_many", {}, "a list of recordings"),
    ],
)
def test_a_mistake_is_named(base, path, method, options, message):
    with pytest.raises(UserError, match=message):
        getattr(base, method)(path, **options)


def test_a_file_that_is_cut_short_says_how_much_was_read(base, path):
    profile = base.predict(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert profile.age and "the file is cut short: 1.9 s" in profile.note


def test_one_profiler_serves_several_threads(path):
    profiler = Profiler.load("base")  # a new one, so that its first calls race too
    calls = [(path, None), (WOMAN, RATE), (MAN, RATE), (path.read_bytes(), None)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda call: profiler.predict(*call), calls * 3))
    for got, alone in zip(together, [profiler.predict(*call) for call in calls] * 3, strict=True):
        # With the oldest libraries, the main thread and the others differ in the sixth decimal.
        close = {k: pytest.approx(x, abs=1e-3) for k, x in alone.items() if isinstance(x, float)}
        assert dict(got) == dict(alone) | close


def test_the_main_voice_is_the_one_that_speaks_most_even_if_less_of_it_was_measured(base):
    def voice(samples, **more):
        [alone] = voices_in(base.model.front_end, Samples(samples, RATE), "a", None, 1)
        return replace(alone, **more)

    man, woman = voice(MAN, id="a#1"), voice(WOMAN[:RATE], id="a#2", unmeasured_seconds=60)
    main = main_voice("a", [man, woman])
    assert main.id == "a" and main.measures is woman.measures
    assert main.notes == [
        f"this is the main voice: {man.seconds:.0f} s of another voice were left out"
    ]
