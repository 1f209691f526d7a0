"""Summaries of collections, whose estimates are made here by a known rule."""

import numpy as np
import pytest

from spkprofile.evaluation.collection import Summariser
from spkprofile.profiler.fold_errors import FoldErrors


def errors_for(truth, random, seconds=20.0, slope=0.5, shift=0.0, corpus=0, sign=0, centre=35):
    estimate = centre + shift + slope * (truth - centre) + random.normal(0, 4, len(truth))
    columns = truth, estimate, estimate - 9, estimate + 9, seconds, corpus, False, sign
    return FoldErrors(*np.broadcast_arrays(*columns))


def training(random, count=1500, **more):
    truth = 15 + random.gamma(3, 7, count)
    return errors_for(truth, random, **{"corpus": np.arange(count) % 3} | more)


def summarise(summariser, drawn, edges=(50,)):
    return summariser.summary(drawn.estimate, drawn.seconds, drawn.sign, edges)


@pytest.mark.parametrize("ages", [(18, 28), (50, 70), (18, 70)])
def test_the_pull_to_the_middle_is_undone(ages):
    random = np.random.default_rng(0)
    summariser, held, errors = Summariser(training(random)), [], []
    for _ in range(10):
        drawn = errors_for(random.uniform(*ages, 50), random)
        summary = summarise(summariser, drawn)
        held.append(summary.mean.low < drawn.truth.mean() < summary.mean.high)
        shares = summary.bands[1].share.value, summary.bands[1].share_of_rows
        errors.append(np.abs(shares - (drawn.truth >= 50).mean()))
        assert summary.mean.high - summary.mean.low < 12
        assert sum(band.share.value for band in summary.bands) == pytest.approx(1)
        assert summary.bands[1].share_of_rows == (drawn.estimate >= 50).mean()
    corrected, counted = np.mean(errors, axis=0)
    assert np.mean(held) >= 0.8 and corrected <= counted / 2 + 0.01


def test_a_huge_collection_keeps_the_doubt_between_corpora():
    random = np.random.default_rng(0)
    drawn, corpus = errors_for(random.uniform(25, 45, 100_000), random), np.arange(1500) % 3
    alike, unlike = training(random), training(random, shift=3 * (corpus - 1))
    means = [summarise(Summariser(*x), drawn).mean for x in ([alike], [alike, unlike], [unlike])]
    widths = [mean.high - mean.low for mean in means]
    assert 2 < widths[0] < 0.7 * widths[1] < 0.7 * widths[2]


def test_little_speech_is_corrected_more():
    random = np.random.default_rng(0)
    is_short = np.arange(1500) % 2 == 0
    known = training(random, seconds=np.where(is_short, 2, 30), slope=np.where(is_short, 0.35, 0.8))
    for seconds, slope in ((2, 0.35), (30, 0.8)):
        drawn = errors_for(random.uniform(45, 65, 200), random, seconds, slope)
        assert summarise(Summariser(known), drawn).mean.value == pytest.approx(55, abs=3)


def test_a_collection_of_men_is_not_taken_for_a_tall_one():
    random = np.random.default_rng(0)

    def heights(sign):
        centre = 170 - 7 * sign
        return errors_for(random.normal(centre, 7), random, sign=sign, centre=centre)

    summariser = Summariser(heights(np.resize([-1, 1], 600)))
    assert summariser.usual_edges() == [150, 160, 170, 180]
    for sign, height in ((-1, 177), (1, 163)):
        summary = summarise(summariser, heights(np.full(200, sign)), [170])
        assert summary.mean.value == pytest.approx(height, abs=2)


def test_labelled_speakers_tell_a_microphones_bias_from_age():
    random = np.random.default_rng(0)
    known = training(random)
    labelled, drawn = (errors_for(random.uniform(20, 40, n), random, shift=8) for n in (30, 100))
    assert summarise(Summariser(known), drawn).mean.value > 40
    mean = summarise(Summariser(known, adapted=labelled), drawn).mean
    assert mean.low < 30 < mean.high < 37


def test_a_model_with_no_skill_claims_little_and_strange_estimates_are_noted():
    random = np.random.default_rng(0)
    summariser = Summariser(training(random, 40, slope=0, corpus=0))
    for count in (1, 500):
        summary = summarise(summariser, errors_for(np.full(count, 35.0), random, slope=0))
        assert summary.mean.high - summary.mean.low > 20 and not summary.notes
    assert summarise(summariser, errors_for(np.full(50, 35.0), random, shift=50)).notes


def test_people_of_one_age_are_not_spread_like_the_training_speakers():
    random = np.random.default_rng(0)
    drawn = errors_for(random.uniform(42, 48, 200), random, slope=0.9)
    summary = summarise(Summariser(training(random, slope=0.9)), drawn, [35, 55])
    assert summary.bands[1].share.value > 0.9
