"""The regressions, the stack and the intervals of stage 11."""

import numpy as np
import pytest
from scipy.stats import logistic
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from spkprofile.extractors.voice import SpeechFacts
from spkprofile.features.speech import CONDITIONS
from spkprofile.models.intervals import mixed_ranges
from spkprofile.models.kernel import Landmarks
from spkprofile.models.ridge import fit_ridge, matched_contrasts
from spkprofile.models.stack import Evidence, stand_ins_for
from spkprofile.systems.base import Batch, Head
from spkprofile.systems.combined import Combined, CombinedOptions, Opinions


def line(features, labels, penalty, contrasts=None):
    count = len(labels)
    contrasts = np.zeros((0, count)) if contrasts is None else contrasts
    arguments = np.zeros(count, int), labels[:, None], np.ones(count), np.array([penalty])
    slopes, offsets = fit_ridge(features.astype("f4"), *arguments, contrasts[..., None])
    return slopes[1, :, 0], offsets[1, 0]


def test_ridge_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    features = random.normal(2, 1, (60, 9))
    labels = features @ random.normal(0, 1, 9) + random.normal(30, 1, 60)
    theirs = Ridge(alpha=0.7 * features.var(axis=0).sum()).fit(features, labels)
    slopes, offset = line(features, labels, 0.7)
    np.testing.assert_allclose(features @ slopes + offset, theirs.predict(features), atol=0.03)


def test_landmarks_on_every_row_give_kernel_ridge_regression():
    rows = np.random.default_rng(0).normal(0, 1, (40, 5)).astype("f4")
    labels, scores = np.sin(rows[:, 0]), (rows - rows.mean(axis=0)) / rows.std(axis=0)
    landmarks = Landmarks.draw(rows, 40, 0)
    features = landmarks.kernel(rows) @ landmarks.whitener()
    ours = Ridge(alpha=0.1, fit_intercept=False).fit(features, labels).predict(features)
    theirs = KernelRidge(alpha=0.1, kernel="rbf", gamma=1 / 10).fit(scores, labels).predict(scores)
    np.testing.assert_allclose(ours, theirs, atol=0.01)


def test_the_guard_stops_a_regression_from_learning_the_corpus():
    random, corpus = np.random.default_rng(0), np.arange(2000) % 2
    ages = random.normal(20 + 15 * corpus, 8)
    features = np.column_stack([(ages + random.normal(0, 12, 2000)) / 15, corpus])
    contrasts = matched_contrasts(ages, np.zeros(2000, int), corpus, np.ones(2000))
    assert line(features, ages, 1)[0][1] > 8
    assert abs(line(features, ages, 1, 10 * contrasts)[0][1]) < 1.5


def speakers(count, seed):
    """One member with a speaker's own error and noise that falls with speech; one of no use."""
    random, inputs, labels, names = np.random.default_rng(seed), {}, [], []
    facts = {}
    for speaker in range(count):
        age, own = random.normal(40, 10), random.normal(0, 3)
        for take in range(4):
            seconds = random.choice([1.5, 8])
            members = [age + own + random.normal(0, 9 / seconds), random.normal(40, 5)]
            inputs[f"{speaker}-{take}"] = np.array([Opinions([members], [[0, 0]], [[0, 0]])] * 2)
            facts[f"{speaker}-{take}"] = SpeechFacts().facts(seconds)
            labels.append(age)
            names.append(f"{speaker:04}")
    return Batch(
        np.array(list(inputs)), np.array(names), inputs, {"age": np.array(labels)}, "m", facts=facts
    )


def test_intervals_cover_nine_in_ten_and_widen_for_less_speech():
    options = CombinedOptions((30,), False, ("good", "useless"), ("age",), (0,), (120,))
    model, test = Combined(options).fit(speakers(400, 0), [Head("age", 30)]), speakers(1000, 1)
    good, useless, _ = model.model_of(0)["blends"][-1]
    assert good > 0.75 and useless < 0.08
    estimates, ages = model.predict(test), test.labels["age"]
    low, high = estimates.extras["lo"], estimates.extras["hi"]
    inside, widths = (low.utt[:, 0] <= ages) & (ages <= high.utt[:, 0]), high.utt - low.utt
    short = np.array([test.facts[utt].seconds < 2 for utt in test.utts])
    assert 0.86 < inside[short].mean() < 0.95 and 0.86 < inside[~short].mean() < 0.95
    assert widths[short].mean() > 1.4 * widths[~short].mean()
    assert 0.86 < ((low.spk[:, 0] <= ages[::4]) & (ages[::4] <= high.spk[:, 0])).mean() < 0.95


@pytest.mark.parametrize("share", [0, 0.03, 0.5, 0.9, 1])
def test_doubt_about_sex_gives_the_quantiles_of_the_mixture(share):
    men, women = np.array([[178.0], [167], [189]]), np.array([[165.0], [156], [174]])
    estimate, low, high = mixed_ranges(men, women, np.array([share]))[:, 0]
    below = (1 - share) * logistic(178, 11 / np.log(19)).cdf([low, high])
    below += share * logistic(165, 9 / np.log(19)).cdf([low, high])
    assert estimate == pytest.approx(178 - 13 * share)
    assert below == pytest.approx([0.05, 0.95], abs=0.001)


def test_intervals_lean_toward_a_long_tail_and_widen_for_novel_speech():
    def skewed(count, seed):
        random, names = np.random.default_rng(seed), np.arange(count).astype(str)
        ages = 18 + random.gamma(1.5, 10, count)
        members = 33 + 0.3 * (ages - 33) + random.normal(0, 6, count)
        inputs = {
            n: np.array([Opinions([[x]], [[0]], [[0]])] * 2)
            for n, x in zip(names, members, strict=True)
        }
        facts = dict.fromkeys(inputs, SpeechFacts().facts(5))
        return Batch(names, names, inputs, {"age": ages}, facts=facts)

    options = CombinedOptions((30,), False, ("weak",), ("age",), (0,), (200,))
    model, test = Combined(options).fit(skewed(3000, 0), [Head("age", 30)]), skewed(4000, 1)
    _, low, high = model.ranges(test, by_speaker=False)[..., 0]
    ages = test.labels["age"]
    assert ((low <= ages) & (ages <= high)).mean() == pytest.approx(0.9, abs=0.025)
    assert (ages <= high)[ages > np.quantile(ages, 0.9)].mean() > 0.66  # equal tails give 0.55
    for opinions in test.inputs.values():
        Opinions(*opinions[0]).novelty[:] = 4
    _, novel_low, novel_high = model.ranges(test, by_speaker=False)[..., 0]
    assert (novel_high - novel_low > 1.3 * (high - low)).all()


def test_a_members_spread_gives_each_speaker_their_own_width():
    def sure_or_not(count, seed):
        random, names = np.random.default_rng(seed), np.arange(count).astype(str)
        members, spreads = random.normal(40, 10, count), np.arange(count) % 2 - 0.5
        ages = members + random.normal(0, 4 * np.exp(spreads))
        rows = zip(names, members, spreads, strict=True)
        inputs = {n: np.array([Opinions([[x]], [[0]], [[s]])] * 2) for n, x, s in rows}
        facts = dict.fromkeys(inputs, SpeechFacts().facts(5))
        return Batch(names, names, inputs, {"age": ages}, facts=facts)

    options, test = (
        CombinedOptions((30,), False, ("a",), ("age",), (0,), (99,)),
        sure_or_not(2000, 1),
    )
    model = Combined(options).fit(sure_or_not(1000, 0), [Head("age", 30)])
    _, low, high = model.ranges(test, by_speaker=True)[:, np.argsort(np.argsort(test.utts)), 0]
    inside = (low <= test.labels["age"]) & (test.labels["age"] <= high)
    assert inside.reshape(-1, 2).mean(axis=0) == pytest.approx([0.9, 0.9], abs=0.04)


@pytest.mark.parametrize("original", ["clean", "telephone"])
def test_a_tiny_corpus_is_taken_for_what_its_originals_are(original):
    """However many of its degraded copies are in another condition."""
    conditions = np.array([CONDITIONS.index(original)] * 3 + [0, 0, 0, 1, 1, 1, 1])
    same, people = np.ones(10), np.array([0, 1, 2, 0, 1, 2, 0, 1, 2, 3])
    evidence = Evidence(people, same, np.arange(10) > 2, same, same, conditions, *[same] * 3)
    assert {CONDITIONS[place] for place in stand_ins_for(evidence, 4)} == {original}
