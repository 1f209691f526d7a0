import numpy as np
import pytest
from scipy.signal import butter, sosfilt, welch
from signals import talk

from spkprofile.audio import degrade
from spkprofile.audio.degrade import generator_for

RATE = 16000


def tone(hertz):
    return (30000 * np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE)).astype(np.float32)


def gain_db(after, before):
    return 20 * np.log10(after[1000:-1000].std() / before[1000:-1000].std())


def test_noise_has_the_asked_level_and_colour_and_repeats():
    noise, again, other = (
        degrade.coloured_noise(RATE, RATE, -3, generator_for(name, 0)) for name in "aab"
    )
    assert np.array_equal(noise, again) and not np.array_equal(noise, other)
    hertz, power = welch(noise, RATE, nperseg=512)
    slope = np.polyfit(np.log2(hertz[4:-4]), 10 * np.log10(power[4:-4]), 1)[0]
    assert slope == pytest.approx(-3, abs=0.2)
    added = degrade.with_noise(tone(200), noise[:5000], 10) - tone(200)
    assert gain_db(added, tone(200)) == pytest.approx(-10, abs=0.2)
    assert not degrade.with_noise(np.zeros(100, np.float32), noise, 10).any()


@pytest.mark.parametrize("codec", ["mu-law", "A-law", "GSM", "ADPCM"])
@pytest.mark.parametrize(
    ("hertz", "low", "high"), [(100, -1, 1), (1000, -1, 1), (5000, -np.inf, -40)]
)
def test_a_telephone_codec_keeps_the_lowest_band_and_drops_the_highest(codec, hertz, low, high):
    narrow = degrade.through_telephone(tone(hertz), RATE, codec)
    assert (len(narrow), narrow.dtype) == (RATE, np.float32)
    assert low < gain_db(narrow, tone(hertz)) < high


def test_a_telephone_line_drops_the_lowest_band():
    gains = [gain_db(degrade.band_limited(tone(f), RATE, 300, 3400), tone(f)) for f in (150, 1000)]
    assert gains == pytest.approx([-36, 0], abs=0.5)


@pytest.mark.parametrize("rt60", [0.3, 0.9])
def test_a_room_decays_as_asked_by_schroeders_integral(rt60):
    times = []
    for seed in range(8):
        response = degrade.room_response(RATE, rt60, -3, np.random.default_rng(seed))
        assert (response[1:] ** 2).sum() == pytest.approx(2, rel=0.05)
        band = sosfilt(butter(3, [500, 1000], "band", fs=RATE, output="sos"), response)
        decay = 10 * np.log10(np.cumsum(band[::-1] ** 2)[::-1] / (band**2).sum())
        times.append(3 * ((decay > -30).sum() - (decay > -10).sum()) / RATE)
    assert np.mean(times) == pytest.approx(rt60, rel=0.15)


@pytest.mark.parametrize("codec", degrade.MEDIA_CODECS)
def test_a_media_codec_keeps_the_level_and_changes_the_samples(codec):
    speech = (32768 * talk(seconds=2)).astype(np.float32)
    heard = degrade.compressed(speech, RATE, codec, 16)
    assert heard.shape == speech.shape and abs(gain_db(heard, speech)) < 2
    assert gain_db(heard - speech, speech) > -30


def test_a_room_echoes_at_every_frequency():
    tails = [degrade.room_response(RATE, 0.5, 0, np.random.default_rng(s))[1:] for s in range(8)]
    hertz, power = welch(np.array(tails), RATE, nperseg=128)
    decibels = 10 * np.log10(power.mean(axis=0)[hertz > 200][:-1])
    assert np.abs(np.diff(decibels)).max() < 2 and np.ptp(decibels) < 8
