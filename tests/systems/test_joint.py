from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import softmax
from signals import write_arrays

from spkprofile.kaldi.archives import ScpTable
from spkprofile.models import posterior_net
from spkprofile.models.gmm import GmmOptions, first_order_stats, train_gmm
from spkprofile.models.joint_net import rescale, train_joint_net
from spkprofile.models.network_options import JointNetOptions, PosteriorNetOptions
from spkprofile.models.posterior_net import Dropout, PosteriorNet, train_posterior_net
from spkprofile.systems.base import Batch, Head
from spkprofile.systems.joint import Joint, Start, stopping_rows
from spkprofile.systems.svr import Svr

OPTIONS = JointNetOptions(window=20, shift=5, frame_stride=1, epochs=4, batch_utts=4)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Forty speakers whose frames spread with one target and shift with the other."""
    folder, random = tmp_path_factory.mktemp("joint"), np.random.default_rng(0)
    spread, shift = random.uniform(0.5, 2, (2, 40))
    frames = {
        f"u{n:02}": random.normal(shift[n], spread[n], (15 + 4 * n, 3)).astype("f4")
        for n in range(40)
    }
    gmm = train_gmm(np.vstack(list(frames.values())), GmmOptions(4), 0)
    options = PosteriorNetOptions((16, 32), 0.1, epochs=30, batch_frames=256, learning_rate=0.02)
    network, curve = train_posterior_net(frames, gmm, options, 0)
    network.save(folder / "net.safetensors", curve)
    stats = write_arrays(
        folder / "stats.scp", {u: gmm.first_order_stats(x) for u, x in frames.items()}
    )
    utts = np.array(list(frames))
    batch = Batch(utts, utts, frames, {"a": 30 * spread, "b": 100 * shift})
    svr = Svr().fit(replace(batch, inputs=ScpTable(stats)), [Head("a", 0.1), Head("b", 1)])
    svr.save(folder / "all.safetensors")
    joint = Joint(OPTIONS, start=Start(folder / "net.safetensors", folder, stats))
    joint.heads = [Head("a"), Head("b")]
    return batch, gmm, svr, joint


def test_the_posterior_network_learns_the_mixture(world):
    batch, gmm, _, joint = world
    frames = np.vstack(list(batch.arrays()))
    ours = softmax(PosteriorNet.load(joint.start.posterior_net).logits(frames), axis=1)
    assert np.abs(ours - gmm.posteriors(frames)).mean() < 0.04


def test_before_its_first_update_the_network_is_the_svr_on_its_own_statistics(world):
    batch, _, svr, joint = world
    network = joint.starting_network(batch)

    def by_svr(chunks):
        stats = [first_order_stats(x, network.posterior_net.logits(x)) for x in chunks]
        return svr.predict(Batch.of(stats)).utt.mean(axis=0)

    for frames in batch.arrays():
        whole, windowed = network.estimate(frames, OPTIONS)
        windows = [frames[start : start + 20] for start in range(0, max(1, len(frames) - 19), 5)]
        np.testing.assert_allclose(whole, by_svr([frames]), rtol=1e-5)
        np.testing.assert_allclose(windowed, by_svr(windows), rtol=1e-5)


def test_training_lowers_the_loss_and_resumes_where_it_stopped(world, tmp_path):
    batch, _, _, joint = world
    frames, stops = list(batch.arrays()), stopping_rows(batch, 0.2)
    labels = np.column_stack(list(batch.labels.values()))
    labels[3, 0] = np.nan
    reads = []

    def train(most_reads, checkpoint):
        reads.clear()

        def read(row):
            reads.append(row)
            if len(reads) > most_reads:
                raise KeyboardInterrupt
            return frames[row]

        start = joint.starting_network(batch[~stops])
        return train_joint_net(start, read, labels, stops, OPTIONS, 0, checkpoint)

    whole, curve = train(1000, None)
    assert curve[-1, 1] < curve[1, 1]
    with pytest.raises(KeyboardInterrupt):
        train(100, tmp_path / "epoch.pt")
    resumed, same_curve = train(100, tmp_path / "epoch.pt")  # too few reads to start over
    np.testing.assert_array_equal(same_curve, curve)
    assert torch.equal(resumed.output.weight, whole.output.weight)


def test_dropout_drops_its_share_in_new_places_each_time():
    dropout = Dropout(0.3)
    first, second = dropout(torch.ones(200, 50)), dropout(torch.ones(200, 50))
    assert (first == 0).float().mean() == pytest.approx(0.3, abs=0.03)
    assert first.mean() == pytest.approx(1, abs=0.04)
    assert not torch.equal(first, second)
    assert torch.equal(dropout.eval()(first), first)


def test_rescaling_folds_the_least_squares_line_into_the_output(world):
    batch, _, _, joint = world
    network = joint.starting_network(batch)

    def estimates():
        return np.array([network.estimate(frames, OPTIONS)[0] for frames in batch.arrays()])

    before = estimates()
    rescale(network, before, before * [1.2, 3] + 7)
    np.testing.assert_allclose(estimates()[:, 0], 1.2 * before[:, 0] + 7, rtol=1e-4)
    assert np.ptp(estimates()[:, 1]) == pytest.approx(1.25 * np.ptp(before[:, 1]), rel=1e-4)


def test_the_other_sex_teaches_in_shared_epochs_but_its_mean_does_not(world):
    batch, _, _, joint = world
    own, options = batch[:20], replace(OPTIONS, epochs=2, shared_epochs=1, stop_share=0)

    def trained(shift, settings):
        labels = {target: values + shift for target, values in batch.labels.items()}
        guests = replace(batch, labels=labels, cohort="f")[20:]
        start = replace(joint.start, cohorts=lambda: [own, guests])
        return Joint(settings, start=start).fit(own, joint.heads).predict(batch).utt

    np.testing.assert_allclose(trained(0, options), trained(500, options), rtol=1e-3)
    assert np.abs(trained(0, options) - trained(0, replace(options, shared_epochs=0))).max() > 0.1


def test_a_random_start_begins_near_the_mean_and_knows_nothing(world):
    batch, _, _, joint = world
    random = Joint(replace(OPTIONS, random_start=True), start=joint.start)
    random.heads = joint.heads
    network = random.starting_network(batch)
    estimates = np.array([network.estimate(x, OPTIONS)[0][1] for x in batch.arrays()])
    errors, spread = estimates - batch.labels["b"], batch.labels["b"].std()
    assert 0.5 * spread < np.sqrt(np.mean(errors**2)) < 2 * spread


def test_long_utterances_are_not_all_in_memory_at_once(monkeypatch):
    frames = {f"u{n}": np.full((5000, 2), n, "f4") for n in range(40)}
    monkeypatch.setattr(posterior_net, "SHUFFLED_FRAMES", 20_000)
    batches = [batch for _, batch in posterior_net._batches(frames, 500, np.random.default_rng(0))]
    assert max(len(np.unique(batch)) for batch in batches) == 4
    assert np.bincount(np.vstack(batches)[:, 0].astype(int)).tolist() == [5000] * 40
