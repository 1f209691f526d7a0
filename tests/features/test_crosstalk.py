import numpy as np
import pytest
from signals import talk

from spkprofile.features.crosstalk import TAPS, leak_filter, leaked

OWN, OTHER = (talk(sex, 8.3, seed)[:128000].astype("f4") for seed, sex in enumerate("mf"))


@pytest.mark.parametrize("length", [1, 7 * TAPS, 20_000])
def test_filtering_in_blocks_is_a_convolution(length):
    taps, samples = np.split(np.random.default_rng(0).normal(size=2 * TAPS + length), [TAPS])
    assert leaked(samples, taps) == pytest.approx(np.convolve(samples, taps, "valid")[1:])


def test_a_leak_is_cancelled_while_both_speak_and_none_is_invented():
    leak = 0.05 * np.roll(OTHER, 50) - 0.02 * np.roll(OTHER, 90)
    taps = leak_filter(OWN + leak, OTHER + 0.05 * OWN)
    assert (leak - leaked(np.pad(OTHER, TAPS // 2), taps)).std() < leak.std() / 3
    assert leak_filter(OWN, OTHER) is None and leak_filter(OWN / 40, OTHER) is None


def test_a_leak_under_the_microphones_own_hiss_is_cancelled():
    hiss = np.random.default_rng(0).normal(0, 0.1 * OWN.std(), len(OWN)).astype("f4")
    taps = leak_filter(OWN + hiss + 0.03 * OTHER, OTHER + 0.03 * OWN)
    assert (OTHER - leaked(np.pad(OTHER, TAPS // 2), taps) / 0.03).std() < OTHER.std() / 1.8
