import pytest
import soundfile
from corpus_files import write_audio, write_files
from references import ROOT, call, kaldi

from spkprofile.corpora.timit import prepare_timit, read_speakers, williams_protocol
from spkprofile.errors import UserError
from spkprofile.kaldi.tables import read_table

TABLE = """; A comment
;ID  Sex DR Use  RecDate   BirthDate  Ht    Race Edu  Comments
QQA0  M  6  TRN  03/03/86  06/17/60  5'11"  ???  ??   HAS A COLD
QQB0  F  1  TRN  03/03/86  ??/??/??  5'08"  ???  ??
QQC1  M  2  TST  01/31/86  06/07/34  5'11   ???  ??
"""
FOLDERS = {
    "TRAIN/DR6/MQQA0": "dr6-mqqa0",
    "TRAIN/DR1/FQQB0": "dr1-fqqb0",
    "TEST/DR2/MQQC1": "dr2-mqqc1",
}
LAYOUTS = {
    "ldc": lambda folder, name: f"{folder}/{name}",
    "lower": lambda folder, name: f"data/timit/{folder}/{name}".lower(),
    "flat": lambda folder, name: f"{FOLDERS.get(folder, '.')}/{name}".lower(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_tables(tmp_path, layout):
    place = LAYOUTS[layout]
    write_files(tmp_path, {place("DOC", "SPKRINFO.TXT"): TABLE})
    for folder in FOLDERS:
        write_audio(tmp_path, place(folder, "SA1.WAV"), place(folder, "SX9.SPH"), container="NIST")
        write_audio(tmp_path, place(folder, "SA1.WAV.wav"), place(folder, "SX9.WAV"))
        write_files(tmp_path, {place(folder, "SA1.PHN"): "0 800 h#\n800 1600 iy\n"})
        write_files(tmp_path, {place(folder, "SA1.TXT"): "0 1600 Two words.\n"})
    train, test = (prepare_timit(tmp_path).sets[part] for part in ("train", "test"))
    assert sorted(train["wav.scp"]) == ["FQQB0_SA1", "FQQB0_SX9", "MQQA0_SA1", "MQQA0_SX9"]
    assert train["spk2height"] == {"MQQA0": "180.34", "FQQB0": "172.72"}
    assert {k: round(float(age), 1) for k, age in train["spk2age"].items()} == {"MQQA0": 25.7}
    assert test["spk2height"] == {"MQQC1": "180.34"}
    assert test["phones.ctm"] == {"MQQC1_SA1": "1 0.0000 0.0500 h#\n1 0.0500 0.0500 iy"}
    assert test["text"] == {"MQQC1_SA1": "Two words."}


def test_every_bad_line_of_the_speaker_table_is_named(tmp_path):
    write_files(tmp_path, {"table": TABLE.replace("06/17/60", "17/06/60").replace("5'08\"", "5.8")})
    with pytest.raises(UserError, match=r"(?s)line 3: '17/06/60'.*line 4: height 5\.8"):
        read_speakers(tmp_path / "table")


def test_williams_keeps_speakers_with_all_four_vowels_and_halves_them(tmp_path):
    rows = (f"QQQ{n} M 1 TRN 03/03/86 06/17/60 6'0\"\n" for n in range(5))
    table = write_files(tmp_path, {"table": "".join(rows)}) / "table"
    root = tmp_path / "timit"
    call(ROOT / "utils/make_timit_like.py", "--seconds", "0.5", table, root)
    for n in range(5):
        sa1 = ["aa", "ae", "ao", "iy" if n else "ih"]
        phones = {
            "SA1.PHN": "".join(f"0 9 {x}\n" for x in sa1),
            "SA2.PHN": "0 9 uw\n",
            "SX1.PHN": "0 9 ao\n",
        }
        write_files(root / f"TRAIN/DR1/MQQQ{n}", phones)
    corpus = williams_protocol(prepare_timit(root))
    train, test = (corpus.sets[part].spk2utt() for part in ("train", "test"))
    assert corpus.about.synthetic
    assert (len(train), sorted(train | test)) == (2, ["MQQQ1", "MQQQ2", "MQQQ3", "MQQQ4"])
    assert all(f"{k}_SX1" in utts and f"{k}_SA2" not in utts for k, utts in (train | test).items())


def test_kaldi_reads_the_same_samples_as_the_sphere_files_hold(tmp_path):
    root = write_files(tmp_path / "timit", {"SPKRINFO.TXT": TABLE})
    sphere = write_audio(root, "MQQA0/SA1.WAV", container="NIST") / "MQQA0/SA1.WAV"
    call(ROOT / "local/prepare_timit.py", root, tmp_path / "out")
    copy = tmp_path / "copy.wav"
    kaldi("wav-copy", read_table(tmp_path / "out/all/wav.scp")["MQQA0_SA1"], copy)
    assert soundfile.read(copy)[0].tolist() == soundfile.read(sphere)[0].tolist()
