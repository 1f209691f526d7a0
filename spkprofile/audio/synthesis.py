"""Source-filter speech with known formants and phone times. It shows that code works, no more."""

from dataclasses import dataclass

import numpy as np

from spkprofile.arrays import Array

RATE = 16_000
# F1 to F4 in Hz, rounded from typical American English values for a 17.5 cm vocal tract.
VOWELS = {
    "AA": (730, 1100, 2450, 3400),
    "AE": (660, 1720, 2420, 3450),
    "AO": (570, 850, 2420, 3350),
    "IY": (280, 2280, 2950, 3600),
    "IH": (400, 1980, 2560, 3500),
    "EH": (530, 1840, 2480, 3480),
    "AH": (630, 1200, 2400, 3400),
    "UW": (310, 900, 2250, 3300),
}
SONORANTS = {"M": (260, 1100, 2200, 3300), "L": (370, 1050, 2700, 3450)}
FRICATIVES = {"S": (5200, 1500), "SH": (3000, 1200), "F": (4000, 5000)}  # centre, bandwidth
PAUSE = "SIL"
HIGHER_FORMANTS = (4500, 5500, 6500, 7500, 8500)
BANDWIDTHS = (70, 90, 130, 180, 250, 350, 450, 600, 800)
REFERENCE_TRACT_CM = 17.5
FADE = RATE // 100
VOWEL_RMS, FLOOR_RMS = 2500.0, 6.0


@dataclass(frozen=True)
class Build:
    """The average adult of one sex."""

    height: float
    height_spread: float
    tract_cm: float
    f0: float
    f0_change_a_year: float


BUILDS = {"m": Build(178, 7.5, 17.5, 112, 0.004), "f": Build(165, 7.0, 15.0, 205, -0.004)}
YOUNGEST, OLDEST = 18, 75


@dataclass(frozen=True)
class Voice:
    sex: str
    height: float
    age: float
    tract_cm: float
    f0: float
    wear: float  # 0 to 1: how old the voice sounds; it sets jitter, breathiness and tilt


def draw_voice(
    sex: str, rng: np.random.Generator, height: float | None = None, age: float | None = None
) -> Voice:
    """A person whose vocal tract follows their height, and voice their age, both loosely."""
    build = BUILDS[sex]
    height = height or round(rng.normal(build.height, build.height_spread), 1)
    age = age or round(rng.uniform(YOUNGEST, OLDEST), 1)
    sounds = age + rng.normal(0, 6)
    return Voice(
        sex,
        height,
        age,
        tract_cm=build.tract_cm * height / build.height * rng.normal(1, 0.018),
        f0=build.f0 * (1 + build.f0_change_a_year * (sounds - 40)) * rng.normal(1, 0.04),
        wear=float(np.interp(sounds, (YOUNGEST - 10, OLDEST + 10), (0, 1))),
    )


def speak(
    voice: Voice, seconds: float, rng: np.random.Generator
) -> tuple[Array, list[tuple[float, float, str]]]:
    """About `seconds` of babble: int16 samples at RATE, and (start, end, phone) in seconds."""
    from scipy.signal import lfilter

    labels, lengths = _draw_phones(seconds, rng)
    edges = np.cumsum([0, *lengths])
    noise = rng.standard_normal(edges[-1] + FADE)
    pulses = _pulses(voice, len(noise), rng)
    glottis = lfilter([1], [1, -(0.97 - 0.12 * voice.wear)], pulses - pulses.mean())
    glottis += (0.004 + 0.05 * voice.wear**2) * noise
    samples = FLOOR_RMS * noise[::-1]
    ramp = np.linspace(0, 1, FADE)
    for label, start, end in zip(labels, edges, edges[1:], strict=False):
        if label == PAUSE:
            continue
        source = noise if label in FRICATIVES else glottis
        span = slice(start - FADE // 2, end + FADE // 2)
        sound = lfilter([1], _tract(label, voice, rng), source[span])
        if label in VOWELS:  # a speech detector soon tires of vowels that never fade
            sound *= np.sin(np.linspace(0.8, 3, len(sound)))
        level = VOWEL_RMS * (1 if label in VOWELS else 0.25) * rng.uniform(0.7, 1.3)
        sound *= level / sound.std()
        sound[:FADE] *= ramp
        sound[-FADE:] *= ramp[::-1]
        samples[span] += sound
    phones = list(
        zip((edges[:-1] / RATE).tolist(), (edges[1:] / RATE).tolist(), labels, strict=True)
    )
    return np.clip(np.round(samples[: edges[-1]]), -32768, 32767).astype(np.int16), phones


def _draw_phones(seconds: float, rng: np.random.Generator) -> tuple[list[str], list[int]]:
    """Syllables between pauses. The vowels go round in turn, so that each is heard."""
    consonants, vowels = [*FRICATIVES, *SONORANTS], rng.permutation(list(VOWELS)).tolist()
    phones = [(PAUSE, rng.uniform(0.1, 0.2))]
    while sum(length for _, length in phones) < seconds - 0.25:
        phones.append((consonants[rng.integers(len(consonants))], rng.uniform(0.05, 0.1)))
        phones.append((vowels[0], rng.uniform(0.12, 0.22)))
        vowels.append(vowels.pop(0))
        if rng.random() < 0.15:
            phones.append((PAUSE, rng.uniform(0.05, 0.2)))
    phones.append((PAUSE, 0.1))
    return [label for label, _ in phones], [round(length * RATE) for _, length in phones]


def _pulses(voice: Voice, length: int, rng: np.random.Generator) -> Array:
    """Glottal closures, with a falling, wavering pitch."""
    seconds = np.arange(2 * int(length / RATE * voice.f0)) / voice.f0  # of each cycle, roughly
    melody = 1.06 - 0.12 * seconds * RATE / length + 0.05 * np.sin(5 * seconds + rng.uniform(0, 7))
    jitter = rng.normal(1, 0.003 + 0.015 * voice.wear, len(seconds))
    times = np.cumsum(RATE / (voice.f0 * melody) * jitter)
    pulses = np.zeros(length)
    times = times[times < length]
    pulses[times.astype(int)] = rng.normal(1, 0.02 + 0.1 * voice.wear, len(times))
    return pulses


def _tract(label: str, voice: Voice, rng: np.random.Generator) -> Array:
    """The all-pole filter of one token of a phone."""
    scale = REFERENCE_TRACT_CM / voice.tract_cm
    if label in FRICATIVES:
        centres, widths = np.array(FRICATIVES[label], dtype=float)[:, None] * scale
    else:
        centres = np.array((VOWELS | SONORANTS)[label] + HIGHER_FORMANTS) * scale
        centres *= rng.normal(1, 0.02, len(centres))
        widths = np.array(BANDWIDTHS, dtype=float)
    poles = np.exp((-np.pi * widths + 2j * np.pi * centres) / RATE)[centres < 0.49 * RATE]
    coefficients = np.ones(1)
    for pole in poles:
        coefficients = np.convolve(coefficients, (1, -2 * pole.real, abs(pole) ** 2))
    return coefficients
