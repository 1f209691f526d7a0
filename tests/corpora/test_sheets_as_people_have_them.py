import openpyxl
import pytest
from corpus_files import write_audio, write_files

from spkprofile.corpora.sheet import SheetOptions
from spkprofile.corpora.table import prepare_table
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import DataDir
from spkprofile.targets import Target


def prepare(root, text, *audio, match_by="", name="labels.csv", **options):
    """With no audio named, there is a recording for each letter that starts a row."""
    audio = audio or [f"{line[0]}.wav" for line in text.splitlines()[1:] if line[0].isalpha()]
    write_files(write_audio(root, *audio), {name: text})
    return prepare_table(root, SheetOptions(**options), match_by=match_by)


def sheet(**columns):
    rows = zip("abcdefghijkl", *(values.split() for values in columns.values()), strict=False)
    return "".join(f"{','.join(row)}\n" for row in [("speaker", *columns), *rows])


def test_a_range_is_stored_as_its_midpoint_with_its_ends_beside_it(tmp_path):
    corpus = prepare(tmp_path, sheet(age_group="twenties 30-39 90+", height="170-175 181 160"))
    corpus.write(tmp_path / "out")
    data = DataDir(tmp_path / "out/all")
    assert data.table("spk2age") == {"a": "25", "b": "35"}
    assert (data.ranges("age"), data.ranges("height")) == (
        {"a": (20, 30), "b": (30, 40)},
        {"a": (170, 175)},
    )
    assert any("Open ranges of age" in note and "90+ on line 4" in note for note in corpus.notes)
    write_files(data.path, {"spk2age": "a 23\nb 35\n"})
    assert data.ranges("age") == {"b": (30, 40)}


def test_an_age_group_of_words_is_no_age(tmp_path):
    tables = prepare(tmp_path, sheet(height="170 150", age_group="adult child")).sets["all"]
    assert not tables["spk2age"]


def test_sex_as_common_voice_writes_it_and_withheld(tmp_path):
    corpus = prepare(
        tmp_path, "id,sex\na,male_masculine\nb,female_feminine\nc,Prefer not to answer"
    )
    assert corpus.sets["all"]["spk2gender"] == {"a": "m", "b": "f"}
    assert not any("not understood" in note for note in corpus.notes)


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 0, 2)])
def test_a_quote_that_never_closes_costs_a_tsv_no_row(tmp_path, order):
    rows = [
        ("speaker", "sentence", "age"),
        ("a", '"Well, it opens', "21"),
        ("b", "plain", "22"),
        ("c", 'and here one closes"', "23"),
        ("d", '"Both," she said', "24"),
        ("e", '"Last', "25"),
    ]
    text = "".join("\t".join(row[at] for at in order) + "\n" for row in rows)
    tables = prepare(tmp_path, text, *(f"{name}.wav" for name in "abcde")).sets["all"]
    assert tables["spk2age"] == {row[0]: row[2] for row in rows[1:]}
    assert tables["text"]["d"] == '"Both," she said'


def test_columns_apart_by_spaces_may_end_in_free_text(tmp_path):
    text = "ID  AGE  GENDER  ACCENTS  REGION COMMENTS\n"
    text += "p230  25  F  English  Kent (one microphone only)\np231  31  M  Irish\n"
    corpus = prepare(tmp_path, text, "p230/1.wav", "p231/1.wav", name="speaker-info.txt")
    assert corpus.sets["all"]["spk2age"] == {"p230": "25", "p231": "31"}


TWELVE = "id,age\n" + "".join(f"{n},{20 + n}\n" for n in range(1, 13))


@pytest.mark.parametrize("place", ["{}/{}.wav", "P0{}/{}.wav", "wav/{}/{}_a.wav", "{}/{}/x.wav"])
def test_takes_that_outnumber_the_speakers_do_not_pass_for_them(tmp_path, place):
    audio = [place.format(speaker, take) for speaker in range(1, 4) for take in range(1, 6)]
    depth = str(1 + place.startswith("wav"))
    with pytest.raises(UserError, match=rf"line 2: .* pass --match-by {depth}\."):
        prepare(tmp_path, TWELVE, *audio)
    tables = prepare(tmp_path, TWELVE, *audio, match_by=depth).sets["all"]
    assert tables["spk2age"] == {"1": "21", "2": "22", "3": "23"}
    assert set(map(len, tables.spk2utt().values())) == {5}


@pytest.mark.parametrize(
    "folders", [("story", "vowels"), ("session1", "session2"), ("2019", "2021")]
)
def test_files_named_for_speakers_may_recur_in_folders_that_are_not_people(tmp_path, folders):
    audio = [f"{folder}/{speaker}.wav" for folder in folders for speaker in (1, 2, 3)]
    assert sorted(prepare(tmp_path, TWELVE, *audio).sets["all"].spk2utt()) == ["1", "2", "3"]


def test_takes_in_folders_that_bear_the_sheet_s_names_are_no_speakers(tmp_path):
    audio = [f"{name}/{take}.wav" for name in ("ann", "bob") for take in (1, 2)]
    with pytest.raises(UserError, match="--columns 'speaker=name'"):
        prepare(tmp_path, "id,name,age\n1,ann,30\n2,bob,40\n", *audio)


def test_an_id_that_counts_rows_is_not_taken_for_the_speaker(tmp_path):
    text = "id,name,file,sex,age\n1,Ann,w,f,30\n2,Ann,x,f,31\n3,Bob,y,m,40\n4,Bob,z,m,41\n"
    audio = [f"{name}.wav" for name in "wxyz"]
    with pytest.raises(UserError, match=r"line 3: Ann is also on line 2.*'speaker=name'"):
        prepare(tmp_path, text, *audio)
    tables = prepare(tmp_path, text, *audio, columns={"speaker": "name"}).sets["all"]
    assert list(tables.spk2utt()) == ["Ann", "Bob"]
    namesakes = text.replace("4,Bob", "4,Cy")
    assert len(prepare(tmp_path, namesakes, *audio).sets["all"].spk2utt()) == 4


@pytest.mark.parametrize(
    ("columns", "message", "settled"),
    [
        ({"height": "160 180 65 175"}, "line 4: height 65 is far", {"unknown": ("height=65",)}),
        ({"height": "160 180 99 175", "age": "30 40 35 50"}, "line 4", {"accept": ("height",)}),
        ({"height": "63 71 99 69"}, "line 2: .*--height-unit", {"units": {"height": "cm"}}),
        ({"age": "25 99 41 99 58"}, "(?s)line 3: age 99.*line 5", {"unknown": ("age=99",)}),
        ({"age": "25 97 41"}, "--accept 'age=97'", {"accept": ("age=97.0",)}),
        ({"age": "25 -1 41"}, "--unknown 'age=-1'", {"unknown": ("age=-1",)}),
        ({"age": "36 48 60", "height": "95 103 110"}, "--age-unit", {"units": {"age": "months"}}),
        ({"age": "30 3 41", "height": "170 172 165"}, "line 3", {"unknown": ("age=3",)}),
        ({"height": "5'6 5'11", "weight": "130 175"}, "--weight-unit", {"units": {"weight": "lb"}}),
        ({"weight": "61 72 185 80"}, "line 4: weight 185", {"accept": ("weight=185",)}),
        ({"height": "160 99 175", "weight": "60 55 70"}, "line 3", {"accept": ("height",)}),
        ({"waist": "30 32 36"}, "--waist-unit", {"units": {"waist": "in"}}),
    ],
)
def test_a_doubtful_label_stops_with_its_line_until_it_is_settled(
    tmp_path, columns, message, settled
):
    with pytest.raises(UserError, match=message):
        prepare(tmp_path, sheet(**columns))
    assert prepare(tmp_path, sheet(**columns), **settled).sets["all"].labelled(next(iter(columns)))


def test_a_code_for_unknown_leaves_the_speaker_without_that_label(tmp_path):
    tables = prepare(tmp_path, sheet(age="25 99 41"), unknown=("age=99",)).sets["all"]
    assert tables["spk2age"] == {"a": "25", "c": "41"}


def test_a_stray_value_of_the_user_s_own_target_is_doubted(tmp_path):
    with pytest.raises(UserError, match="line 4: bmi 999 is far"):
        prepare(tmp_path, sheet(bmi="21 24 999 30"), targets=[Target("bmi")])


@pytest.mark.parametrize(
    "columns",
    [
        {"height": "95 96 98 118 140"},
        {"height": "95 104 122 140", "age": "3 4 7 10", "weight": "14 17 23 35"},
        {"height": "168 104 181 175", "age": "34 4 36 61", "weight": "60 17 85 90"},
        {"height": "95 101 110 124 162 170 171 178 185"},
        {"age": "18 19 19 20 21 21 22 68"},
        {"age": "71 80 88 97 101"},
        {"age": "twenties thirties nineties"},
        {"height": "5'6 5'11", "weight": "61 80"},
    ],
)
def test_unusual_people_raise_no_question(tmp_path, columns):
    tables = prepare(tmp_path, sheet(**columns)).sets["all"]
    assert all(tables.labelled(name) == tables.spk2utt().keys() for name in columns)


def test_a_row_of_units_under_the_header_is_used_or_refused(tmp_path):
    text = "id,height,weight,age\n,(cm),lb,months\na,110,40,60\n"
    corpus = prepare(tmp_path, text)
    labels = [corpus.sets["all"][f"spk2{name}"]["a"] for name in ("height", "weight", "age")]
    assert list(map(float, labels)) == pytest.approx([110, 18.14, 5], abs=0.01)
    assert "age from 'age' in months" in corpus.notes[0]
    with pytest.raises(UserError, match="line 2: 'weeks' is not a unit of age"):
        prepare(tmp_path, text.replace("months", "weeks"))


def test_a_hidden_worksheet_is_passed_over(tmp_path):
    book = openpyxl.Workbook()
    for title, rows in {
        "Old": [("id", "sex", "age"), ("a", "f", 20)],
        "Now": [("id", "age"), ("a", 30)],
    }.items():
        worksheet = book.create_sheet(title)
        for row in rows:
            worksheet.append(row)
    book["Old"].sheet_state = "hidden"
    book.save(write_audio(tmp_path, "a.wav") / "labels.xlsx")
    corpus = prepare_table(tmp_path, SheetOptions())
    assert corpus.sets["all"]["spk2age"] == {"a": "30"}
    assert "worksheet 'Now'" in corpus.notes[0]


@pytest.mark.parametrize(
    ("text", "folders"),
    [
        ("speaker,video,age\n1,1zcI,30\n1,-x_Y,35\n", ["1/1zcI", "1/-x_Y"]),
        ("speaker,session,age\n1,1,30\n1,2,35\n", ["1/session1", "1/session2"]),
        ("speaker,room,interview,age\n1,9,b,30\n1,9,c,35\n", ["1/b", "1/c"]),
        ("speaker,folder,age\n1,1/b,30\n1,1\\c,35\n", ["1/b", "1/c"]),
        ("speaker,path,age\n1,1/b,30\n1,c,35\n", ["wav/1/b", "wav/1/c"]),
    ],
)
def test_a_row_for_each_session_s_folder_gives_labels_by_utterance(tmp_path, text, folders):
    audio = [f"{folder}/{take}.wav" for folder in [*folders, "1/other"] for take in "xy"]
    tables = prepare(tmp_path, text, *audio).sets["all"]
    folder_of = {
        utt: entry.removeprefix(f"{tmp_path}/")[:-6] for utt, entry in tables["wav.scp"].items()
    }
    assert sorted((folder_of[utt], age) for utt, age in tables["utt2age"].items()) == sorted(
        2 * list(zip(folders, ["30", "35"], strict=True))
    )
    assert len(tables["utt2spk"]) == 4


def test_a_missing_file_is_not_taken_for_the_folder_of_its_name(tmp_path):
    tables = prepare(tmp_path, "speaker,file,age\n1,x.wav,30\n2,1.wav,40\n", "1/x.wav").sets["all"]
    assert tables["spk2age"] == {"1": "30"}


def test_a_column_can_group_the_folds(tmp_path):
    tables = prepare(tmp_path, sheet(age="20 30", Language="Welsh NA"), groups=["language"])
    assert tables.sets["all"]["utt2language"] == {"a": "welsh"}
