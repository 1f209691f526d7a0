"""The long compressed files that were decoded last.

Callers open a recording again for each run of its segments, or each excerpt of noise. Without this,
an hour of MP3 would be decoded whole every time.
"""

import os
from collections.abc import Callable
from threading import Lock
from typing import IO

from spkprofile.audio.base import Recording

LEAST_SECONDS = 20
MOST_FILES, MOST_SAMPLES = 8, 2**28  # the last one is kept whatever its size

_kept: dict[tuple[str, int, int, int], Recording] = {}
_lock = Lock()


def recent_or(decode: Callable[[], Recording], name: str, file: IO[bytes]) -> Recording:
    status = os.fstat(file.fileno())
    key = name, status.st_ino, status.st_size, status.st_ctime_ns
    recording = _kept.get(key) or decode()
    if recording.seconds >= LEAST_SECONDS:
        with _lock:
            _kept[key] = recording
            while len(_kept) > 1 and _is_too_much():
                del _kept[next(iter(_kept))]
    return recording


def _is_too_much() -> bool:
    samples = sum(recording.length * recording.channels for recording in _kept.values())
    return len(_kept) > MOST_FILES or samples > MOST_SAMPLES
