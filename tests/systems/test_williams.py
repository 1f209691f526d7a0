"""MFTR, the class GMMs, their fusion and the per-vowel ridge, on cases worked by hand."""

import numpy as np
import pytest
from references import ROOT

from spkprofile.settings import read_settings
from spkprofile.systems.base import Batch, Head
from spkprofile.systems.fusion import fuse
from spkprofile.systems.gmm_hdbc import GmmHdbc, HdbcOptions, class_edges, confidence, feasible_size
from spkprofile.systems.mftr import Mftr, across_vowels, trimmed_means
from spkprofile.systems.vowel_ridge import VowelRidge, averaged_ridge

NAN = np.nan


def batch_of(inputs, heights, sex_group="m"):
    names = np.array([f"s{number:03}" for number in range(len(inputs))])
    return Batch(names, names, dict(zip(names, inputs, strict=True)), {"h": heights}, sex_group)


def reloaded(system, folder):
    system.save(folder / "model.safetensors")
    return type(system).load(folder / "model.safetensors")


def test_trimming_drops_each_groups_extremes():
    values = np.array([100, 1, 7, 2, NAN, 3, -50, 9])
    groups = np.array([0, 0, 2, 0, 0, 0, 0, 2])
    np.testing.assert_allclose(trimmed_means(values, groups, 3, 0.2), [2, NAN, 8])
    np.testing.assert_allclose(trimmed_means(values, groups, 3, 0), [11.2, NAN, 8])


def test_vowels_that_disagree_give_their_median():
    estimates = np.array(
        [[170, 171, 172, 175], [170, 171, 172, 195], [170, NAN, 190, 171], [NAN] * 4]
    )
    np.testing.assert_allclose(across_vowels(estimates, 2), [172, 171.5, 171, NAN])


def test_mftr_recovers_each_vowels_line_and_does_without_a_vowel_or_f4(tmp_path):
    random = np.random.default_rng(0)

    def tracks(height):
        rows = np.column_stack([np.arange(4).repeat(3), random.uniform(2000, 4000, (12, 4))])
        rows[:, 1] = 2000 - 5 * height + 100 * rows[:, 0] - 0.1 * rows[:, 2]
        return rows

    heights = random.uniform(150, 200, 10)
    model = Mftr().fit(batch_of(list(map(tracks, heights)), heights), [Head("h", (0.1, 0.25))])
    inputs = [tracks(160), tracks(170)[3:], tracks(180) * [1, 1, 1, 1, 0], np.zeros((0, 0))]
    estimates = reloaded(model, tmp_path).predict(Batch.of(inputs))
    np.testing.assert_allclose(estimates.utt[:, 0], [160, 170, 180, NAN])
    np.testing.assert_allclose(estimates.extras["aa"].utt[:, 0], [160, NAN, 180, NAN])
    np.testing.assert_allclose(estimates.spk, [[170]])


def test_neighbouring_values_merge_until_each_class_is_large_enough():
    values = np.array([150, 160, 160, 160, 170, 172, 174, 180, 180, 182, 190])
    assert class_edges(values, 3).tolist() == [150, 165, 177, 190]
    assert class_edges(values, 5).tolist() == [150, 171, 190]
    assert class_edges(values, 20).tolist() == [150, 190]
    assert feasible_size(values, 20) == 3


def test_too_few_speakers_make_smaller_classes_with_a_message(caplog):
    system = GmmHdbc(HdbcOptions(least_men=20, least_women=2))
    system.variants(batch_of([0] * 7, np.arange(7.0), "f"), "h")
    assert not caplog.text
    system.variants(batch_of([0] * 13, np.arange(13.0)), "h")
    assert "too few for 3 classes of 20, so a class has at least 4" in caplog.text


def published_classes(inches, sex, target="height"):
    """The heads' limits and centroids under egs/timit_williams, for speakers of these heights."""
    options = read_settings(
        HdbcOptions(num_gauss=1), ROOT / "egs/timit_williams/conf/gmm_hdbc.conf"
    )
    frames = np.random.default_rng(0).normal(size=(len(inches), 30, 20))
    batch = batch_of(list(frames), None, sex)
    batch.labels[target] = 2.54 * np.array(inches)
    system = GmmHdbc(options)
    system.fit(batch, [Head(target, variant) for variant in system.variants(batch, target)])
    return system.weights["0.edges"], system.weights["0.centres"].tolist()


@pytest.mark.parametrize(
    ("sex", "inches", "centroids", "members"),
    [
        ("m", range(62, 79), [163.5, 173, 175, 178, 180, 183, 185, 188, 193.5], [6, *[1] * 7, 4]),
        ("f", range(57, 73), [151, 160, 163, 165, 168, 170, 173, 179], [6, *[1] * 6, 4]),
    ],
)
def test_the_papers_classes_are_an_inch_wide_between_two_tails(sex, inches, centroids, members):
    edges, centres = published_classes(inches, sex)
    assert centres == centroids
    assert np.histogram(2.54 * np.array(inches), edges)[0].tolist() == members


def test_a_centroid_without_a_speaker_is_left_out_with_a_message(caplog):
    edges, centres = published_classes([68, 68, 70, 77], "m")
    assert centres == [173, 178, 193.5]
    np.testing.assert_allclose(edges, [172.72, 174, 179, 195.58])
    assert "only 3 of the 9 centroids" in caplog.text


def test_centroids_of_height_do_not_class_another_target():
    assert max(published_classes(range(8, 20), "m", "age")[1]) < 50


def test_confidence_is_the_best_of_the_top_three():
    scores = np.log([[1, 6, 0.5, 3], [1, 1, 1, 1]]) - 70
    np.testing.assert_allclose(confidence(scores, 1), [6 / 10, 1 / 3])
    np.testing.assert_allclose(confidence(scores, 0.5), [36 / 46, 1 / 3])


def test_the_likeliest_class_wins_and_a_speakers_frames_are_pooled(tmp_path):
    random = np.random.default_rng(0)

    def frames(height, count=200):
        energy = random.normal(0, 100, (count, 1))  # must be ignored
        return np.hstack([energy, random.normal(height / 20, 1, (count, 19))])

    heights = np.array([150, 154, 170, 172, 190, 196.0])
    system = GmmHdbc(HdbcOptions(least_men=2, num_gauss=2))
    system.fit(batch_of(list(map(frames, heights)), heights), [Head("h", 0)])
    inputs = [frames(150, 20), frames(150, 20), frames(171, 400)]
    estimates = reloaded(system, tmp_path).predict(Batch.of(inputs))
    assert estimates.utt[:, 0].tolist() == [152, 152, 171]
    ends = [estimates.extras[name].spk.item() for name in ("low", "high")]
    assert (estimates.spk.item(), ends) == (171, [162, 181])
    assert (estimates.extras["confidence"].utt > 0.9).all()


@pytest.mark.parametrize(
    ("regressed", "expected"),
    [(172, 170.4), (179, 179.8), (160, 165), (190, 185), (NAN, 176)],
    ids=["inside, low", "inside, high", "below", "above", "no vowel"],
)
def test_fusion_with_a_class_from_170_to_180(regressed, expected):
    assert fuse(np.array(regressed), 176, 0.8, 170, 180) == pytest.approx(expected)


def test_one_penalty_gives_scikit_learns_ridge():
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    random = np.random.default_rng(0)
    features, labels = random.normal(3, [1, 5, 0.2], (30, 3)), random.normal(170, 7, 30)
    line = averaged_ridge(features, labels, [12])
    expected = make_pipeline(StandardScaler(), Ridge(12)).fit(features, labels).predict(features)
    np.testing.assert_allclose(features @ line[:-1] + line[-1], expected)


def test_vowel_ridge_reads_size_from_whichever_vowels_there_are(tmp_path):
    random = np.random.default_rng(0)
    norms = np.array([[120, 730, 1100, 2450], [120, 660, 1700, 2400], [125, 600, 1200, 2500]])

    def tokens(height, vowels=(0, 1, 2)):
        vowels = np.repeat(vowels, 6)
        hertz = norms[vowels] * 175 / height * random.normal(1, 0.01, (len(vowels), 4))
        return np.column_stack([vowels, np.zeros((len(vowels), 2)), hertz, 0 * vowels])

    heights = random.uniform(160, 190, 40)
    model = VowelRidge().fit(batch_of(list(map(tokens, heights)), heights), [Head("h")])
    inputs = [tokens(165), tokens(185, [1]), np.zeros((0, 8))]
    estimates = reloaded(model, tmp_path).predict(Batch.of(inputs))
    np.testing.assert_allclose(estimates.utt[:, 0], [165, 185, NAN], atol=2)


@pytest.mark.parametrize(
    ("system", "variant"), [(Mftr(), (0, 0)), (VowelRidge(), None)], ids=["mftr", "vowel_ridge"]
)
def test_training_without_a_single_vowel_gives_no_estimates(system, variant):
    batch = batch_of([np.zeros((0, 0))] * 3, np.array([160, 170, 180.0]))
    assert np.isnan(system.fit(batch, [Head("h", variant)]).predict(batch).utt).all()
