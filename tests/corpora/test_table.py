import csv
import io
import random
import unicodedata

import numpy as np
import openpyxl
import pytest
import soundfile
from corpus_files import NOISE, write_audio, write_files

from spkprofile.corpora import sheet
from spkprofile.corpora.accent_archive import prepare_accent_archive
from spkprofile.corpora.sheet import SheetOptions
from spkprofile.corpora.table import prepare_table
from spkprofile.errors import UserError
from spkprofile.kaldi.validate import check_data_dir

PEOPLE = {"007": ("m", 180.34, 41.5), "José M": ("f", 165.1, None), "zoë": ("f", 152.4, 19)}
IDS = {"007": "007", "José M": "José_M", "zoë": "zoë"}


def prepare(root, text, *audio, options=None, **more):
    write_files(write_audio(root, *audio), {"labels.csv": text})
    return prepare_table(root, options or SheetOptions(), **more)


def spell_sheet(rng, path):
    """PEOPLE, as someone might have saved them."""
    delimiter, case = rng.choice(",;\t"), rng.choice([str.lower, str.upper, str.title])
    unit = rng.choice(["cm", "m", "ft"])

    def number(x):
        return f"{x:g}".replace(".", "," if delimiter == ";" else ".")

    def height(cm):
        feet = "{}'{}\"".format(*divmod(round(cm / 2.54), 12))
        return {"cm": number(cm), "m": number(cm / 100), "ft": feet}[unit]

    by_file = rng.random() < 0.5
    header = [
        rng.choice(["speaker", "Speaker ID", "participant_id"]),
        rng.choice(["sex", "gender"]),
    ]
    header += [rng.choice(["height", f"height ({unit})"]), "age", "file" if by_file else "notes"]
    rows = [
        [
            name,
            rng.choice({"m": ["M", "male"], "f": ["f", "Female "]}[sex]),
            height(cm),
            number(age) if age else rng.choice(["", "NA", "0"]),
            rng.choice([f"{name}/1.wav", f"C:\\data\\{name}\\1.WAV", f"{name}/1"])
            if by_file
            else "a; b,\nc",
        ]
        for name, (sex, cm, age) in PEOPLE.items()
    ]
    rows += [rng.choice(rows), ["absent", "x", "tall", "old", "absent.wav"], [""] * 5]
    rng.shuffle(rows)
    order, padding = rng.sample(range(5), 5), [""] * rng.randint(0, 2)
    rows = [[row[at] for at in order] + padding for row in [list(map(case, header)), *rows]]
    rows = rng.choice([[], [["Speaker list, 2024"], []]]) + rows
    if rng.random() < 0.1:
        book = openpyxl.Workbook()
        labels = book.create_sheet()
        for row in rows:
            labels.append(row)
        book.save(path.with_suffix(".xlsx"))
        return path.with_suffix(".xlsx")
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=rng.choice(["\n", "\r\n"])).writerows(rows)
    path.write_bytes(text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    return path


def test_a_sheet_gives_the_same_labels_in_every_spelling(tmp_path):
    # Decomposed accents, as macOS writes them.
    write_audio(tmp_path, *(unicodedata.normalize("NFD", f"{name}/1.wav") for name in PEOPLE))
    for seed in range(100):
        path = spell_sheet(random.Random(seed), tmp_path / "labels.csv")
        tables = prepare_table(tmp_path, SheetOptions(), path).sets["all"]
        for at, name in enumerate(["spk2gender", "spk2height", "spk2age"]):
            assert tables[name] == {IDS[k]: str(v[at]) for k, v in PEOPLE.items() if v[at]}, seed


def test_a_workbook_cut_short_is_refused_and_numbers_find_padded_ids(tmp_path):
    book, path = openpyxl.Workbook(), write_audio(tmp_path, "007_a.wav") / "labels.xlsx"
    for row in (["id", "age"], [7, 30.0]):
        book.active.append(row)
    book.save(path)
    assert prepare_table(tmp_path, SheetOptions()).sets["all"]["spk2age"] == {"7": "30"}
    data = path.read_bytes()
    for size in range(0, len(data) - 1, 97):
        path.write_bytes(data[:size])
        with pytest.raises(UserError, match=r"labels\.xlsx"):
            prepare_table(tmp_path, SheetOptions())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("speaker,age\na,30\nb,40\na,31\n", "line 4: the age of a is '31' here and '30' on line 2"),
        ("file,speaker,sex\na/1,a,m\nb/1,a,f\n", "line 3: the sex of a"),
        ("speaker,age\na,old\nb,400\n", "(?s)line 2: 'old' is not.*line 3: age 400 is outside"),
        ("speaker,height\na,1,78\n", "line 2: '78' lies beyond the header"),
        ('speaker,age,note\na,30,"tall\nb,40,\n', "line 2: a quote opens"),
        ("speaker,age,Age\na,30,31\n", "line 1: both 'age' and 'Age'"),
        ("file,age\n1.wav,30\n", "line 2: '1.wav' could be any of a/1.wav, b/1.wav"),
        ("file,speaker,age\na/1,7,30\nb/1,07,30\n", "line 3: speaker '07' is nearly '7'"),
        ("file,speaker,age\na/1,,30\n", "line 2: a/1.wav needs one speaker"),
        ("speaker,split\na,train\nb,later\n", "line 3: the split is 'later'"),
        ("speaker,age\nc,30\n", "no row matches a recording"),
        ("a,30\nb,40\n", "no header row"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        prepare(tmp_path, text, "a/1.wav", "b/1.wav")


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_ROWS", 100)
    with pytest.raises(UserError, match="more than 100 rows"):
        prepare(tmp_path, "speaker,age\n" + "a,30\n" * 101, "a.wav")


def test_columns_and_units_can_be_named(tmp_path):
    options = SheetOptions(columns={"speaker": "Code", "height": "größe"}, units={"height": "in"})
    corpus = prepare(tmp_path, "id;Code;Größe;weight_lb\n9;a;70;100\n", "a.wav", options=options)
    assert corpus.sets["all"]["spk2height"] == {"a": "177.8"}
    assert corpus.sets["all"]["spk2weight"] == {"a": "45.35924"}


def test_a_take_s_number_does_not_pass_for_a_speaker(tmp_path):
    corpus = prepare(tmp_path, "id,age\n1,30\n2,40\n4,50\n", "1/2.wav", "2/1.wav", "3/1.wav")
    assert corpus.sets["all"]["utt2spk"] == {"1-2": "1", "2-1": "2"}
    assert "Left out, recordings with no row: 1 (3/1.wav)." in corpus.notes
    assert "Left out, rows with no recording: 1 (4)." in corpus.notes


def test_ids_are_unique_and_sort_by_speaker(tmp_path):
    audio = ["a_z.wav", "x/a_z.wav", "a-b_1.wav", "a1.wav", "a1.mp3", "a10 (copy).wav"]
    corpus = prepare(tmp_path, "speaker,age\na,20\na-b,30\na1,40\na10,50\n", *audio)
    corpus.write(tmp_path / "out")
    assert sorted(corpus.sets["all"]["utt2spk"].values()) == ["a", "a", "a-b", "a1", "a10"]
    assert check_data_dir(tmp_path / "out/all") == []


def test_rows_by_recording_give_labels_by_utterance_and_a_split(tmp_path):
    text = "file,speaker,age,height,set\nx,a,30,170,train\ny,a,35,,train\nz,b,40,160,TEST\n"
    sets = prepare(tmp_path, text, "x.wav", "y.wav", "z.wav").sets
    assert sets["train"]["utt2age"] == {"a-x": "30", "a-y": "35"}
    assert sets["train"]["spk2height"] == {"a": "170"}
    assert sets["test"]["spk2age"] == {"b": "40"}


def test_channels_are_chosen_and_never_blended(tmp_path):
    turns = NOISE[:32_000] * (np.arange(32_000) < 16_000)
    soundfile.write(tmp_path / "call.wav", np.stack([turns, turns[::-1]], axis=1), 16_000)
    soundfile.write(tmp_path / "right.wav", np.stack([0 * turns, turns], axis=1), 16_000)
    corpus = prepare(tmp_path, "file,speaker,age\ncall,a,30\nright,c,50\n")
    assert corpus.sets["all"]["segments"] == {"c-right": "c-right 0.0000 2.0000 1"}
    assert any("call.wav: its channels differ" in note for note in corpus.notes)
    corpus = prepare(tmp_path, "file,speaker,channel\ncall,a,left\ncall,b,1\n")
    assert [line.split()[3:] for line in corpus.sets["all"]["segments"].values()] == [[], ["1"]]


def test_one_broken_recording_is_named_and_many_stop_the_run(tmp_path):
    text = "speaker,age\na,30\nb,40\nc,50\n"
    corpus = prepare(write_files(tmp_path, {"b.wav": ""}), text, "a.wav")
    assert any("b.wav" in note and "empty" in note for note in corpus.notes)
    with pytest.raises(UserError, match="2 of 3 recordings cannot be used"):
        prepare(write_files(tmp_path, {"c.wav": ""}), text)


def test_the_accent_archive_is_cut_into_segments_with_their_phones(tmp_path):
    write_audio(tmp_path, "recordings/twi1.mp3", seconds=2.5, rate=48_000, container="MP3")
    write_audio(tmp_path, "recordings/twi10.wav", seconds=7.6)
    grid = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n7.6\n<exists>\n1\n'
    grid += '"IntervalTier"\n"phones"\n0\n7.6\n2\n0\n2.9\n""\n2.9\n3.3\n"AA1"\n'
    sheet = "age,age_onset,filename,sex,speakerid,,\n27,9,twi1,famale,1,,\n0,0,twi10,male,2,,no\n"
    write_files(tmp_path, {"speakers_all.csv": sheet, "recordings/twi10.TextGrid": grid})
    corpus = prepare_accent_archive(tmp_path)
    tables = corpus.sets["all"]
    assert [float(line.split()[2]) for line in tables["segments"].values()] == [2.5, 3, 6, 7.6]
    assert tables["phones.ctm"] == {"twi10+0001": "1 0.0000 0.3000 AA1"}
    assert (tables["spk2age"], tables["spk2gender"]) == ({"twi1": "27"}, {"twi10": "m"})
    assert any("'famale'" in note for note in corpus.notes)
