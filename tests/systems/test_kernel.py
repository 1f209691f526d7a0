from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

from spkprofile.corpora.origins import Origins
from spkprofile.features.speech import Facts
from spkprofile.models.kernel import UnitVectors, correlations
from spkprofile.models.ordinal import climbed, log_spread, shares_passed, step_edges
from spkprofile.systems.base import NOVELTY, Batch, Head
from spkprofile.systems.kernel import Kernel, KernelLayout


def test_with_every_component_and_landmark_the_features_give_the_gaussian_kernel():
    rows = np.random.default_rng(0).normal(5, 2, (40, 6)).astype("f4")
    block = UnitVectors.fit(rows, np.ones(6), gamma=0.3, components=6, count=40, seed=0)
    linear, curved, _ = block.features(rows.copy())
    features = np.hstack([linear, curved @ block.whitener(), np.ones((40, 1))])
    units = normalize((rows - rows.mean(axis=0)) / block.weights["scale"])
    theirs = rbf_kernel(units, gamma=0.3) * np.exp(0.6)
    np.testing.assert_allclose(features @ features.T, theirs, atol=0.01)


def test_correlations_are_pearsons():
    random = np.random.default_rng(0)
    rows = random.normal(3, 1, (300, 4)).astype("f4")
    labels = rows @ [1, -0.5, 0, 0] + random.normal(0, 1, 300)
    assert correlations(rows, labels) == pytest.approx(np.corrcoef(labels, rows.T)[0, 1:], abs=1e-4)


def speakers(count, seed):
    """Each of two vectors holds half of the age, and one in a way that no line can read."""
    random, inputs, ages, names = np.random.default_rng(seed), {}, [], []
    for speaker in range(count):
        voice = random.normal(0, 1, 12)
        for take in range(3):
            inputs[f"{speaker}-{take}"] = (voice + random.normal(0, 0.6, 12)).astype("f4")
            ages.append(40 + 6 * voice[0] + 6 * np.tanh(voice[6] * voice[7]))
            names.append(f"{speaker:04}")
    origins, facts = Origins(dict.fromkeys(names, "f")), dict.fromkeys(inputs, Facts(3, 3))
    labels = {"age": np.array(ages)}
    return Batch(np.array(list(inputs)), np.array(names), inputs, labels, "all", origins, facts)


LAYOUT = KernelLayout(landmarks=100, sources=("a", "b"), sizes=(6, 6), embeddings=(False, False))


def test_steps_add_up_to_the_label():
    labels = np.random.default_rng(0).gamma(3, 10, 1000)
    edges = step_edges(np.append(labels, np.nan), 12)
    shares = shares_passed(labels, edges)
    assert edges[0] + shares @ np.diff(edges) == pytest.approx(labels.clip(edges[0], edges[-1]))
    assert np.abs(climbed(shares, edges, 3) - labels).mean() < 0.15 * np.diff(edges).mean()
    assert log_spread(shares, edges).max() < log_spread(np.full(12, 0.5), edges) - 1
    assert climbed(np.full(12, 0.5), step_edges(np.full(9, 30.0), 12), 3) == pytest.approx(30)


def test_steps_find_more_of_a_low_group_than_one_line_does():
    def with_children(batch):
        young = np.array([batch.inputs[utt][1] > 1.5 for utt in batch.utts])
        return replace(batch, labels={"age": np.where(young, 10, batch.labels["age"])})

    train, test = with_children(speakers(500, 0)), with_children(speakers(300, 1))
    is_child, found = test.labels["age"] == 10, []
    for layout in (replace(LAYOUT, steps=1, sharpness=1), LAYOUT):
        found.append(Kernel(layout).fit(train, [Head("age", 0.1)]).predict(test).utt[:, 0] < 20)
    assert found[1][is_child].mean() > found[0][is_child].mean() + 0.15
    assert found[1][~is_child].mean() < 0.08


def test_it_learns_from_every_source_and_pools_a_speakers_speech(tmp_path):
    Kernel(LAYOUT).fit(speakers(500, 0), [Head("age", 0.1)]).save(tmp_path / "model")
    model, test = Kernel.load(tmp_path / "model"), speakers(200, 1)
    found, ages = model.predict(test), test.labels["age"]
    errors = (found.utt[:, 0] - ages).std(), (found.spk[:, 0] - ages[::3]).std()
    half = replace(test, inputs={u: x * (np.arange(12) < 6) for u, x in test.inputs.items()})
    assert errors[1] < 0.85 * errors[0]
    assert errors[1] < 0.95 * (model.predict(half).spk[:, 0] - ages[::3]).std()
    joined = {"0-0": np.mean([test.inputs[f"0-{take}"] for take in range(3)], axis=0)}
    assert model.predict(replace(test[:1], inputs=joined)).utt[0] == pytest.approx(found.spk[0])
    strange = replace(test, inputs={utt: x + 4 for utt, x in test.inputs.items()})
    assert found.extras[NOVELTY].utt.mean() < 0.05
    assert model.predict(strange).extras[NOVELTY].utt.mean() > 1
