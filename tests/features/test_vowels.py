import numpy as np
import pytest
from references import need_module
from safetensors.numpy import load_file

from spkprofile.audio.synthesis import draw_voice, speak
from spkprofile.errors import UserError
from spkprofile.features import spotter
from spkprofile.features.alignment import Aligner
from spkprofile.features.phones import (
    VOWELS,
    Phone,
    read_ctm,
    read_textgrid,
    unknown_labels,
    vowel_of,
    vowels_among,
)
from spkprofile.features.pitch import low_band
from spkprofile.features.vowel_table import read_vowel_table, write_vowel_table
from spkprofile.features.vowels import (
    fitted_tracks,
    measure_vowels,
    middle_half,
    tokens_of,
    trimmed_tracks,
)
from spkprofile.models.weights import save_weights


def measured(samples):
    return measure_vowels(spotter.shipped_spotter(), samples, low_band(samples, 16000))


def babble(seed, seconds=3):
    random = np.random.default_rng(seed)
    samples, phones = speak(draw_voice("mf"[seed % 2], random), seconds, random)
    return samples.astype(np.float32), [Phone(*phone) for phone in phones]


def share_labelled_rightly(found, phones):
    true = vowels_among(phones)
    right = [
        any(t.label == v and t.start <= (a + b) / 2 < t.end for t in true) for a, b, v in found
    ]
    return sum(right) / max(len(found), len(true))


@pytest.mark.parametrize(
    ("labels", "vowel"),
    [
        ("aa AA1 AA0_B ɑ ˈɑː", "AA"),
        ("iy i iː", "IY"),
        ("ix ɪ", "IH"),
        ("ax ax-h ə", "AH"),
        ("aɪ aj ay2", "AY"),
        ("h# y ɹ SIL ?", None),
    ],
)
def test_each_alphabet_names_the_same_vowel(labels, vowel):
    assert {vowel_of(label) for label in labels.split()} == {vowel}


def test_only_strange_labels_are_listed():
    assert unknown_labels(["SH_B", "ʃ", "h#", "æ", "cough", "cough"]) == ["cough"]


def test_a_kaldi_ctm_is_read_with_its_symbols(tmp_path):
    path = tmp_path / "phones.ctm"
    path.write_text("u 1 0.50 0.25 7\nu 1 0.00 0.50 1\n")
    assert read_ctm(path, {"1": "SIL", "7": "AE1_I"}) == {
        "u": [(0, 0.5, "SIL"), (0.5, 0.75, "AE1_I")]
    }
    with pytest.raises(UserError, match=r"line 1: .*phones\.txt"):
        read_ctm(path)
    path.write_text("u 1 0 0.5 SIL\nu 1 0.5 AE\n")
    with pytest.raises(UserError, match="line 2"):
        read_ctm(path)


@pytest.mark.parametrize("form", ["Save as text file", "Save as short text file"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_praats_textgrids_are_read(tmp_path, form, encoding):
    praat, path = need_module("parselmouth").praat.call, tmp_path / "x.TextGrid"
    grid = praat("Create TextGrid", 0, 1, "words segments", "")
    praat(grid, "Set interval text", 1, 1, "she")
    praat(grid, "Insert boundary", 2, 0.25)
    for interval, label in enumerate(["ʃ", "iː"], 1):
        praat(grid, "Set interval text", 2, interval, label)
    praat(grid, form, str(path))
    path.write_text(path.read_text("utf-16"), encoding, newline="\r\n")
    assert read_textgrid(path) == [(0, 0.25, "ʃ"), (0.25, 1, "iː")]


def test_a_token_is_the_median_of_its_middle():
    times = np.arange(40) / 100
    formants = np.column_stack([np.arange(40) + 500, np.full((40, 2), 1500), np.zeros(40)])
    formants[[16, 18, 20], 1], formants[24, 2] = 0, 9000  # gaps and a wild frame
    tone = np.sin(2 * np.pi * 200 * np.arange(6400) / 16000)
    tokens = tokens_of([Phone(0.1, 0.3, "AE")], tone, 16000, times, formants)
    np.testing.assert_allclose(tokens, [[1, 0.1, 0.3, 200, 520, 1500, 1500, 0]], rtol=0.005)
    assert tokens_of([], tone, 16000, times, formants).shape == (0, 8)


def test_tracks_are_fitted_with_cubics():
    frames = np.arange(11)
    tracks = np.random.default_rng(0).uniform(300, 3000, (11, 4))
    expected = np.vander(frames, 4) @ np.polyfit(frames, tracks, 3)
    np.testing.assert_allclose(fitted_tracks(tracks), expected)


def test_a_small_gap_is_bridged_and_a_large_one_loses_the_track():
    tracks = np.array([[100, 200, 0, 400, 500], [0, 0, 0, 900, 900]], float).T
    np.testing.assert_allclose(fitted_tracks(tracks).T, [[100, 200, 300, 400, 500], [0] * 5])


def test_each_track_is_sorted_alone_and_keeps_its_middle_half():
    tracks = np.array([[8, 1, 7, 2, 6, 3, 5, 4], [10, 20, 30, 40, 50, 60, 70, 80]]).T
    assert middle_half(tracks).T.tolist() == [[3, 4, 5, 6], [30, 40, 50, 60]]


def test_only_the_papers_vowels_have_tracks():
    times = np.arange(20) / 100 + 0.005
    formants = np.outer(np.arange(20, 0, -1), [10.0, 20, 30, 40])
    tokens = [[VOWELS.index("EH"), 0, 0.1], [VOWELS.index("IY"), 0.1, 0.14]]
    expected = [[3, 80, 160, 240, 320], [3, 90, 180, 270, 360]]
    np.testing.assert_allclose(trimmed_tracks(np.array(tokens), times, formants), expected)


def test_the_table_survives_a_round_trip_and_hides_formulas(tmp_path):
    tokens = {"=1+1": np.array([[3, 0.25, 0.5, 0, 600.5, 900, 2500, 0]], np.float32)}
    write_vowel_table(tmp_path / "v.tsv", tokens, {"=1+1": "s"})
    row = (tmp_path / "v.tsv").read_text().splitlines()[1]
    assert row == "'=1+1\ts\tAO\t0.250\t0.500\t\t600.5\t900.0\t2500.0\t"
    np.testing.assert_equal(read_vowel_table(tmp_path / "v.tsv"), tokens)


def test_a_table_from_a_spreadsheet_is_read(tmp_path):
    path = tmp_path / "v.csv"
    path.write_text("Speaker;Vowel;F1;F2;F3\r\nb 1;æ;700,5;NA;2400\r\n;;;;\r\n", "utf-16")
    assert read_vowel_table(path)["b_1"].tolist() == [[1, 0, 0, 0, 700.5, 0, 2400, 0]]
    path.write_text("speaker,vowel,F1,F2,F3\n\nb,AE,700,high,2400\n")
    with pytest.raises(UserError, match="line 3: f2 is 'high'"):
        read_vowel_table(path)


def test_only_long_confident_runs_of_a_vowel_are_kept():
    other = len(VOWELS)
    frames = [(other, 0.9)] * 2 + [(1, 0.8)] * 3 + [(2, 0.9)] + [(3, 0.3)] * 3 + [(10, 0.7)] * 2
    posteriors = np.array([np.eye(other + 1)[best] * value for best, value in frames])
    found = spotter.confident_runs(posteriors)
    assert [(round(a, 2), round(b, 2), v) for a, b, v in found] == [
        (0.04, 0.1, "AE"),
        (0.18, 0.22, "IY"),
    ]


def test_a_spotter_learns_and_its_forward_pass_is_torchs(tmp_path):
    import torch
    from spotter_training import Network, SpotterTraining, train_spotter

    path, options = tmp_path / "spotter.safetensors", SpotterTraining(32, 40, 0.02)
    network = Network(20, options).eval()
    save_weights(path, network.export(), {})
    features = np.random.default_rng(0).normal(size=(900, spotter.BANDS)).astype(np.float32)
    padded = np.pad(features, ((spotter.REACH,) * 2, (0, 0)), "edge")
    expected = network(torch.tensor(padded.T)[None])[0].softmax(0).T.detach()
    np.testing.assert_allclose(
        spotter.Spotter(load_file(path)).posteriors(features), expected, atol=1e-3
    )

    save_weights(path, train_spotter([babble(seed) for seed in range(24)], options, 0), {})
    samples, phones = babble(100, seconds=8)
    assert share_labelled_rightly(spotter.Spotter(load_file(path))(samples), phones) > 0.3


@pytest.mark.parametrize("gain", [1e-3, 30])
def test_measured_vowels_do_not_depend_on_level(gain):
    samples, _ = babble(0)
    tokens = measured(samples)
    assert len(tokens) >= 3
    np.testing.assert_allclose(measured(gain * samples), tokens, rtol=0.002)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("samples", [np.zeros(0), np.ones(50), np.zeros(16000), np.ones(16000)])
def test_nothing_is_measured_in_nothing(samples):
    assert measured(samples.astype(np.float32)).shape == (0, 8)


def test_alignment_finds_synthetic_vowels_where_they_are():
    need_module("pocketsphinx")
    from scipy.signal import lfilter

    def held(formants):
        poles = np.exp((-np.pi * 90 + 2j * np.pi * np.array([*formants, 3500, 4500])) / 16000)
        sound = lfilter([1], np.poly([*poles, *poles.conj()]).real, np.arange(4800) % 140 == 0)
        return 3000 * np.hanning(4800) ** 0.3 * sound / sound.std()

    gap = np.zeros(4800)
    samples = np.concatenate([gap, held([280, 2300, 3000]), gap, held([730, 1100, 2450]), gap])
    samples += np.random.default_rng(0).normal(0, 10, len(samples))
    aligner = Aligner()
    found = vowels_among(aligner(samples, "E, ah!"))
    assert [vowel.label for vowel in found] == ["IY", "AA"]
    np.testing.assert_allclose([(a + b) / 2 for a, b, _ in found], [0.45, 1.05], atol=0.06)
    assert aligner(samples, "e zzzxq") == aligner(samples[:800], "far too many words") == []
    assert vowels_among(aligner(samples, "e ah")) == found


def test_a_vowel_table_may_have_a_title_but_not_a_mark_between_thousands(tmp_path):
    path, header = tmp_path / "vowels.tsv", "Measured in May\n\nSpeaker\tVowel\tF1\tF2\tF3\n"
    path.write_text(header + "a\tiy\t300,5\t2228\t3000\n")
    assert read_vowel_table(path)["a"][0, 4:7].tolist() == [300.5, 2228, 3000]
    path.write_text(header + "a\tiy\t300\t2,228\t3,000\n")
    with pytest.raises(UserError, match="line 4: f2 is '2,228'"):
        read_vowel_table(path)
