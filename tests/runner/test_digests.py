import hashlib
import os
import random

import pytest

from spkprofile.runner.digests import input_digest

ENTRIES = {
    "a.ark:7": "a.ark",
    "a.ark:81[0:9,2:3]": "a.ark",
    "a.ark:7.wav": "a.ark:7.wav",
    "a.ark:7:9": "a.ark:7",
    "b a.ark:7": "b a.ark",
    "é.wav": "é.wav",
}


@pytest.mark.parametrize("seed", range(40))
def test_a_tables_digest_is_the_one_that_stored_records_hold(tmp_path, monkeypatch, seed):
    monkeypatch.chdir(tmp_path)
    draw = random.Random(seed)
    entries = [e for e in draw.choices([*ENTRIES], k=seed % 6) for _ in range(draw.randint(1, 4))]
    gaps, ends = [" "] * 5 + ["\t", "  "], ["\n"] * 5 + ["\r\n", " \n\n"]
    lines = (f"u{n}{draw.choice(gaps)}{e}{draw.choice(ends)}" for n, e in enumerate(entries))
    parts = ["".join(lines).encode()]
    (tmp_path / "x.scp").write_bytes(parts[0])
    for name in sorted({ENTRIES[entry] for entry in entries}):
        (tmp_path / name).write_text("abc")
        os.utime(name, ns=(5, 5))
        parts.append(f"{name} 3 5".encode())
    assert input_digest("x.scp") == hashlib.sha256(b"\0".join(parts)).hexdigest()[:20]
