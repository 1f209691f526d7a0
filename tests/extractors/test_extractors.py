"""Saved models rest on these outputs. A change here needs an option, or a new format version."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from clips import CLIPS, FIXTURES, chunks_on_a_grid, digest
from signals import talk

from spkprofile.audio.synthesis import VOWELS as FORMANTS
from spkprofile.audio.synthesis import Voice, speak
from spkprofile.extractors.mfcc import FirstOrderStats, Frames, StaticFrames
from spkprofile.extractors.supervector import Supervector, SupervectorOptions
from spkprofile.extractors.voice import ChunkRows, SpeechFacts, SpottedVowels, VoiceStatistics
from spkprofile.features.phones import VOWELS
from spkprofile.features.speech import CONDITIONS, Facts, Speech
from spkprofile.models.weights import load_weights

PINNED = json.loads(Path(__file__).with_name("pinned.json").read_text())
STORED = FIXTURES / "version_1/front_end"
EXTRACTORS = {
    each.name: each
    for each in (
        *(SpeechFacts(), VoiceStatistics(), SpottedVowels()),
        Supervector(weights=load_weights(STORED / "mixtures.safetensors").weights),
        *(kind.read(STORED, STORED) for kind in (Frames, StaticFrames, FirstOrderStats)),
    )
}


def speech_of(samples, rate=16000):
    samples = np.asarray(samples, np.float32)
    return Speech(samples, rate, chunks_on_a_grid(samples, rate, SpeechFacts().options))


@pytest.mark.parametrize("clip", CLIPS)
def test_every_output_is_pinned_and_survives_saving(clip, tmp_path):
    speech = speech_of(*CLIPS[clip])
    for name, extractor in EXTRACTORS.items():
        extractor.save(tmp_path)
        restored = type(extractor).restore(load_weights(tmp_path / f"{name}.safetensors"))
        assert digest(restored.extract(speech)) == pytest.approx(PINNED[clip][name], abs=0.01), name


def test_facts_name_the_condition():
    clips = [*CLIPS.values(), (CLIPS["long"][0][4000:20000], 16000)]
    found = [Facts.of(SpeechFacts().extract(speech_of(*clip))) for clip in clips]
    assert [CONDITIONS[f.condition] for f in found] == ["clean", "noisy", "telephone", "short"]
    assert found[0].seconds == pytest.approx(5 * found[2].seconds, rel=0.15)


def test_voice_statistics_and_vowels_find_a_known_pitch_and_formants():
    speech = speech_of(speak(Voice("m", 178, 30, 17.5, 120, 0), 9, np.random.default_rng(0))[0])
    chunks = ChunkRows.of([VoiceStatistics().extract(speech)])
    median_pitch = 2 * 48 + 2 * 24 + 14 * 13 // 2 + 3 * 24 + 2  # after the spectrum's statistics
    assert 2 ** chunks.statistics[:, median_pitch].mean() == pytest.approx(120, rel=0.04)
    tokens = SpottedVowels().extract(speech)
    spotted = tokens[tokens[:, 0] == VOWELS.index("IY")]
    assert np.median(spotted[:, 5:7], axis=0) == pytest.approx(FORMANTS["IY"][1:3], rel=0.06)


def test_the_supervector_of_one_gaussian_is_the_shrunken_mean():
    options = SupervectorOptions(delta_windows=(2,), relevance_factor=50)
    gaussian = {"weights": np.ones((1, 1)), "means": np.full((1, 1, 60), 3.0)}
    extractor = Supervector(options, gaussian | {"variances": np.full((1, 1, 60), 4.0)})
    speech = speech_of(32768 * talk(seconds=3))
    (frames,) = (chunk.loud.sum() for chunk in speech.chunks)
    vector = extractor.extract(speech)
    # Cepstra lose their mean, so each lies 1.5 standard deviations below the Gaussian's.
    assert vector[:14] == pytest.approx(-1.5 * frames / (frames + 50), abs=1e-3)
    assert vector[-1] == pytest.approx(frames**0.5 / 4)
    other = Supervector(replace(options, relevance_factor=4), extractor.weights)
    assert other.extract(speech)[0] == pytest.approx(-1.5 * frames / (frames + 4), abs=1e-3)
