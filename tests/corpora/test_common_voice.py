import csv
import io

import pytest
from corpus_files import SAVED_AS, write_files

from spkprofile import text
from spkprofile.corpora.common_voice import CommonVoiceOptions, prepare_common_voice
from spkprofile.errors import UserError
from spkprofile.kaldi.validate import check_data_dir

ANN, BOB, CY = (letter * 128 for letter in "abc")
HEADER = ("client_id", "path", "sentence", "age", "gender", "locale")
FOLDERS = {
    "6.1/de": [
        (ANN, "de_1.mp3", '"Schön, sagte sie', "fourties", "female", "de"),
        (BOB, "de_2.mp3", "Ja", "teens", "other", "de"),
        (BOB, "absent.mp3", "Nein", "teens", "", "de"),
        (CY, "de_3.mp3", 'So"', "", "male", "de"),
    ],
    "6.1/en": [(ANN, "en_1.mp3", "One", "fourties", "female", "en")],
    "en-13.0": [
        (ANN, f"en_{n}.mp3", "More", age, "female_feminine", "en")
        for n, age in [(1, "fourties"), (2, "fourties"), (3, "fifties")]
    ],
}


def as_published(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def from_a_spreadsheet(rows, delimiter):
    csv.writer(saved := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(rows)
    return saved.getvalue()


def write(root, spell=as_published, save=str.encode):
    for folder, rows in FOLDERS.items():
        write_files(root / folder / "clips", {row[1]: "" for row in rows if row[1] != "absent.mp3"})
        (root / folder / "validated.tsv").write_bytes(save(spell([HEADER, *rows])))
    return root


def test_a_speaker_has_one_age_and_one_language_across_folders_and_releases(tmp_path):
    corpus = prepare_common_voice(write(tmp_path))
    tables, ann, bob = corpus.sets["all"], ANN[:16], BOB[:16]
    assert tables.spk2utt() == {
        ann: [f"{ann}-de_1", f"{ann}-en_1", f"{ann}-en_2"],
        bob: [f"{bob}-de_2"],
    }
    assert tables["spk2age"] == {ann: "45", bob: "16.5"}
    assert tables["spk2age_range"] == {ann: "40 50", bob: "13 20"}
    assert tables["spk2language"] == {ann: "en", bob: "de"}
    assert tables["spk2gender"] == {ann: "f"}
    assert "Left out, rows whose clip is not in clips/: 1." in corpus.notes
    corpus.write(tmp_path / "out")
    assert check_data_dir(tmp_path / "out/all") == []


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("delimiter", "\t;")
def test_a_sheet_that_was_saved_again_gives_the_same_tables(tmp_path, monkeypatch, save, delimiter):
    expected = prepare_common_voice(write(tmp_path)).sets
    monkeypatch.setattr(text, "JUDGED_BYTES", 160)  # the accent lies beyond
    write(tmp_path, lambda rows: from_a_spreadsheet(rows, delimiter), save)
    assert prepare_common_voice(tmp_path).sets == expected


def test_clips_and_speakers_are_capped(tmp_path):
    tables = prepare_common_voice(write(tmp_path), CommonVoiceOptions(1, 1)).sets["all"]
    assert list(tables["utt2spk"].values()) == [ANN[:16]]


def test_the_first_releases_have_no_suffixes_and_no_locale(tmp_path):
    files = {"validated.tsv": f"client_id\tpath\tage\n{ANN}\tabc\ttwenties\n", "clips/abc.mp3": ""}
    tables = prepare_common_voice(write_files(tmp_path / "cy", files)).sets["all"]
    assert list(tables["wav.scp"].values()) == [f"{tmp_path}/cy/clips/abc.mp3"]
    assert tables["spk2language"] == {ANN[:16]: "cy"}
    (tmp_path / "cy/clips/abc.mp3").unlink()
    with pytest.raises(UserError, match="whose clip is in the clips/"):
        prepare_common_voice(tmp_path)
