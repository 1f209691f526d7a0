"""Exported models: the recipe's own, the shipped ones, and one of each format version."""

import json
import shutil

import pytest
import soundfile
from clips import CLIPS, FIXTURES, chunks_on_a_grid
from references import ROOT, call, rows_of, scores, spkprofile
from signals import talk

from spkprofile import Profiler
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import read_numbers
from spkprofile.models.weights import load_weights, save_weights
from spkprofile.profiler.manifest import FORMAT_VERSION, SHIPPED, checksum
from spkprofile.profiler.model import Model, Voice

TABLES = [target + end for target in ("height", "age") for end in ("", "_lo", "_hi")]


def test_a_moved_model_gives_the_recipes_own_estimates(demo_run, tmp_path):
    profiler = Profiler.load(shutil.copytree(demo_run / "exp/model", tmp_path / "moved"))
    data, estimates = DataDir(demo_run / "data/test"), demo_run / "exp/combined/test"
    for utt, source in data.sources().items():
        profile = profiler.predict(source.entry, sex=data.spk2cohort[data.utt2spk[utt]])
        expected = [read_numbers(estimates / f"utt2{table}")[utt] for table in TABLES]
        assert [profile[table] for table in TABLES] == pytest.approx(expected, abs=0.005)
        assert "synthetic" in profile.note
    stored = b"".join(p.read_bytes() for p in (tmp_path / "moved").rglob("*") if p.is_file())
    assert bytes(demo_run.parent) not in stored


def test_decoding_an_unlabelled_directory_gives_the_recipes_tables(demo_run, tmp_path):
    (tmp_path / "data").mkdir()
    for table in ("wav.scp", "utt2spk", "spk2gender"):
        shutil.copy(demo_run / "data/test" / table, tmp_path / "data")
    step = [ROOT / "steps/decode.py", demo_run / "exp/model", tmp_path / "data"]
    call(*step, tmp_path / "out")
    for name in (f"{level}2{table}" for level in ("utt", "spk") for table in TABLES):
        expected = read_numbers(demo_run / "exp/combined/test" / name)
        assert read_numbers(tmp_path / "out" / name) == pytest.approx(expected, abs=0.005)
    assert "pass for labels" in call(*step, tmp_path / "data", ok=False).stderr


def test_evaluate_agrees_with_the_recipes_scores_and_tables(demo_run):
    done = spkprofile("evaluate", "--model", demo_run / "exp/model", demo_run / "data/test")
    rows, expected = rows_of(done.stdout), scores(demo_run)
    assert len(rows) == 4 and "synthetic" in done.stderr
    for row in rows:
        for system, column in (("combined", "rmse"), ("mean", "mean_rmse")):
            key = "test", system, row["target"], "all", row["level"]
            assert float(row[column]) == pytest.approx(expected[key], abs=0.005)
    true = read_numbers(demo_run / "data/test/spk2age")
    age, low, high = (read_numbers(demo_run / f"exp/combined/test/spk2{t}") for t in TABLES[3:])
    covered = sum(low[s] <= true[s] <= high[s] for s in true) / len(true)
    bias = sum(age[s] - true[s] for s in true) / len(true)
    found = float(rows[-1]["coverage"]), float(rows[-1]["bias"])
    assert found == pytest.approx((100 * covered, bias), abs=0.005)


def on_a_grid(model, samples, rate):
    chunks = chunks_on_a_grid(samples, rate, model.front_end.chunk_options)
    return model.profiles([Voice("", [model.front_end.measure(samples, rate, chunks)])])[0]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_of_each_format_version_gives_the_estimates_that_it_gave(version):
    model = Model(FIXTURES / f"version_{version}")
    expected = json.loads((FIXTURES / f"version_{version}/expected.json").read_text())
    for clip, columns in expected.items():
        profile = on_a_grid(model, *CLIPS[clip])
        assert {name: profile[name] for name in columns} == pytest.approx(columns, abs=0.02), clip


def with_setting(folder, extractor, setting):
    model = shutil.copytree(FIXTURES / "version_2", folder / "model")
    path = model / f"front_end/{extractor}.safetensors"
    checksum_before, (weights, options) = checksum(path), load_weights(path)
    save_weights(path, weights, options | setting)
    manifest = (model / "model.json").read_text().replace(checksum_before, checksum(path))
    (model / "model.json").write_text(manifest)
    return model


@pytest.mark.parametrize(
    ("extractor", "setting"),
    [("facts", {"chunk_seconds": 2}), ("supervector", {"relevance_factor": 16})],
)
def test_estimates_follow_the_settings_that_the_model_holds(tmp_path, extractor, setting):
    models = FIXTURES / "version_2", with_setting(tmp_path, extractor, setting)
    ages = [Profiler.load(model).predict(*CLIPS["long"], speakers=1).age for model in models]
    assert abs(ages[0] - ages[1]) > 0.01


def test_a_setting_from_another_release_is_named(tmp_path):
    with pytest.raises(UserError, match="this release lacks: octaves"):
        Profiler.load(with_setting(tmp_path, "supervector", {"octaves": 3}))


def test_files_that_macos_leaves_in_a_model_are_ignored(tmp_path):
    model = shutil.copytree(FIXTURES / "version_1", tmp_path / "model")
    for path in list(model.rglob("*.safetensors")):
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7")
    samples = CLIPS["noisy"]
    assert on_a_grid(Model(model), *samples) == on_a_grid(Model(FIXTURES / "version_1"), *samples)


def with_rule(**rule):
    rules = json.dumps([{"target": "height", "reason": "why"} | rule]).encode()
    return lambda text: text.replace(b'"rules": []', b'"rules": ' + rules)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.json", lambda text: text.replace(b'n": 1', b'n": 99'), "Upgrade spkprofile"),
        ("model.json", lambda text: text[:50], "damaged"),
        ("model.json", lambda text: b"[]", "damaged"),
        ("model.json", with_rule(target="hieght"), "targets must be among height, age"),
        ("model.json", with_rule(other="age", below="16"), "`below` is a number"),
        ("model.json", with_rule(conditions="noisy"), "conditions are a list"),
        ("model.json", with_rule(condition=["noisy"]), "unexpected keyword"),
        ("front_end/mfcc.conf", lambda text: text.replace(b"20", b"13"), "altered"),
        ("sex/model/all.safetensors", lambda text: text[:-1], "altered"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, name, damage, message):
    model = shutil.copytree(FIXTURES / "version_1", tmp_path / "model")
    (model / name).write_bytes(damage((model / name).read_bytes()))
    with pytest.raises(UserError, match=message):
        Profiler.load(model)


def test_a_models_own_rules_withhold_an_estimate(tmp_path):
    model = shutil.copytree(FIXTURES / "version_1", tmp_path / "model")
    manifest = json.loads((model / "model.json").read_text())
    for below, kept in ((5, True), (119, False)):
        rule = {"target": "height", "reason": "too young", "other": "age", "below": below}
        (model / "model.json").write_text(json.dumps(manifest | {"rules": [rule]}))
        profile = Profiler.load(model).predict(FIXTURES / "synthetic.flac")
        assert profile.age and bool(profile.height_hi) == kept
        assert ("no height: too young" in profile.note) != kept


def test_the_shipped_models_are_whole_small_and_carded():
    for name in ("base", "medium", "large"):
        assert Model(name).targets == ["height", "age"]
        assert "non-commercial" in (SHIPPED / name / "README.md").read_text("utf-8")
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 15e6


def test_members_on_mfccs_give_a_very_quiet_copy_the_same_estimate(demo_run):
    profiler, samples = Profiler.load(demo_run / "exp/model"), talk()
    quiet, usual = (profiler.predict(samples * gain, 16000) for gain in (1e-4, 1))
    assert [quiet[t] for t in TABLES] == pytest.approx([usual[t] for t in TABLES], abs=0.3)


def test_evaluate_reads_sex_in_any_spelling_and_heights_in_metres_and_refuses_impossible_ones(
    tmp_path,
):
    soundfile.write(tmp_path / "a.wav", talk(), 16000)
    tables = {"wav.scp": tmp_path / "a.wav", "utt2spk": "a", "spk2height": 170}
    for name, value in tables.items():
        (tmp_path / name).write_text(f"a {value}\n")
    printed = []
    for sex in ("m", "Male"):
        (tmp_path / "spk2gender").write_text(f"a {sex}\r\n", "utf-16")
        printed.append(spkprofile("evaluate", "--model=base", tmp_path).stdout)
    assert printed[0] == printed[1] and len(rows_of(printed[0])) == 2
    (tmp_path / "spk2height").write_text("a 1.7\n")
    assert spkprofile("evaluate", "--model=base", tmp_path).stdout == printed[0]
    (tmp_path / "spk2height").write_text("a 999\n")
    assert "outside 50-250 cm" in spkprofile("evaluate", "--model=base", tmp_path, ok=False).stderr
