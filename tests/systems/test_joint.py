import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import softmax
from signals import write_arrays

from spkprofile.kaldi.archives import ScpTable
from spkprofile.models import posterior_net
from spkprofile.models.gmm import GmmOptions, train_gmm
from spkprofile.models.joint_net import rescale, train_joint_net
from spkprofile.models.network_options import JointNetOptions, PosteriorNetOptions
from spkprofile.models.posterior_net import Dropout, PosteriorNet, train_posterior_net
from spkprofile.models.training import Adam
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


def test_the_posterior_network_learns_the_ubm(world):
    batch, gmm, _, joint = world
    frames = np.vstack(list(batch.arrays()))
    ours = softmax(PosteriorNet.load(joint.start.posterior_net).logits(frames), axis=1)
    assert np.abs(ours - gmm.posteriors(frames)).mean() < 0.04


def test_folding_batch_normalisation_changes_no_posterior(world):
    batch, _, _, joint = world
    plain, folded = (PosteriorNet.load(joint.start.posterior_net, trainable=t) for t in (1, 0))
    assert len(list(folded.parameters())) < len(list(plain.parameters()))
    for frames in batch.arrays():
        np.testing.assert_allclose(folded.logits(frames), plain.logits(frames), atol=1e-4)


def test_before_its_first_update_the_network_is_the_svr_on_its_own_statistics(world):
    batch, _, svr, joint = world
    network = joint.starting_network(batch)

    def by_svr(chunks):
        stats = [
            (softmax(network.posterior_net.logits(x), axis=1).T @ x).ravel() / len(x)
            for x in chunks
        ]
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


def test_a_checkpoint_from_a_gpu_resumes_on_a_cpu(world, tmp_path, monkeypatch):
    batch, gmm, _, _ = world
    options, path = PosteriorNetOptions((8,), epochs=2), tmp_path / "epoch.pt"
    with monkeypatch.context() as patch:
        # This tag is all that tells a GPU's tensors from a CPU's in the file.
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        patch.setattr(posterior_net, "warm_cosine", lambda done: 1 if done < 0.5 else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            train_posterior_net(batch.inputs, gmm, options, 0, checkpoint=path)
    assert b"cuda:0" in path.read_bytes()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    first = torch.load(path, map_location="cpu")["curve"][0]
    _, curve = train_posterior_net(batch.inputs, gmm, options, 0, checkpoint=path)
    assert curve[0].tolist() == first and curve[1, 1] < curve[0, 1]


def test_adam_takes_the_steps_of_torchs_class():
    ours = torch.nn.Linear(3, 2)
    theirs, frames = copy.deepcopy(ours), torch.randn(5, 3)
    optimiser, reference = Adam(ours, 0.2), torch.optim.Adam(theirs.parameters(), 0.1)
    for _ in range(4):
        reference.zero_grad()
        (ours(frames).square().sum() + theirs(frames).square().sum()).backward()
        optimiser.step(0.5)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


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
        other_sex = replace(batch, labels=labels, sex_group="f")[20:]
        start = replace(joint.start, sex_groups=lambda: [own, other_sex])
        return Joint(settings, start=start).fit(own, joint.heads).predict(batch).utt

    np.testing.assert_allclose(trained(0, options), trained(500, options), rtol=1e-3)
    assert np.abs(trained(0, options) - trained(0, replace(options, shared_epochs=0))).max() > 0.1


def test_a_fold_that_is_left_out_is_left_out_of_the_other_sex_too(world):
    batch, _, _, joint = world
    options = replace(OPTIONS, epochs=1, shared_epochs=1, stop_share=0)
    in_first = np.arange(len(batch)) % 2 == 0
    folds = dict(zip(batch.speakers.tolist(), np.where(in_first, "0", "1"), strict=True))

    def trained(on, shift):
        labels = {target: values + shift * in_first for target, values in batch.labels.items()}
        groups = [batch[:20], replace(batch, labels=labels, sex_group="f")[20:]]
        start = replace(joint.start, sex_groups=lambda: groups, spk2fold=folds)
        return Joint(options, start=start).fit(on, joint.heads).predict(batch).utt

    second_fold = batch[:20][~in_first[:20]]
    np.testing.assert_array_equal(trained(second_fold, 0), trained(second_fold, 50))
    assert np.abs(trained(batch[:20], 0) - trained(batch[:20], 50)).max() > 0.1


def test_a_random_start_begins_near_the_mean_and_knows_nothing(world):
    batch, _, _, joint = world
    random = Joint(replace(OPTIONS, random_start=True), start=joint.start)
    random.heads = joint.heads
    network = random.starting_network(batch)
    estimates = np.array([network.estimate(x, OPTIONS)[0][1] for x in batch.arrays()])
    errors, spread = estimates - batch.labels["b"], batch.labels["b"].std()
    assert 0.5 * spread < np.sqrt(np.mean(errors**2)) < 2 * spread


def epoch_of(frames, options, seed):
    batches = posterior_net._batches(frames, options, np.random.default_rng(seed))
    return [batch for _, batch in batches]


def test_an_epoch_is_a_fresh_sample_that_does_not_grow_with_the_corpus():
    frames = {f"u{n}": np.full((100, 2), n, "f4") for n in range(400)}
    options = PosteriorNetOptions(epoch_frames=1000, batch_frames=50)
    first, second = (np.vstack(epoch_of(frames, options, seed))[:, 0] for seed in range(2))
    assert len(first) == len(second) == 1000
    assert set(first) != set(second)


def test_long_utterances_are_not_all_in_memory_at_once(monkeypatch):
    frames = {f"u{n}": np.full((5000, 2), n, "f4") for n in range(40)}
    monkeypatch.setattr(posterior_net, "SHUFFLED_FRAMES", 20_000)
    batches = epoch_of(frames, PosteriorNetOptions(epoch_frames=10**6, batch_frames=500), 0)
    assert max(len(np.unique(batch)) for batch in batches) == 4
    assert np.bincount(np.vstack(batches)[:, 0].astype(int)).tolist() == [5000] * 40
