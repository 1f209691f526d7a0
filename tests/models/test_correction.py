"""Corrections for populations whose errors are made here."""

import numpy as np
import pytest
from scipy.stats import norm

from spkprofile.models.correction import Correction, Labelled, choose_correction


def population(random, count, bias=0.0, slope=1.0, width=1.0, repeats=1):
    estimate = random.uniform(20, 60, count)
    truth = 40 + slope * (estimate - 40) - bias + random.normal(0, 7, count)
    ranges = estimate + width * norm.ppf([[0.5], [0.05], [0.95]], scale=7)
    rows = Labelled(truth, ranges, np.arange(count), np.full(count, 1 / repeats))
    return rows.where(np.repeat(np.arange(count), repeats))


def on_the_rest(**kind):
    """Means over 40 draws of 30 speakers: the size of the bias, the rise in MAE, and coverage."""
    random, found = np.random.default_rng(0), []
    rest = population(random, 5000, **kind)
    for _ in range(40):
        ranges = choose_correction(population(random, 30, **kind))[0].apply(rest.ranges)
        before, after = rest.ranges[0] - rest.truth, ranges[0] - rest.truth
        found.append([abs(after.mean()), np.mean(abs(after) - abs(before)), rest.covered(ranges)])
    return np.mean(found, axis=0)


def test_thirty_speakers_remove_a_bias_and_restore_coverage():
    bias, _, coverage = on_the_rest(bias=-6, width=0.6)
    assert bias < 2 and 0.87 < coverage < 0.93


def test_with_no_bias_little_is_lost():
    _, rise, coverage = on_the_rest()
    assert rise < 0.1 and 0.87 < coverage < 0.93


def test_many_speakers_give_the_slope_and_the_width():
    correction, _ = choose_correction(population(np.random.default_rng(0), 2000, 3, 1.4, 0.5))
    found = correction.slope, correction.offset + 40 * correction.slope, correction.widening
    assert found == pytest.approx((1.4, 37, 2), rel=0.04)


def test_narrow_intervals_alone_are_widened_and_sound_ones_are_left():
    rows = population(np.random.default_rng(0), 200)
    rows = rows._replace(truth=rows.ranges[0] + norm.ppf(np.linspace(0.003, 0.997, 200), scale=7))
    assert choose_correction(rows)[0] == Correction()
    narrow, _ = choose_correction(rows._replace(ranges=Correction(widening=0.5).apply(rows.ranges)))
    assert (narrow.offset, narrow.slope, narrow.widening) == pytest.approx((0, 1, 2), rel=0.05)


def test_a_speaker_counts_once_and_is_left_out_whole():
    once, often = (population(np.random.default_rng(0), 30, 6, repeats=n) for n in (1, 4))
    after = choose_correction(once)[1]
    assert choose_correction(often)[1][0, ::4] == pytest.approx(after[0])
    once.truth[0] += 3
    assert choose_correction(once)[1][:, 0] == pytest.approx(after[:, 0])


def test_two_corrections_make_one():
    first, second = Correction(3, 1.2, 0.8, True), Correction(-5, 0.9, 1.5)
    ranges = np.array([30.0, 25, 45])
    assert first.apply(ranges) == pytest.approx([39, 31, 47])
    assert first.then(second).apply(ranges) == pytest.approx(second.apply(first.apply(ranges)))
