"""`spkprofile summarise` and `spkprofile adapt`."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from references import rows_of, spkprofile
from signals import talk

from spkprofile import Profiler
from spkprofile.cli import adapt, summarise
from spkprofile.errors import UserError
from spkprofile.models.weights import save_weights
from spkprofile.profiler.fold_errors import FoldErrors
from spkprofile.profiler.manifest import Manifest, checksum
from spkprofile.profiler.model import Model

VERSION_1 = Path(__file__).with_name("fixtures") / "version_1"
NAMES = [f"s{number:02}" for number in range(12)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """With errors by a known rule: estimates go half way from 35 years, or 170 cm, to the truth."""
    folder = shutil.copytree(VERSION_1, tmp_path_factory.mktemp("model") / "with errors")
    manifest, random = Manifest.read(folder), np.random.default_rng(0)
    files = dict(manifest.files)
    for target, middle in (("age", 35), ("height", 170)):
        truth = middle + random.uniform(-30, 50, 600)
        estimate = (truth + middle) / 2 + random.normal(0, 3, 600)
        columns = truth, estimate, estimate - 9, estimate + 9, 3.0, np.arange(600) % 3, False, 0
        name = f"errors/{target}.safetensors"
        save_weights(folder / name, FoldErrors(*np.broadcast_arrays(*columns))._asdict(), {})
        files[name] = checksum(folder / name)
    replace(manifest, files=files).write(folder)
    return folder


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for seed, name in enumerate(NAMES):
        soundfile.write(folder / f"{name}.wav", talk("mf"[seed % 2], 3, seed), 16000)
    return folder


@pytest.fixture(scope="module")
def ages(recordings):
    return ages_by(VERSION_1, recordings)


def ages_by(model, recordings):
    rows = Profiler.load(model).predict_many(sorted(recordings.iterdir()))
    return np.array([row.age for row in rows])


def labelled(recordings, folder, ages):
    shutil.copytree(recordings, folder)
    lines = (f"{name},{age:.2f}\n" for name, age in zip(NAMES, ages, strict=False))
    (folder / "labels.csv").write_text("speaker,age\n" + "".join(lines))
    return folder


def run(command, *arguments):
    command.main([*map(str, arguments), "--nj", "1"])


def test_summarise_corrects_the_mean_and_accounts_for_every_row(model, recordings, ages, tmp_path):
    options = "--format=json", "--bands=age=50,18", "--plot", tmp_path / "a.svg", "--nj=1"
    done = spkprofile("summarise", "--model", model, recordings, "absent.wav", *options)
    age = json.loads(done.stdout)["age"]
    assert (age["n"], age["mean_of_rows"]) == pytest.approx((12, ages.mean()), abs=0.01)
    assert age["mean_lo"] < 2 * ages.mean() - 35 < age["mean_hi"]
    assert [(band["from"], band["to"]) for band in age["bands"]] == [
        (None, 18),
        (18, 50),
        (50, None),
    ]
    assert "1 of 13 rows" in age["note"] and "1 of 13 rows" in done.stderr
    assert "50 and over" in (tmp_path / "a.svg").read_text()


def test_summarise_counts_a_data_directorys_speakers(model, recordings, tmp_path, capsys):
    (tmp_path / "wav.scp").write_text("".join(f"{n} {recordings / n}.wav\n" for n in NAMES[:4]))
    (tmp_path / "utt2spk").write_text("s00 a\ns01 b\ns02 a\ns03 b\n")
    run(summarise, "--model", model, tmp_path, "--format=tsv")
    assert {row["n"] for row in rows_of(capsys.readouterr().out)} == {"2"}


def test_summarise_says_what_is_missing(model, recordings):
    for arguments, message in (
        ([VERSION_1, recordings], "export it anew"),
        ([model, recordings, "--bands=weight=60"], "not weight"),
        ([model, "absent.wav"], "no estimate"),
    ):
        with pytest.raises(UserError, match=message):
            run(summarise, "--model", *arguments)


def test_adapting_twice_moves_estimates_and_stored_errors(
    model, recordings, ages, tmp_path, capsys
):
    source, noise = model, np.resize([0.3, 0, -0.3], 12)
    for name, shift in (("first", 12), ("<b>second", 5)):
        folder = labelled(recordings, tmp_path / name, ages + shift + noise)
        run(adapt, "--model", source, folder, source := tmp_path / f"model{shift}")
        assert ages_by(source, recordings) == pytest.approx(ages + shift, abs=0.6)
        moved = Model(source).errors["age"].estimate - np.sort(Model(model).errors["age"].estimate)
        assert moved.mean() == pytest.approx(shift, abs=0.6)
    assert "12 speakers are too few" in capsys.readouterr().out
    assert list(Model(source).manifest.corrections) == ["age"]
    card = (source / "README.md").read_text("utf-8")
    assert card.index(r"in \<b\>second") < card.index("in first") and str(tmp_path) not in card
    run(summarise, "--model", source, recordings, "--format=json")
    mean = json.loads(capsys.readouterr().out)["age"]["mean"]
    assert mean == pytest.approx(ages.mean() + 5, abs=2)


def test_a_version_1_model_adapts_before_its_rules(recordings, ages, tmp_path):
    old = shutil.copytree(VERSION_1, tmp_path / "old")
    rule = {"target": "height", "reason": "too young", "other": "age", "below": ages.max() + 1}
    manifest = json.loads((old / "model.json").read_text())
    (old / "model.json").write_text(json.dumps(manifest | {"rules": [rule]}))
    run(adapt, "--model", old, labelled(recordings, tmp_path / "c", ages + 40), tmp_path / "new")
    before, after = (
        Profiler.load(m).predict(recordings / "s00.wav") for m in (old, tmp_path / "new")
    )
    assert after.age == pytest.approx(before.age + 40, abs=0.1)
    assert after.height and not before.height


def test_adapt_refuses_too_few_speakers_and_overwrites_nothing(model, recordings, ages, tmp_path):
    folder = labelled(recordings, tmp_path / "corpus", ages[:9])
    for out, message in ((tmp_path / "new", "too few"), (model, "exists"), (folder, "exists")):
        with pytest.raises(UserError, match=message):
            run(adapt, "--model", model, folder, out)
    assert list(tmp_path.iterdir()) == [folder]
