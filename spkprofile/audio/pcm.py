"""Uncompressed audio and FLAC, read in place by libsndfile, so that a segment costs one seek."""

import os
import re
import struct
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import IO

import numpy as np
import soundfile

from spkprofile.arrays import Array
from spkprofile.audio.base import Recording
from spkprofile.audio.parts import UNKNOWN_BYTES
from spkprofile.errors import UserError

MAGIC = (b"RIFF", b"RIFX", b"RF64", b"riff", b"FORM", b"NIST", b".snd", b"caff", b"fLaC")
SUBTYPES = ("PCM_", "FLOAT", "DOUBLE", "ULAW", "ALAW")
UNKNOWN_FRAMES = 2**62  # for such a FLAC, libsndfile gives about the largest number that it can
PLAIN_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")
PLAIN_MAX_BYTES = 64 << 20


class Pcm(Recording):
    def __init__(
        self, name: str, sound: soundfile.SoundFile, decode: Callable[[], Recording]
    ) -> None:
        """libsndfile stops at a FLAC's first bad frame. `decode` reads on past it."""
        super().__init__(name, sound.samplerate, sound.channels, sound.frames)
        self._sound, self._decode = sound, decode
        self._decoded: Recording | None = None

    def _read(self, start: int, count: int) -> Array:
        if not self._decoded:
            with suppress(soundfile.LibsndfileError):
                if len(samples := self._read_in_place(start, count)) == count:
                    return samples
            self._decoded = self._decode()
            self.notes += self._decoded.notes
        if len(samples := self._decoded.read(start, start + count)) < count:
            raise UserError(f"{self.name}: damaged or cut short at {self._decoded.seconds:.1f} s.")
        return samples

    def _read_in_place(self, start: int, count: int) -> Array:
        self._sound.seek(start)
        if self._sound.subtype == "PCM_16":
            return self._sound.read(count, "int16", always_2d=True).astype(np.float32)
        return self._from_unit_scale(self._sound.read(count, "float32", always_2d=True))


def open_pcm(name: str, file: IO[bytes], stack: ExitStack) -> soundfile.SoundFile | None:
    """None unless the file is PCM or FLAC, and states its length."""
    header = os.pread(file.fileno(), 1024, 0)
    if not header.startswith(MAGIC):
        return None
    if header.startswith(b"NIST") and b"shorten" in header:
        raise UserError(
            f"{name}: shorten-compressed SPHERE. Convert it with `sph2pipe -f wav IN OUT.wav`,"
            " or put `sph2pipe -f wav IN |` in wav.scp."
        )
    file.seek(0)
    try:
        # By descriptor, as libsndfile gives some names a meaning; a copy, as it closes it.
        sound = stack.enter_context(soundfile.SoundFile(os.dup(file.fileno())))
    except soundfile.LibsndfileError:
        return None
    if _is_cut_short(sound, header, os.fstat(file.fileno()).st_size):
        raise UserError(
            f"{name}: cut short, with fewer samples than its header says. Copy it again, or keep"
            " what there is with `ffmpeg -i IN OUT.wav`."
        )
    is_plain = sound.subtype.startswith(SUBTYPES) and 0 < sound.frames < UNKNOWN_FRAMES
    return sound if is_plain else None


def _is_cut_short(sound: soundfile.SoundFile, header: bytes, file_size: int) -> bool:
    """libsndfile reads what there is of such a file, and says so only in its log."""
    if sound.format == "NIST":
        count = re.search(rb"sample_count -i (\d+)", header)
        return count is not None and int(count[1]) > sound.frames
    # RF64 and W64 log only the whole file's size. A WAV's may be wrong with no sample missing.
    sizes = "data|Data Size|SSND|Riff size|riff"
    claims = re.findall(rf"(?m)^ *(?:{sizes}) *: (\d+) \(should be", sound.extra_info)
    # Not "more than the data": some recorders count the header too.
    return bool(claims) and file_size < int(claims[-1]) < UNKNOWN_BYTES


def read_plain_wav(entry: str, rate: int) -> Array | None:
    """(T,) samples if the entry is a short, whole, 16-bit mono WAV file at `rate`, else None.

    Most corpora are nothing else, and this is several times as fast as going through libsndfile.
    """
    try:
        size = os.stat(entry).st_size
        if not PLAIN_HEADER.size < size < PLAIN_MAX_BYTES or size % 2 or entry.endswith("|"):
            return None
        with open(entry, "rb", buffering=0) as file:
            data = file.read(size)
    except OSError, ValueError:
        return None
    header = PLAIN_HEADER.pack(
        *(b"RIFF", size - 8, b"WAVEfmt ", 16, 1, 1, rate, 2 * rate, 2, 16),
        *(b"data", size - PLAIN_HEADER.size),
    )
    if len(data) != size or not data.startswith(header):
        return None
    return np.frombuffer(data, "<i2", offset=len(header)).astype(np.float32)
