"""Containers as people have them. Debian's ffmpeg, not the one in PyAV, writes the files."""

import io
import re
import socket
import struct

import kaldiio
import numpy as np
import pytest
import soundfile
from references import call, need
from scipy.signal import correlate

from spkprofile.audio import decoder, recent, track
from spkprofile.audio.read import AUDIO_SUFFIXES, read_utterances, resample
from spkprofile.audio.recording import open_file, open_stream
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import Source
from spkprofile.kaldi.tables import read_table

RATE = 16_000
TIMES = np.arange(4 * RATE) / RATE
RISING, FALLING = (
    0.3 * np.sin(2 * np.pi * (f + s * TIMES) * TIMES) for f, s in [(200, 90), (2500, -90)]
)
VIDEO = "-f lavfi -i color=s=32x32:r=25:d={}"


@pytest.fixture
def make(tmp_path):
    """Runs ffmpeg on `up.wav` and `down.wav`, and returns the file that it wrote."""
    soundfile.write(tmp_path / "up.wav", RISING, RATE)
    soundfile.write(tmp_path / "down.wav", FALLING, RATE)

    def run(name, options="-i up.wav"):
        call(need("ffmpeg"), *options.split(), name, cwd=tmp_path)
        return tmp_path / name

    return run


def read(path):
    """(T, channels) at RATE from -1 to 1, and the notes."""
    with open_file(path) as recording:
        return resample(recording.read(), recording.rate, RATE) / 32768, recording.notes


def start_of(signal, samples):
    """Where a signal lies in the samples, in seconds. It must be there, at its own level."""
    match = correlate(np.pad(samples, RATE), signal, "valid") / (signal @ signal)
    assert 0.6 < match.max() < 1.1  # ffmpeg's stereo is 3 dB down
    return pytest.approx(match.argmax() / RATE - 1, abs=0.15)


@pytest.mark.parametrize("suffix", ["mov", "mkv", "m4v", "avi", "flv", "mpg", "wmv", "mts"])
def test_the_sound_of_a_video_is_read(make, suffix):
    samples, notes = read(make(f"a.{suffix}", f"{VIDEO.format(4)} -i up.wav -ar 44100"))
    assert start_of(RISING, samples[:, 0]) == 0 and not notes
    assert f".{suffix}" in AUDIO_SUFFIXES


@pytest.mark.parametrize("codec", ["mp3", "adpcm_ima_wav"])
def test_a_compressed_wav_is_read(make, codec):
    samples, notes = read(make("a.wav", f"-i up.wav -c:a {codec}"))
    assert start_of(RISING, samples[:, 0]) == 0 and not notes


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        *((suffix, suffix, "") for suffix in ("mp3", "ogg", "opus", "flac", "wav", "aac")),
        *((suffix, suffix, "") for suffix in ("webm", "m4a", "aiff", "wma")),
        ("mp3", "mp3", "-ar 48000 -ac 2"),
        ("ogg", "opus", "-ac 2"),
    ],
)
def test_files_joined_with_cat_are_read_to_the_end(make, tmp_path, first, second, options):
    parts = make(f"a.{first}"), make(f"b.{second}", f"-i down.wav {options}")
    (tmp_path / "joined").write_bytes(b"".join(part.read_bytes() for part in parts))
    samples, notes = read(tmp_path / "joined")
    lead = 0.1 * (first == "aac")  # bare AAC keeps each encoder's delay
    for channel in samples.T:
        assert (start_of(RISING, channel), start_of(FALLING, channel)) == (0, 4 + lead)
    assert not notes


def test_much_damage_is_noted_but_not_the_tags_between_many_joined_mp3s(make):
    (path := make("a.mp3")).write_bytes(path.read_bytes() * 20)
    assert not read(path)[1]
    data = bytearray((path := make("a.m4a")).read_bytes())
    data[5000:15000] = b"\xff" * 10000
    path.write_bytes(data)
    assert re.fullmatch(r"1\.\d s of the file are damaged", *read(path)[1])


def test_audio_tracks_are_channels(make):
    tracks = "-f lavfi -t 1 -i anullsrc=cl=mono -i up.wav -i down.wav -map 0 -map 1 -map 2"
    silent, up, down = read(make("a.mp4", tracks))[0].T
    assert not silent.any() and start_of(RISING, up) == 0 and start_of(FALLING, down) == 0


@pytest.mark.parametrize("suffix", ["webm", "ogg", "opus", "m4a"])
def test_a_jump_in_timestamps_is_silence(make, suffix):
    jump = "concat=2:0:1,asetpts=PTS+gte(T\\,4)*10/TB"
    samples, notes = read(make(f"a.{suffix}", f"-i up.wav -i down.wav -filter_complex {jump}"))
    assert len(samples) / RATE == pytest.approx(18, abs=0.1) and not notes
    assert start_of(RISING, samples[:, 0]) == 0
    # An Ogg has one timestamp a page, so the page with the jump in it may lie on either side.
    assert start_of(FALLING[RATE:], samples[:, 0]) == 15
    assert not samples[6 * RATE : 12 * RATE].any()


@pytest.mark.parametrize("top_byte", [0x01, 0x00])
def test_one_bad_timestamp_moves_nothing(make, top_byte):
    data = bytearray((path := make("a.flv", "-i up.wav -ar 44100")).read_bytes())
    place = 13
    for _ in range(100):  # tags: a type, 3 bytes of size, 3 of milliseconds, and so on
        place += 15 + int.from_bytes(data[place + 1 : place + 4])
    data[place + 4 : place + 7] = [top_byte, 0, 0]
    path.write_bytes(data)
    samples, notes = read(path)
    assert start_of(RISING, samples[:, 0]) == 0 and len(samples) < 4.1 * RATE and not notes


def test_sound_that_starts_after_the_picture_keeps_its_place(make):
    samples, notes = read(make("a.mkv", f"{VIDEO.format(9)} -itsoffset 2 -i up.wav"))
    assert start_of(RISING, samples[:, 0]) == 2 and not notes


@pytest.mark.parametrize("suffix", ["mp3", "m4a", "ogg", "webm", "aac", "flac"])
def test_a_bad_packet_does_not_end_a_recording(make, suffix):
    data = bytearray((path := make(f"a.{suffix}")).read_bytes())
    place = len(data) * 2 // 3
    data[place : place + 60] = np.random.default_rng(0).bytes(60)
    path.write_bytes(data)
    assert start_of(RISING[-RATE // 2 :], read(path)[0][:, 0]) == 3.5


@pytest.mark.parametrize(
    "name",
    ["a.m4a", "-movflags faststart a.m4a", "-rf64 always a.wav"]
    + [f"a.{suffix}" for suffix in ("aiff", "ogg", "opus", "mp3", "webm", "avi", "wma", "caf")],
)
def test_half_a_file_is_refused_or_noted(make, name):
    *options, name = name.split()
    path = make(name, " ".join(["-i up.wav", *options]))
    assert not read(path)[1]
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 5 // 9])
    try:
        samples, [note] = read(path)
        assert f"cut short: {len(samples) / RATE:.1f} s" in note
    except UserError as error:
        assert "cut short" in str(error)


def test_the_recipe_is_told_of_a_file_that_is_cut_short(make, caplog):
    (path := make("a.mp3")).write_bytes(path.read_bytes()[:6000])
    list(read_utterances({"a": Source(str(path))}, RATE))
    assert "a.mp3: the file is cut short" in caplog.text


@pytest.mark.parametrize(
    ("riff_size", "data_size", "tail"),
    [
        (128_080, 128_044, b""),
        (128_500, 128_000, b""),
        (4132, 4096, b""),
        (128_036, 128_000, b"ID3" + b"cover art" * 3000),
    ],
    ids=["counts its header", "lost a last chunk", "recorder was stopped", "a tag follows"],
)
def test_a_wav_with_a_wrong_size_gives_its_samples(make, tmp_path, riff_size, data_size, tail):
    data = bytearray((path := tmp_path / "up.wav").read_bytes())
    wanted = read(path)[0]
    data[4:8], data[40:44] = struct.pack("<I", riff_size), struct.pack("<I", data_size)
    path.write_bytes(data + tail)
    samples, notes = read(path)
    assert np.array_equal(samples, wanted) and not notes


@pytest.mark.parametrize("form", ["caf", "aiff", "au", "w64", "webm", "asf", "avi"])
def test_what_was_written_to_a_pipe_is_whole(make, tmp_path, form):
    call("bash", "-c", f"{need('ffmpeg')} -i up.wav -f {form} - | cat > piped", cwd=tmp_path)
    samples, notes = read(tmp_path / "piped")
    assert start_of(RISING, samples[:, 0]) == 0 and not notes


def test_a_long_file_on_disk_reads_in_any_order(make, monkeypatch):
    path = make("a.m4a", "-i up.wav -i down.wav -filter_complex amerge -c:a alac")
    monkeypatch.setattr(track, "IN_MEMORY_BYTES", 100_000)
    monkeypatch.setattr(track, "BLOCK_SAMPLES", 5000)
    wanted = np.column_stack([soundfile.read(path.with_name(n))[0] for n in ("up.wav", "down.wav")])
    with open_stream("a", io.BytesIO(path.read_bytes())) as recording:
        for start, size in np.random.default_rng(0).integers(0, 70_000, (30, 2)):
            assert np.array_equal(
                recording.read(start, start + size), 32768 * wanted[start:][:size]
            )


def test_a_long_file_is_decoded_once_for_all_of_its_segments_until_it_changes(make, monkeypatch):
    path, other, opened = make("a.mp3"), make("b.mp3", "-i down.wav"), []
    monkeypatch.setattr(recent, "LEAST_SECONDS", 1)
    real = decoder.av.open
    monkeypatch.setattr(decoder.av, "open", lambda *x, **y: opened.append(x) or real(*x, **y))

    def second(start):
        [(_, samples)] = read_utterances({"a": Source(str(path), start, start + 1)}, RATE)
        return samples / 32768

    assert start_of(RISING, np.concatenate([second(n) for n in range(4)])) == 0
    assert len(opened) == 1
    other.replace(path)
    assert start_of(FALLING[:RATE], second(0)) == 0


@pytest.mark.parametrize("kind", ["flac", "wav"])
def test_audio_in_an_archive_of_kaldiios_is_read(tmp_path, kind):
    signals = {"up": np.int16(32768 * RISING), "down": np.int16(32768 * FALLING)}
    kaldiio.save_ark(
        *(str(tmp_path / "a.ark"), {key: (x, RATE) for key, x in signals.items()}),
        scp=str(tmp_path / "wav.scp"),
        write_function="soundfile",
        write_kwargs={"format": kind},
    )
    sources = {key: Source(entry) for key, entry in read_table(tmp_path / "wav.scp").items()}
    got = dict(read_utterances(sources, RATE))
    assert all(np.array_equal(got[key], signals[key]) for key in signals)


def test_floats_far_over_full_scale_get_a_reason(tmp_path):
    soundfile.write(tmp_path / "a.wav", 1e30 * RISING, RATE, "FLOAT")
    with pytest.raises(UserError, match=r"reach 3e\+29"):
        read(tmp_path / "a.wav")


def test_a_video_with_no_sound_says_so(make):
    with pytest.raises(UserError, match="no audio track"):
        read(make("a.mp4", VIDEO.format(1)))


def test_a_playlist_opens_neither_a_file_nor_a_url(make, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make("a.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{}\n#EXT-X-ENDLIST\n"
        for text in ("ffconcat version 1.0\nfile up.wav\n", hls.format("a.ts"), hls.format(url)):
            (tmp_path / "a.m3u8").write_text(text)
            with pytest.raises(UserError, match="not audio"):
                read("a.m3u8")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
