"""Voices on one channel. They are synthetic, so this shows only that the parts work together."""

import numpy as np
import pytest
from signals import talk

from spkprofile import Profiler
from spkprofile.audio.recording import Samples
from spkprofile.features.activity import RATE
from spkprofile.features.diarisation import label_steps
from spkprofile.features.speaker_embedding import REACH, frame_embeddings, log_mel
from spkprofile.models.weights import save_weights
from spkprofile.profiler.speakers import measure_speakers

MAN, WOMAN = (talk(sex, 12.3, seed)[: 12 * RATE] for seed, sex in enumerate("mf"))
TALK = np.concatenate(
    [WOMAN[: 4 * RATE], MAN[: 7 * RATE], WOMAN[4 * RATE : 9 * RATE], MAN[7 * RATE :]]
)


@pytest.fixture(scope="module")
def base():
    return Profiler.load("base")


def test_two_voices_get_their_own_rows_in_order_of_appearance(base):
    rows = base.predict_each(TALK, RATE)
    assert [row.id for row in rows] == ["samples#1", "samples#2"]
    for row, samples in zip(rows, (WOMAN[: 9 * RATE], MAN), strict=True):
        alone = base.predict(samples, RATE)
        assert row.speech_s == pytest.approx(alone.speech_s, rel=0.1)
        assert row.p_female == pytest.approx(alone.p_female, abs=0.1)
    main = base.predict(TALK, RATE)
    assert main.age == pytest.approx(rows[1].age) and "another voice" in main.note


def test_turns_are_in_the_recordings_time_and_channel(base):
    samples = np.column_stack([0 * TALK, TALK]).repeat(2, axis=0)
    recording = Samples(np.pad(samples, ((20 * RATE, 0), (0, 0))), 2 * RATE)
    woman, man = measure_speakers(base.model.front_end, recording, "a", None)
    assert np.ravel(woman.turns) == pytest.approx([10, 14, 21, 26], abs=0.4)
    assert np.ravel(man.turns) == pytest.approx([14, 21, 26, 31], abs=0.4) and man.channel == 1


@pytest.mark.parametrize(
    ("samples", "speakers", "rows"),
    [(MAN, "auto", 1), (WOMAN, "auto", 1), (TALK, 1, 1), (TALK, 3, 3), (MAN[:RATE], 5, 1)],
)
def test_the_count_is_found_or_obeyed(base, samples, speakers, rows):
    assert len(base.predict_each(samples, RATE, speakers=speakers)) == rows


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_planted_voices_are_recovered(count):
    rng = np.random.default_rng(count)
    true = np.repeat(np.arange(4 * count) % count, rng.integers(15, 40, 4 * count))
    steps = rng.normal(size=(count, 96))[true] + rng.normal(size=(len(true), 96))
    for speakers in (None, count):
        assert np.mean(label_steps(steps, speakers) == true) > 0.98


@pytest.mark.slow  # it imports torch
def test_the_network_learns_and_its_forward_pass_is_torchs(tmp_path):
    import torch
    from speaker_embedding_training import EmbeddingTraining, Network, train_embedding

    options, path = EmbeddingTraining(width=16, pooled_width=32, size=8, steps=30), tmp_path / "w"
    man, woman = log_mel(MAN), log_mel(WOMAN)
    save_weights(path, train_embedding([[man[:200]], [woman[:200]]], options, 0), {})
    assert (
        frame_embeddings(man[200:], path).mean(0) @ frame_embeddings(woman[200:], path).mean(0) < 0
    )

    network, batch = Network(options), torch.tensor(np.array([man[:99], woman[:99]]))
    network(batch)  # which gives the normalisations something to fold in
    save_weights(path := tmp_path / "twin", network.weights(), {})
    ours = frame_embeddings(man[:99], path)[REACH:-REACH].mean(axis=0)
    assert ours == pytest.approx(network.eval()(batch)[0].detach().numpy(), abs=0.003)
