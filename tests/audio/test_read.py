import os
import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile
from references import call, kaldi, need

from spkprofile.audio.read import (
    audio_info,
    read_audio,
    read_utterances,
    resample,
    stream_audio,
)
from spkprofile.audio.recording import file_entry
from spkprofile.audio.spectrum import is_narrowband, powers
from spkprofile.audio.synthesis import draw_voice, speak
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import Source
from spkprofile.kaldi.tables import read_table, write_table

RATE = 16_000


def chirp(rate=RATE, seconds=1.0):
    time = np.arange(int(rate * seconds)) / rate
    return np.round(12_000 * np.sin(2 * np.pi * (200 + 100 * time) * time))


def save(path, samples=None, rate=RATE, **options):
    soundfile.write(path, (chirp(rate) if samples is None else samples) / 32768, rate, **options)
    return path


def read_one(entry, *segment):
    [(_, result)] = read_utterances({"utt": Source(str(entry), *segment)}, RATE)
    return result


def error_db(samples, wanted):
    return 10 * np.log10(np.mean((samples - wanted)[400:-400] ** 2) / np.mean(wanted**2) + 1e-20)


@pytest.mark.parametrize(
    ("container", "subtype", "rate", "most_db"),
    [
        ("WAV", "PCM_16", 16_000, -80),
        ("WAV", "PCM_U8", 8_000, -30),
        ("WAV", "ULAW", 8_000, -30),
        ("WAVEX", "PCM_24", 96_000, -70),
        ("WAV", "PCM_32", 44_100, -70),
        ("WAV", "FLOAT", 22_050, -70),
        ("NIST", "PCM_16", 16_000, -80),
        ("FLAC", "PCM_24", 48_000, -70),
        ("OGG", "VORBIS", 44_100, -20),
        ("OGG", "OPUS", 48_000, -20),
        ("MP3", "MPEG_LAYER_III", 44_100, -20),
    ],
)
def test_every_format_is_read_on_one_scale_whatever_its_name(
    tmp_path, container, subtype, rate, most_db
):
    path = save(tmp_path / "a.WAV", rate=rate, format=container, subtype=subtype)
    samples = read_one(path)
    assert samples.dtype == np.float32
    assert RATE - 50 * (subtype == "VORBIS") <= len(samples) <= RATE
    assert error_db(samples, chirp()[: len(samples)]) < most_db
    assert audio_info(str(path)).rate == rate


def test_other_containers_need_no_program(tmp_path, monkeypatch):
    path = tmp_path / "concat:a.m4a"
    call(need("ffmpeg"), "-i", save(tmp_path / "a.wav"), "-c:a", "alac", f"file:{path}")
    monkeypatch.setenv("PATH", "")
    assert np.array_equal(read_one(path), read_one(tmp_path / "a.wav"))


@pytest.mark.parametrize("length", [0, 0xFFFFFFFF, 0x7FFFF000])
def test_a_wav_written_to_a_pipe_gives_all_its_samples(tmp_path, length):
    path = save(tmp_path / "a.wav")
    wanted, data = read_one(path), bytearray(path.read_bytes())
    data[4:8] = data[40:44] = struct.pack("<I", length)
    path.write_bytes(data)
    assert np.array_equal(read_one(path), wanted)
    assert np.array_equal(read_one(f"cat {path} |"), wanted)


def test_a_failing_command_is_an_error_even_after_output(tmp_path):
    entry = f"(cat {save(tmp_path / 'a.wav')}; echo tape jam >&2; exit 3) | cat |"
    assert "(status 3): tape jam" in str(read_one(entry))


def test_segments_run_their_command_once_and_may_name_a_channel(tmp_path):
    path = save(tmp_path / "a.wav", np.stack([chirp(), -chirp()], axis=1))
    entry = f"echo >> {tmp_path}/runs; cat {path} |"
    sources = {"a": Source(entry, 0.5, None), "b": Source(entry, 0.1, 0.2, 1)}
    sources |= {"late": Source(entry, 0.5, 2), "third": Source(entry, 0, 1, 2)}
    got = dict(read_utterances(sources, RATE))
    assert np.allclose(got["a"], chirp()[8000:], atol=1)
    assert np.allclose(got["b"], -chirp()[1600:3200], atol=1)
    assert "ends at 1.00 s" in str(got["late"])
    assert "no channel 2" in str(got["third"])
    assert (tmp_path / "runs").read_text() == "\n"


def test_an_mp3_in_blocks_or_segments_is_the_same_as_whole(tmp_path):
    speech, _ = speak(draw_voice("f", rng := np.random.default_rng(0)), 4, rng)
    path = save(tmp_path / "a.mp3", speech)
    whole, _ = read_audio(path)
    assert np.allclose(np.concatenate([x for x, _ in stream_audio(path, 0.3)]), whole, atol=0.1)
    assert np.allclose(read_one(path, 2.5, 3.5), whole[40_000:56_000, 0], atol=1)


@pytest.mark.parametrize("options", ["-f mp3 -q:a 4", "-f mp3 -b:a 64k", "-f flac"])
def test_a_stream_that_does_not_state_its_length_is_read_to_its_end(tmp_path, options):
    # Noise first: its high bit rate makes a guess at the length fall short.
    signal = np.append(np.random.default_rng(0).normal(0, 3000, 4000), chirp(seconds=3))
    command = f"{need('ffmpeg')} -i {save(tmp_path / 'a.wav', signal)} {options} - |"
    call("bash", "-c", f"{command} cat > {tmp_path}/stream")
    for entry in (command, tmp_path / "stream"):
        assert len(signal) <= len(read_one(entry)) < len(signal) + 2500


def test_audio_in_a_kaldi_archive_is_read(tmp_path):
    write_table(tmp_path / "in.scp", dict.fromkeys("ab", save(tmp_path / "a.wav")))
    kaldi("wav-copy", f"scp:{tmp_path}/in.scp", f"ark,scp:{tmp_path}/a.ark,{tmp_path}/out.scp")
    for entry in read_table(tmp_path / "out.scp").values():
        assert np.array_equal(read_one(entry), read_one(tmp_path / "a.wav"))


@pytest.mark.parametrize(
    "name", ["touch made |", "$(touch made).wav", "a\nb touch made |\n.wav", "-", "a:12", "é JOB "]
)
def test_a_strange_name_is_only_a_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    wanted = read_one(save(tmp_path / "a.wav"))
    os.rename("a.wav", name)
    assert np.array_equal(read_audio(name)[0][:, 0], wanted)
    write_table(Path("wav.scp"), {"utt": file_entry(Path(name))})
    [entry] = read_table("wav.scp").values()
    assert np.array_equal(read_one(entry), wanted)
    assert not Path("made").exists()


@pytest.mark.parametrize("container", ["WAV", "NIST", "FLAC"])
def test_a_file_cut_at_any_byte_is_refused(tmp_path, container):
    data = save(tmp_path / "a", chirp(seconds=0.3), format=container).read_bytes()
    for size in [*range(60), *np.random.default_rng(0).integers(60, len(data) - 1, 40)]:
        (tmp_path / "cut").write_bytes(data[:size])
        assert isinstance(read_one(tmp_path / "cut"), UserError), size


def test_what_cannot_be_read_says_why(tmp_path):
    save(tmp_path / "nan.wav", np.full(100, np.nan), subtype="FLOAT")
    header = b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    (tmp_path / "shorten.wav").write_bytes(header.ljust(2048))
    flac = bytearray(save(tmp_path / "long.flac").read_bytes())
    flac[21] |= 0x0F  # the top bits of the sample count
    (tmp_path / "long.flac").write_bytes(flac)
    os.mkfifo(tmp_path / "fifo.wav")
    reasons = {"nan.wav": "NaN", "shorten.wav": "sph2pipe", "long.flac": "24 hours"}
    for name, reason in (reasons | {"fifo.wav": "regular", "absent.wav": "No such"}).items():
        assert reason in str(read_one(tmp_path / name))
        assert name in str(read_one(tmp_path / name))


@pytest.mark.parametrize("size", [500, 512, 689])
def test_powers_are_those_of_the_dfts_definition(size):
    windows, taper = np.random.default_rng(0).normal(size=(5, size)), np.hamming(size)
    dft = np.exp(-2j * np.pi * np.outer(np.arange(size), np.arange(size // 2 + 1)) / size)
    found = powers(windows.astype("f4"), taper.astype("f4"))
    np.testing.assert_allclose(found, np.abs(windows * taper @ dft) ** 2, rtol=1e-3)


def test_telephone_band_is_told_from_wide_band_after_upsampling():
    speech, _ = speak(draw_voice("m", rng := np.random.default_rng(0)), 2, rng)
    narrow = resample(speech, RATE, 8000)
    assert not is_narrowband(speech, RATE)
    assert is_narrowband(narrow, 8000)
    assert is_narrowband(np.round(resample(narrow, 8000, 44_100)), 44_100)
