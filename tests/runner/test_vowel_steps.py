import csv

import numpy as np
import pytest
from references import ROOT, call, need_module
from signals import audio_dir, write_arrays

from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.tables import read_numbers, read_table, write_table


def step(name, *arguments, **options):
    return call(ROOT / f"steps/{name}.py", *arguments, **options).stderr


@pytest.mark.parametrize("snip", ["true", "false"])
@pytest.mark.parametrize("own_features", [False, True])
def test_formants_lie_on_the_mfccs_frames(tmp_path, snip, own_features):
    data = audio_dir(tmp_path / "data", 2)
    step("make_mfcc", "--nj", 1, "--snip-edges", snip, data)
    if own_features:
        (data / "mfcc.conf").unlink()
    step("make_formants", "--nj", 1, data)
    formants = ScpTable(data / "formants.scp")
    for utt, features in ScpTable(data / "feats.scp").items():
        assert formants[utt].shape == (len(features), 4)


def test_the_corpus_times_are_used_and_the_spotter_takes_the_rest(tmp_path):
    data = audio_dir(tmp_path / "data", 2)
    (data / "phones.ctm").write_text("u00 1 0.1 0.2 2\nu00 1 0.3 0.1 3\nu00 1 9 0.1 2\n")
    write_table(data / "phones.txt", {"AO1_S": 2, "cough": 3})
    write_arrays(data / "formants.scp", dict.fromkeys(["u00", "u01"], np.full((98, 4), 700.0)))
    assert "as supplied" in step("make_formants", data)
    said = step("measure_vowels", "--nj", 1, data)
    assert "ignored: cough" in said and "phones.ctm in 1 and from the spotter in 1" in said
    with open(data / "vowels.tsv") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["utterance"] == "u00"]
    assert [(r["vowel"], r["start"], r["end"], r["F4"]) for r in rows] == [
        ("AO", "0.100", "0.300", "700.0")
    ]
    assert "text is missing" in step("measure_vowels", "--source=alignment", data, ok=False)


@pytest.mark.parametrize(
    ("source", "ctm"), [("best", "spotter_aligned.ctm"), ("alignment", "aligned.ctm")]
)
def test_a_text_is_aligned_by_the_spotter_unless_pocketsphinx_is_asked_for(tmp_path, source, ctm):
    need_module("pocketsphinx")
    data = audio_dir(tmp_path / "data", 2)
    write_table(data / "text", {"u00": "ah", "u01": "ah"})
    write_arrays(data / "formants.scp", dict.fromkeys(["u00", "u01"], np.full((98, 4), 700.0)))
    step("measure_vowels", "--nj", 1, f"--source={source}", data)
    assert [path.name for path in data.glob("*.ctm")] == [ctm]


def test_a_table_measured_elsewhere_trains_vowel_ridge(tmp_path):
    random = np.random.default_rng(0)
    heights = {f"s{number}": round(random.uniform(160, 190)) for number in range(31)}
    rows = [
        f"{speaker},male,{height},{vowel},{f1 * 175 / height:.0f},1500,{2500 * 175 / height:.0f}"
        for speaker, height in heights.items()
        for vowel, f1 in (("AA1", 730), ("iy", 300))
    ]
    table, data, out = tmp_path / "measured.csv", tmp_path / "data", tmp_path / "exp"
    table.write_text("\n".join(["speaker,gender,height,vowel,F1,F2,F3", *rows]))
    write_table(tmp_path / "unwanted", {"S30": ""})
    step("import_vowels", "--targets=height", "--exclude", tmp_path / "unwanted", table, data)
    assert read_table(data / "spk2gender") == dict.fromkeys(heights.keys() - {"s30"}, "m")
    step("run_vowel_ridge", "--nj=1", "--targets=height", out, data)
    del heights["s30"]
    assert read_numbers(out / "oof/spk2height") == pytest.approx(heights, abs=1.5)
    assert "needs audio" in step("make_formants", data, ok=False)


def test_fusion_follows_the_tables_and_counts_missing_vowels(tmp_path):
    ids = ["a", "b", "c"]
    for name, folder in (("train", "oof"), ("test", "test")):
        write_table(tmp_path / name / "utt2spk", dict(zip(ids, ids, strict=True)))
        write_table(tmp_path / name / "spk2h", dict.fromkeys(ids, 175))
        write_table(tmp_path / name / "spk2fold", dict(zip(ids, range(3), strict=True)))
        for level in ("utt", "spk"):
            for suffix in ("", "_aa", "_ae", "_ao", "_iy"):
                estimates = {"a": 172} if suffix == "_iy" else {"a": 172, "b": 160}
                write_table(tmp_path / f"mftr/{folder}/{level}2h{suffix}", estimates)
            for suffix, value in {"": 176, "_confidence": 0.5, "_low": 170, "_high": 180}.items():
                path = tmp_path / f"classes/{folder}/{level}2h{suffix}"
                write_table(path, dict.fromkeys(ids, value))
    folders = [tmp_path / name for name in ("mftr", "classes", "fusion", "train", "test")]
    said = step("run_fusion", "--nj=1", "--targets=h", *folders)
    assert "of 3 speakers, 1 lack a vowel" in said and "1 have none" in said
    for table in ("oof/spk2h", "test/spk2h", "test/utt2h"):
        assert read_numbers(tmp_path / "fusion" / table) == {"a": 171, "b": 165, "c": 176}
