import numpy as np
import pytest
from references import ROOT, call, kaldi
from signals import write_arrays
from sklearn.mixture import GaussianMixture

from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.diag_gmm import read_diag_gmm
from spkprofile.kaldi.posterior import Posterior, read_posteriors
from spkprofile.models.gmm import DiagGmm, GmmOptions, train_gmm


def clustered(count, seed=0):
    centres = np.random.default_rng(0).normal(0, 2, (40, 5))
    random = np.random.default_rng(seed)
    return (centres[random.integers(40, size=count)] + random.normal(size=(count, 5))).astype("f4")


def feature_dir(folder, utts):
    features = {f"u{number:03}": clustered(60, number) for number in range(utts)}
    write_arrays(folder / "feats.scp", features)
    write_arrays(folder / "vad.scp", {key: np.ones(60) for key in features})
    return features


def test_training_fits_as_well_as_scikit_learn():
    frames = clustered(20_000)
    theirs = GaussianMixture(16, covariance_type="diag", random_state=0).fit(frames)
    ours = train_gmm(frames, GmmOptions(16), seed=0)
    assert ours.log_likelihoods(frames).mean() > theirs.score(frames) - 0.1
    same = DiagGmm(theirs.weights_, theirs.means_, theirs.covariances_)
    np.testing.assert_allclose(
        same.log_likelihoods(frames), theirs.score_samples(frames), atol=1e-3
    )
    np.testing.assert_allclose(same.posteriors(frames), theirs.predict_proba(frames), atol=1e-4)


def test_the_step_fits_as_well_as_scikit_learn_from_small_samples(tmp_path):
    frames = np.vstack(list(feature_dir(tmp_path / "train", 400).values()))
    options = ["--num-gauss=16", "--delta-order=0", "--normalise=none"]
    call(ROOT / "steps/train_ubm.py", *options, "train", "ubm", cwd=tmp_path)
    ours = DiagGmm(*read_diag_gmm(tmp_path / "ubm/final.dubm"))
    theirs = GaussianMixture(16, covariance_type="diag", random_state=0).fit(frames)
    assert ours.log_likelihoods(frames).mean() > theirs.score(frames) - 0.1


def test_threads_do_not_change_the_result():
    one, two = (train_gmm(clustered(30_000), GmmOptions(8, 3), 0, threads) for threads in (1, 2))
    assert np.array_equal(one.means, two.means)


def test_few_or_constant_frames_give_a_smaller_finite_mixture():
    gmm = train_gmm(np.ones((70, 3)), GmmOptions(256), seed=0)
    assert len(gmm.weights) == 3
    assert np.isfinite(gmm.log_likelihoods(np.ones((2, 3)))).all()


@pytest.mark.parametrize("size", [7, 128, 200, 256, 1024])
@pytest.mark.parametrize(("frames", "count"), [(0, 20), (9, 1), (9, 20), (9, 300)])
def test_the_top_posteriors_are_those_of_a_plain_sort(size, frames, count):
    ranks = np.random.default_rng(size).random((frames, size)).argsort(axis=1)
    top = Posterior.top(np.exp(-0.05 * ranks), count)
    assert np.array_equal(top.indices, ranks.argsort(axis=1)[:, :count])
    np.testing.assert_allclose(
        top.weights[:, 0], 1 / np.exp(-0.05 * np.arange(size)[:count]).sum(), rtol=1e-3
    )


@pytest.fixture
def trained(tmp_path):
    features = feature_dir(tmp_path / "train", 300)
    options = ["--num-gauss=32", "--num-frames=9000", "--delta-order=0", "--normalise=none"]
    for nj in (1, 3):
        call(ROOT / "steps/train_ubm.py", *options, "--nj", nj, "train", f"ubm{nj}", cwd=tmp_path)
    return features


def test_jobs_do_not_change_the_mixture_and_kaldi_gives_the_same_posteriors(tmp_path, trained):
    model = tmp_path / "ubm1/final.dubm"
    assert model.read_bytes() == (tmp_path / "ubm3/final.dubm").read_bytes()

    call(ROOT / "steps/make_posteriors.py", model, tmp_path / "train")
    kaldi("copy-post", f"scp:{tmp_path}/ubm1/train/post.scp", f"ark:{tmp_path}/ours")
    kaldi(
        "gmm-global-get-post",
        "--n=20",
        model,
        f"scp:{tmp_path}/train/feats.scp",
        f"ark:{tmp_path}/theirs",
    )
    with open(tmp_path / "ours", "rb") as ours, open(tmp_path / "theirs", "rb") as theirs:
        for (_, mine), (_, other) in zip(
            read_posteriors(ours, ""), read_posteriors(theirs, ""), strict=True
        ):
            assert mine.indices.shape == (60, 20)
            np.testing.assert_allclose(mine.dense(32), other.dense(32), atol=1e-3)

    # The paper's definition, frame by frame, on all the components.
    frames = trained["u007"]
    posteriors = DiagGmm(*read_diag_gmm(model)).posteriors(frames)
    stacked = [
        np.concatenate([x * p for p in row]) for x, row in zip(frames, posteriors, strict=True)
    ]
    kaldi(
        "copy-vector",
        f"scp:{tmp_path}/ubm1/train/stats.scp",
        f"ark,scp:{tmp_path}/s.ark,{tmp_path}/s.scp",
    )
    np.testing.assert_allclose(
        ScpTable(tmp_path / "s.scp")["u007"], np.mean(stacked, axis=0), atol=1e-5
    )
