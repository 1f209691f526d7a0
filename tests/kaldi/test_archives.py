import io
import pickle
import struct

import numpy as np
import pytest
from references import kaldi
from signals import write_arrays

from spkprofile.errors import UserError
from spkprofile.kaldi.archives import load, read_archive, write_entry
from spkprofile.kaldi.diag_gmm import read_diag_gmm, write_diag_gmm
from spkprofile.kaldi.posterior import Posterior, read_posteriors
from spkprofile.kaldi.specifiers import read_arrays, table_writer

RANDOM = np.random.default_rng(0)
MATRICES = {
    "a": RANDOM.normal(size=(30, 5)).astype("f4"),
    "b": np.array([[1, 0.5, -2e-9]], "f4"),  # kaldiio takes text that starts with 1 for integers
    "é": RANDOM.normal(size=(9, 1)).astype("f4"),
}
VECTORS = {"a": np.array([1, 0.25], "f4"), "b": np.array([3], "f4")}


def assert_same(table, expected, tolerance=1e-6):
    table = dict(table)
    assert list(table) == list(expected)
    for key, array in expected.items():
        assert table[key].shape == array.shape
        np.testing.assert_allclose(table[key], array, atol=tolerance, rtol=1e-5)


@pytest.mark.parametrize("ours", ["ark", "ark,t"])
@pytest.mark.parametrize("theirs", ["ark", "ark,t"])
@pytest.mark.parametrize(
    ("program", "arrays"), [("copy-feats", MATRICES), ("copy-vector", VECTORS)]
)
def test_tables_survive_a_trip_through_kaldi(tmp_path, ours, theirs, program, arrays):
    with table_writer(f"{ours},scp:{tmp_path}/a.ark,{tmp_path}/a.scp") as write:
        for key, array in arrays.items():
            write(key, array)
    kaldi(program, f"scp:{tmp_path}/a.scp", f"{theirs},scp:{tmp_path}/b.ark,{tmp_path}/b.scp")
    assert_same(read_arrays(f"ark:{tmp_path}/b.ark"), arrays)
    assert_same(read_arrays(f"scp:{tmp_path}/b.scp"), arrays)
    assert_same(read_arrays(f"ark,s,cs:cat {tmp_path}/b.ark |"), arrays)


@pytest.mark.parametrize("method", [2, 3, 5])
def test_compressed_matrices_and_ranges_read_as_kaldi_reads_them(tmp_path, method):
    scp = write_arrays(tmp_path / "a.scp", MATRICES)
    packed = tmp_path / "packed.scp"
    options = ["--compress=true", f"--compression-method={method}"]
    kaldi("copy-feats", *options, f"scp:{scp}", f"ark,scp:{tmp_path}/packed.ark,{packed}")
    entry = packed.read_text().split()[1]
    with packed.open("a") as stream:
        stream.write(f"rows {entry}[3:7]\nboth {entry}[28:30,1:2]\ncolumns {entry}[:,0:0]\n")
    kaldi("copy-feats", f"scp:{packed}", f"ark:{tmp_path}/plain.ark")
    assert_same(read_arrays(f"scp:{packed}"), dict(read_arrays(f"ark:{tmp_path}/plain.ark")))


def test_a_pickle_is_refused_and_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "a.ark").write_bytes(b"key PKL" + pickle.dumps(Touch()))
    with pytest.raises(UserError, match="not a Kaldi matrix"):
        load(f"{tmp_path}/a.ark:4")
    assert not (tmp_path / "ran").exists()


def test_a_failed_command_is_an_error_even_after_good_output(tmp_path):
    write_arrays(tmp_path / "a.scp", MATRICES)
    with pytest.raises(UserError, match="status 3"):
        list(read_arrays(f"ark:cat {tmp_path}/a.ark; exit 3 |"))
    with pytest.raises(UserError, match="status 4"), table_writer("ark:| cat; exit 4"):
        pass


def test_a_false_size_is_refused():
    header = b"key \0BFM " + struct.pack("<bibi", 4, 2**30, 4, 2**30)
    with pytest.raises(UserError, match="limit"):
        list(read_archive(io.BytesIO(header), "x"))


def test_an_interrupted_table_leaves_the_old_one(tmp_path):
    (tmp_path / "a.ark").write_text("old")
    with pytest.raises(KeyboardInterrupt), table_writer(f"ark:{tmp_path}/a.ark") as write:
        write("a", MATRICES["a"])
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


TOP = Posterior.top(np.exp(-RANDOM.exponential(1, (3, 7))), 2)


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize(
    ("value", "read"),
    [(MATRICES["a"][:3], read_archive), (VECTORS["a"], read_archive), (TOP, read_posteriors)],
)
def test_truncation_at_any_byte_is_an_error(value, read, text):
    stream = io.BytesIO()
    write_entry(stream, "key", value, text)
    whole = stream.getvalue().rstrip() if text else stream.getvalue()
    for size in range(1, len(whole)):
        with pytest.raises(UserError):
            list(read(io.BytesIO(whole[:size]), "x"))


@pytest.mark.parametrize("size", [1, 5, 256, 300])
def test_top_posteriors_are_the_largest(size):
    full = np.random.default_rng(size).dirichlet(np.full(size, 0.3), 50)
    top = Posterior.top(full, 20)
    largest = -np.sort(-full)[:, :20]
    np.testing.assert_allclose(np.take_along_axis(full, top.indices, 1), largest, rtol=1e-4)
    np.testing.assert_allclose(top.weights, largest / largest.sum(1, keepdims=True), rtol=1e-3)


@pytest.mark.parametrize("ours", ["ark", "ark,t"])
@pytest.mark.parametrize("theirs", ["ark", "ark,t"])
def test_posteriors_survive_a_trip_through_kaldi(tmp_path, ours, theirs):
    with table_writer(f"{ours}:{tmp_path}/a") as write:
        write("key", TOP)
    kaldi("copy-post", f"ark:{tmp_path}/a", f"{theirs}:{tmp_path}/b")
    with open(tmp_path / "b", "rb") as stream:
        ((_, back),) = read_posteriors(stream, "b")
    np.testing.assert_allclose(back.dense(7), TOP.dense(7), atol=1e-6)


@pytest.mark.parametrize("binary", ["true", "false"])
def test_a_mixture_survives_a_trip_through_kaldi(tmp_path, binary):
    parts = np.array([0.25, 0.75]), RANDOM.normal(size=(2, 3)), RANDOM.uniform(0.5, 2, (2, 3))
    write_diag_gmm(tmp_path / "a.dubm", *parts)
    kaldi("gmm-global-copy", f"--binary={binary}", tmp_path / "a.dubm", tmp_path / "b.dubm")
    for back, part in zip(read_diag_gmm(tmp_path / "b.dubm"), parts, strict=True):
        np.testing.assert_allclose(back, part, rtol=1e-5)
    (tmp_path / "c.dubm").write_bytes((tmp_path / "b.dubm").read_bytes()[:-30])
    with pytest.raises(UserError, match="not a diagonal mixture"):
        read_diag_gmm(tmp_path / "c.dubm")


def test_an_offset_beyond_any_file_is_an_error(tmp_path):
    (tmp_path / "a.ark").write_bytes(b"key ")
    with pytest.raises(UserError, match=r"a\.ark"):
        load(f"{tmp_path}/a.ark:{10**30}")
