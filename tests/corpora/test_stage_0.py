import re
import shutil

import numpy as np
import pytest
import soundfile
from corpus_files import write_audio, write_distinct_audio, write_files
from references import ROOT, call

from spkprofile.audio.synthesis import RATE, draw_voice, speak
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import read_numbers, read_table
from spkprofile.kaldi.validate import check_data_dir

STEP = ROOT / "steps/prepare_data.py"


def test_a_sheet_with_a_target_of_its_own_mixed_rates_and_a_further_test_set(tmp_path):
    corpus, data = tmp_path / "my voices é", tmp_path / "data"
    write_audio(write_distinct_audio(corpus, "a.wav", "b.wav", "c.wav"), "d.wav", rate=8000)
    write_distinct_audio(tmp_path, "x.wav")
    write_files(corpus, {"labels.csv": "speaker,BMI\na,20\nb,25\nc,30\nd,35\n"})
    more = {"wav.scp": f"x-1 {tmp_path}/x.wav", "utt2spk": "x-1 x", "spk2bmi": "x 22"}
    command = [STEP, "--config", tmp_path / "targets.conf", "--corpus", corpus]
    command += ["--test-sets", write_files(tmp_path / "other/test", more), "--targets", ""]
    command += [data, "--", ROOT / "local/prepare_table.py"]
    write_files(tmp_path, {"targets.conf": "bmi kg/m2 10 70\n"})

    said = call(*command).stderr
    assert "1 at 8000 Hz, 4 at 16000 Hz" in said
    assert "telephone-band" in said
    assert (data / "sets").read_text().split() == ["train", "test", "other_test"]
    assert (data / "targets").read_text() == "bmi kg/m2 10 70\n"
    assert check_data_dir(data / "train") == check_data_dir(data / "other_test") == []
    assert "up to date" in call(*command).stderr

    write_files(corpus, {"labels.csv": "speaker,BMI\na,20\nb,250\n"})
    assert "labels.csv line 3: bmi 250 is outside 10-70 kg/m2" in call(*command, ok=False).stderr
    assert len(read_table(data / "train/spk2bmi")) == 3


def test_any_executable_is_a_script_and_audio_that_it_writes_is_kept(tmp_path):
    script = f"""#!/bin/sh
        mkdir "$1/all" && cp {write_audio(tmp_path, "a.wav")}/a.wav "$1"
        for s in c b a; do
          echo "$s $1/a.wav" >> "$1/all/wav.scp"; echo "$s $s" >> "$1/all/utt2spk"
          echo "$s 30" >> "$1/all/spk2age"
        done
    """
    (write_files(tmp_path, {"script": script}) / "script").chmod(0o755)
    rest = [tmp_path / "data", "--", tmp_path / "script"]
    assert "label for height" in call(STEP, *rest, ok=False).stderr
    call(STEP, "--targets", "age", *rest)
    [path] = read_table(tmp_path / "data/test/wav.scp").values()
    assert soundfile.info(path).frames == 1600


def test_cross_validation_with_a_folder_and_its_sheet_as_a_further_set(tmp_path):
    corpus, more, data = tmp_path / "corpus", tmp_path / "more", tmp_path / "data"
    rows = "Code,sex,age,site\na,f,240,x\nb,f,360,x\nc,f,600,y\nd,m,480,y\n"
    write_distinct_audio(write_files(corpus, {"a.csv": rows}), "a.wav", "b.wav", "c.wav", "d.wav")
    write_distinct_audio(write_files(more, {"a.csv": "id,age (years)\nz,20-29\n"}), "z.wav")
    command = [
        STEP,
        "--targets",
        "age",
        "--corpus",
        corpus,
        "--cross-validate",
        "--group-by",
        "site",
    ]
    command += ["--test-sets", more, "--", data, "--", ROOT / "local/prepare_table.py"]
    command += ["--columns=speaker=Code", "--age-unit", "months"]

    said = call(*command).stderr
    assert (data / "sets").read_text().split() == ["train", "more"]
    assert read_table(data / "train/spk2fold") == {"a": "0", "b": "0", "c": "1", "d": "1"}
    assert DataDir(data / "more").ranges("age") == {"z": (20, 30)}
    understood = said[said.index("a.csv has 4 rows: site from 'site', speaker") :]
    assert "each by the start of its name" in understood
    assert "(least, median, greatest): f 20, 30, 50; m 40, 40, 40." in understood

    write_files(data / "train", {"spk2age": "a 20\nb 999\n"})
    with pytest.raises(UserError, match=r"spk2age line 2: 999 \(b\) is outside 1-120"):
        DataDir(data / "train").labels("age")
    shutil.copy(corpus / "a.wav", more / "z.wav")
    command[command.index(data)] = tmp_path / "again"
    assert re.search(r"z.wav.*a.wav.*same recording", call(*command, ok=False).stderr)


def test_a_further_set_does_not_take_the_name_of_a_folder_of_the_recipe(tmp_path):
    corpus = write_files(tmp_path / "corpus", {"a.csv": "id,age\na,20\nb,30\nc,40\n"})
    more = write_files(tmp_path / "my" / "oof", {"a.csv": "id,age\nz,25\n"})
    write_distinct_audio(corpus, "a.wav", "b.wav", "c.wav")
    write_distinct_audio(more, "z.wav")
    options = "--targets=age", "--corpus", corpus, f"--test-sets={more}"
    call(STEP, *options, tmp_path / "data", ROOT / "local/prepare_table.py")
    assert (tmp_path / "data/sets").read_text().split() == ["train", "test", "my_oof"]


def test_a_corpus_is_added_by_following_the_docs(tmp_path):
    root, corpus = tmp_path / "checkout", tmp_path / "corpus"
    for name in ("egs/timit", "conf", "steps", "utils", "local"):
        skipped = shutil.ignore_patterns("data", "exp", ".*", "options.json")
        shutil.copytree(ROOT / name, root / name, symlinks=True, ignore=skipped)
    for name in ("run.sh", "path.sh"):
        shutil.copy(ROOT / name, root)
    (root / "spkprofile").symlink_to(ROOT / "spkprofile")
    page = (ROOT / "docs/corpora.md").read_text(encoding="utf-8")
    write_files(root, dict(re.findall(r"`(egs/voices/\S+)`:\n\n```\w*\n(.*?)```", page, re.DOTALL)))
    corpus.mkdir()
    rng = np.random.default_rng(0)
    for number in range(16):
        voice = draw_voice("mf"[number % 2], rng)
        name = f"s{number}_{voice.sex}_{voice.age}_1.wav"
        soundfile.write(corpus / name, speak(voice, 2, rng)[0], RATE)

    call(root / "run.sh", "--egs", "voices", "--corpus", corpus, "--stop-stage", "4", "--nj", "1")
    assert len(read_numbers(root / "egs/voices/exp/gmm_ubm_svr/test/spk2age")) == 4
