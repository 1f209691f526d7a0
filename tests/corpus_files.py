"""Small corpora for tests to write."""

import numpy as np
import soundfile

NOISE = np.random.default_rng(0).normal(0, 0.05, 8 * 16_000)


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


def write_audio(root, *names, seconds=0.1, rate=16_000, container="WAV"):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(root / name, NOISE[: int(seconds * rate)], rate, format=container)
    return root


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def write_distinct_audio(root, *names, seconds=0.1):
    """No two files alike, for where a recording must not be in two sets."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(list(str(name).encode()))
        soundfile.write(root / name, rng.normal(0, 0.05, int(seconds * 16_000)), 16_000)
    return root


SAVED_AS = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "ansi": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "unicode": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}
