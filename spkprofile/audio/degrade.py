"""What the world does to speech: rooms, noise, microphones and codecs.

Each function takes (T,) samples on the 16-bit scale, and returns as many at the same rate.
"""

import io
import zlib

import numpy as np
import soundfile

from spkprofile.arrays import Array
from spkprofile.audio.base import FULL_SCALE
from spkprofile.audio.read import resample

TELEPHONE_RATE = 8000
TELEPHONE_BAND = (300.0, 3400.0)
OCTAVES = 62.5 * 2.0 ** np.arange(8)  # Hz
# libsndfile's subtypes, which are 8 kHz; and FFmpeg's containers and encoders.
TELEPHONE_CODECS = {"mu-law": "ULAW", "A-law": "ALAW", "GSM": "GSM610", "ADPCM": "G721_32"}
MEDIA_CODECS = {"MP3": ("mp3", "libmp3lame"), "Opus": ("ogg", "libopus"), "AAC": ("adts", "aac")}


def generator_for(name: str, seed: int) -> np.random.Generator:
    """Random numbers that depend on neither the order of the utterances nor the jobs."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def _fitted(samples: Array, length: int) -> Array:
    return np.pad(samples[:length], (0, max(0, length - len(samples)))).astype(np.float32)


def filtered(samples: Array, rate: int, hertz: Array, gains_db: Array) -> Array:
    """With these gains, joined by straight lines on a scale of octaves, and no change of phase."""
    from scipy import fft

    size = fft.next_fast_len(len(samples) + rate // 20, real=True)
    octaves = np.log2(np.maximum(fft.rfftfreq(size, 1 / rate), 1))
    gains = 10 ** (np.interp(octaves, np.log2(hertz), gains_db).astype(np.float32) / 20)
    return _fitted(fft.irfft(fft.rfft(samples, size) * gains, size), len(samples))


def equalised(samples: Array, rate: int, spread_db: float, rng: np.random.Generator) -> Array:
    """As through another microphone: a tilt, and bumps half an octave wide."""
    hertz = np.geomspace(OCTAVES[0], OCTAVES[-1], 2 * len(OCTAVES) - 1)
    gains = rng.normal(0, 0.7, len(hertz)) + rng.normal() * np.linspace(-1.5, 1.5, len(hertz))
    return filtered(samples, rate, hertz, spread_db * gains)


def band_limited(samples: Array, rate: int, low: float, high: float) -> Array:
    """Falling 36 dB an octave below `low`, and as a cliff above `high`."""
    hertz = np.array([low / 4, low, high, 1.15 * high])
    return filtered(samples, rate, hertz, np.array([-72, 0, 0, -90]))


def coloured_noise(length: int, rate: int, slope_db: float, rng: np.random.Generator) -> Array:
    """White at a slope of 0 dB an octave, pink at -3 and brown at -6."""
    white = rng.standard_normal(length, dtype=np.float32)
    return filtered(white, rate, OCTAVES, slope_db * np.arange(len(OCTAVES)))


def with_noise(samples: Array, noise: Array, snr_db: float) -> Array:
    """`noise` is repeated to fill, and lies `snr_db` below the mean power. Silence stays silent."""
    noise = np.resize(noise, len(samples))
    gain = samples.std() / max(float(noise.std()), 1e-9) * 10 ** (-snr_db / 20)
    return (samples + gain * noise).astype(np.float32)


def room_response(rate: int, rt60: float, direct_db: float, rng: np.random.Generator) -> Array:
    """The direct sound, `direct_db` above the reflections, which thicken as they die away."""
    from scipy import fft

    times = np.arange(int(rate * rt60 * 1.1) + 1) / rate
    first, mixing = rng.uniform(0.001, 0.008), rng.uniform(0.02, 0.08)  # s
    density = np.clip((times / mixing) ** 2, 0.01, 1) * (times > first)
    arrivals = rng.random(len(times)) < density
    echoes = arrivals * rng.standard_normal(len(times)) / np.sqrt(np.maximum(density, 0.01))
    # Walls and air take the high octaves sooner.
    slope = rng.uniform(-0.25, 0.02) * np.log2(OCTAVES / 700) + rng.normal(0, 0.15, len(OCTAVES))
    size = fft.next_fast_len(2 * len(times), real=True)
    spectrum, octaves = fft.rfft(echoes, size), np.log2(fft.rfftfreq(size, 1 / rate) + 1)
    # The bands' amplitudes add up to 1 at every frequency.
    bands = [np.interp(octaves, np.log2(OCTAVES), band) for band in np.eye(len(OCTAVES))]
    decays = 10 ** (-3 * times / (rt60 * 2 ** slope[:, None]))
    response = (fft.irfft(spectrum * bands, size)[:, : len(times)] * decays).sum(axis=0)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    return (response + (times == 0)).astype(np.float32)


def reverberated(samples: Array, response: Array) -> Array:
    from scipy import fft

    size = fft.next_fast_len(len(samples) + len(response), real=True)
    return _fitted(
        fft.irfft(fft.rfft(samples, size) * fft.rfft(response, size), size), len(samples)
    )


def clipped(samples: Array, over_db: float) -> Array:
    """As if the peak had been recorded `over_db` above full scale."""
    limit = np.abs(samples).max(initial=0) * np.float32(10 ** (-over_db / 20))
    return samples.clip(-limit, limit)


def through_telephone(samples: Array, rate: int, codec: str, peak_db: float = -6) -> Array:
    """At 8 kHz, in one of TELEPHONE_CODECS. The level decides how much a codec's noise matters."""
    narrow, file = resample(samples, rate, TELEPHONE_RATE), io.BytesIO()
    scale = np.abs(narrow).max(initial=1e-9) * 10 ** (-peak_db / 20)
    soundfile.write(file, narrow / scale, TELEPHONE_RATE, TELEPHONE_CODECS[codec], format="WAV")
    heard = soundfile.read(io.BytesIO(file.getvalue()), len(narrow), dtype="float32")[0]
    return _fitted(resample(heard * scale, TELEPHONE_RATE, rate), len(samples))


def compressed(samples: Array, rate: int, codec: str, kbits: int) -> Array:
    """Through one of MEDIA_CODECS."""
    import av

    (container, encoder), file = MEDIA_CODECS[codec], io.BytesIO()
    scale = 2 * np.abs(samples).max(initial=1 / FULL_SCALE)
    frame = av.AudioFrame.from_ndarray((samples / scale).astype(np.float32)[None], "flt", "mono")
    frame.sample_rate = rate
    with av.open(file, "w", container) as output:
        effort = {"compression_level": "5"}
        stream = output.add_stream(encoder, rate, effort, layout="mono", bit_rate=1000 * kbits)
        assert isinstance(stream, av.AudioStream)
        output.mux([*stream.encode(frame), *stream.encode(None)])
    with av.open(io.BytesIO(file.getvalue()), "r") as stored:
        frames = list(stored.decode(audio=0))
    heard = np.concatenate([each.to_ndarray()[0] for each in frames])
    return _fitted(resample(heard * scale, frames[0].sample_rate, rate), len(samples))
