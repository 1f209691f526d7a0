from itertools import combinations, product

import numpy as np
import pytest
from references import need_module
from scipy.signal import lfilter

from spkprofile.features import alignment
from spkprofile.features.alignment import LEAST_FRAMES, SpotterAligner, viterbi
from spkprofile.features.phones import vowels_among


def every_path(frames, words):
    for said in product(*words):
        phones = [phone for way in said for phone in way]
        for cuts in combinations(range(1, frames), len(phones) - 1):
            spans = list(zip((0, *cuts), (*cuts, frames), phones, strict=True))
            if all(end - start >= LEAST_FRAMES for start, end, _ in spans):
                yield spans


@pytest.mark.parametrize("seed", range(10))
def test_viterbi_finds_the_path_that_a_full_search_finds(seed):
    scores = np.random.default_rng(seed).normal(size=(5 + seed, 5))
    words = [[(), (0,)], [(1, 2), (3,)], [(), (0,)], [(4,), (2, 1)]]
    best = max(
        every_path(len(scores), words),
        key=lambda path: sum(scores[a:b, p].sum() for a, b, p in path),
    )
    assert viterbi(scores, words) == best
    assert viterbi(scores[:3], words) == []


def held(formants):
    poles = np.exp((-np.pi * 90 + 2j * np.pi * np.array([*formants, 3500, 4500])) / 16000)
    sound = lfilter([1], np.poly([*poles, *poles.conj()]).real, np.arange(4800) % 140 == 0)
    return 3000 * np.hanning(4800) ** 0.3 * sound / sound.std()


@pytest.fixture
def see_ah():
    """0.3 s each of silence, S, IY, silence, AA and silence."""
    need_module("pocketsphinx")
    random, gap = np.random.default_rng(0), np.zeros(4800)
    hiss = np.diff(random.normal(0, 150, 4803), 3)
    parts = [gap, hiss, held([280, 2300, 3000]), gap, held([730, 1100, 2450]), gap]
    return np.concatenate(parts) + random.normal(0, 10, 6 * 4800)


def test_the_spotter_aligns_synthetic_phones_where_they_are(see_ah):
    phones = [phone for phone in SpotterAligner()(see_ah, "See, ah!") if phone.label != "SIL"]
    assert [phone.label for phone in phones] == ["S", "IY", "AA"]
    np.testing.assert_allclose([(a + b) / 2 for a, b, _ in phones], [0.45, 0.75, 1.35], atol=0.06)


@pytest.mark.parametrize("text", ["", "see zzzxq", "move", "far too many words " * 9])
def test_a_text_that_cannot_be_what_was_said_is_not_aligned(see_ah, text):
    assert SpotterAligner()(see_ah, text) == []


def test_a_recording_too_long_for_the_lattice_is_left_to_the_spotter(see_ah, monkeypatch):
    assert len(vowels_among(SpotterAligner()(np.tile(see_ah, 3), "see ah " * 3))) == 6
    monkeypatch.setattr(alignment, "MOST_CELLS", 1000)
    assert SpotterAligner()(np.tile(see_ah, 3), "see ah " * 3) == []
