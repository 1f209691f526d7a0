import shutil

import pytest
from corpus_files import write_distinct_audio

from spkprofile.corpora.overlap import shared_recordings
from spkprofile.kaldi.edit import Tables


def one_each(root, **recordings):
    """Each speaker's one utterance: a file's name, and perhaps a segment of it."""
    tables = Tables()
    for speaker, (name, _, segment) in ((k, v.partition(" ")) for k, v in recordings.items()):
        tables["utt2spk"][speaker], tables["wav.scp"][speaker] = speaker, str(root / name)
        tables["segments"][speaker] = f"{speaker} {segment or '0 -1'}"
    return tables


@pytest.mark.parametrize(
    ("train", "test", "shared"),
    [
        ("a.wav", "a.wav", True),
        ("a.wav", "copy.wav", True),
        ("a.wav 0 3", "copy.wav", True),
        ("a.wav 0 3", "a.wav 0 3", True),
        ("a.wav", "b.wav", False),
        ("a.wav 0 3", "a.wav 2 5", False),
        ("a.wav 0 -1 0", "a.wav 0 -1 1", False),
    ],
)
def test_the_same_audio_in_two_sets_is_named_twice(tmp_path, train, test, shared):
    shutil.copy(write_distinct_audio(tmp_path, "a.wav", "b.wav") / "a.wav", tmp_path / "copy.wav")
    sets = {"train": one_each(tmp_path, ann=train), "test": one_each(tmp_path, bob=test)}
    found = list(shared_recordings(sets, print))
    assert len(found) == shared
    assert all(f"ann in train ({tmp_path}/a.wav) and bob in test" in each for each in found)
