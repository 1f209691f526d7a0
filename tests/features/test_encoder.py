"""Tiny encoders with random weights, against the hidden states that transformers itself gives."""

import os
import shutil
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import soundfile
from clips import CLIPS
from references import ROOT, call, need_module, spkprofile
from safetensors.numpy import load_file, save_file
from signals import talk, write_arrays

from spkprofile import Profiler
from spkprofile.errors import UserError
from spkprofile.extractors.embedding import Embedding, EmbeddingOptions
from spkprofile.features.chunks import ChunkOptions
from spkprofile.features.encoder import Encoder
from spkprofile.features.encoder_cache import cached_graph
from spkprofile.features.speech import Speech
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import read_numbers
from spkprofile.profiler.directory import Directory
from spkprofile.profiler.model import Model
from spkprofile.runner.processes import ForkedPool

SAMPLES = (32768 * talk(seconds=3)[:32000]).astype(np.float32)
WIDTH = 16


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SPKPROFILE_CACHE", str(tmp_path_factory.mktemp("cache")))


def wav2vec2(folder, seed=0):
    transformers = need_module("transformers")
    transformers.set_seed(seed)
    sizes = {"hidden_size": WIDTH, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.Wav2Vec2Config(num_hidden_layers=3, conv_dim=[8] * 7, **sizes)
    model = transformers.Wav2Vec2Model(config).eval()
    model.save_pretrained(folder)
    return model


def assert_layer_means(folder, states):
    ours = Encoder(cached_graph(str(folder), "", 2, quantise=False)).layer_means(SAMPLES)[
        :, -WIDTH:
    ]
    theirs = [state[0].mean(dim=0).detach().numpy() for state in states[1:3]]
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_wav2vec2s_lower_layers(tmp_path):
    wave = need_module("torch").tensor(SAMPLES / SAMPLES.std())[None]
    assert_layer_means(tmp_path, wav2vec2(tmp_path)(wave, output_hidden_states=True).hidden_states)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_gpu_that_does_not_start_is_an_error_unless_the_device_is_auto(
    tmp_path, monkeypatch, capsys
):
    wav2vec2(tmp_path)
    graph = cached_graph(str(tmp_path), "", 1, quantise=False)
    # As onnxruntime-gpu does on a machine without CUDA.
    monkeypatch.setattr("spkprofile.features.encoder.has_cuda", lambda: True)
    monkeypatch.setattr("onnxruntime.preload_dlls", lambda: print("Failed to load libcublas"))
    with pytest.raises(UserError, match="could not start a GPU"):
        Encoder(graph, "cuda")
    on_auto, on_cpu = (Encoder(graph, each).layer_means(SAMPLES) for each in ("auto", "cpu"))
    np.testing.assert_array_equal(on_auto, on_cpu)
    assert not capsys.readouterr().out


def whisper(folder, **more):
    transformers = need_module("transformers")
    transformers.set_seed(0)
    heads = {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
    sizes = {"d_model": WIDTH, "encoder_layers": 3, "decoder_layers": 1, "encoder_ffn_dim": 32}
    config = transformers.WhisperConfig(**sizes, **heads, init_std=0.2, **more)
    model = transformers.WhisperModel(config).eval()
    model.save_pretrained(folder)
    return model


def test_whisper_unpadded_is_a_whisper_built_for_that_length(tmp_path):
    model = whisper(tmp_path, max_source_positions=100)
    log_mel = need_module("transformers").WhisperFeatureExtractor(chunk_length=2)
    mels = log_mel(SAMPLES / 32768, sampling_rate=16000, return_tensors="pt").input_features
    assert_layer_means(tmp_path, model.encoder(mels, output_hidden_states=True).hidden_states)


@pytest.mark.parametrize("clip", CLIPS)
def test_an_embedding_is_the_mean_over_chunks_and_8_bits_move_it_little(tmp_path, clip):
    model, speech = wav2vec2(tmp_path), Speech.find(*CLIPS[clip], ChunkOptions())
    embedding = Embedding(EmbeddingOptions(layers=2, pooled_layers=1, encoder=str(tmp_path)))
    embedding.pin("cpu")
    waves = (need_module("torch").tensor(c.samples / c.samples.std())[None] for c in speech.chunks)
    states = (model(wave, output_hidden_states=True).hidden_states[2][0] for wave in waves)
    means = [state.mean(dim=0).detach().numpy() for state in states]
    theirs = np.average(means, axis=0, weights=[chunk.seconds for chunk in speech.chunks])
    assert 1e-5 < np.abs(embedding.extract(speech)[-WIDTH:] - theirs).max() < 0.02


def test_a_folder_that_is_no_encoder_or_lacks_weights_is_refused(tmp_path):
    need_module("transformers")
    with pytest.raises(UserError, match="Cannot load the encoder"):
        cached_graph(str(tmp_path), "", 0, True)
    whisper(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    renamed = {name.replace("fc1", "up"): value for name, value in weights.items()}
    save_file(renamed, tmp_path / "model.safetensors", {"format": "pt"})
    with pytest.raises(UserError, match=r"lacks 4 weights, such as encoder\.layers\.0\.fc1"):
        cached_graph(str(tmp_path), "", 0, True)


def test_processes_that_start_together_convert_once_whatever_a_killed_one_left(tmp_path, capfd):
    wav2vec2(tmp_path)
    path = cached_graph(str(tmp_path), "", 1, False)
    whole = path.read_bytes()
    path.rename(path.with_suffix(".partial")).write_bytes(whole[:100])
    capfd.readouterr()
    with ForkedPool(3, lambda _: cached_graph(str(tmp_path), "", 1, False).read_bytes()) as pool:
        assert [job.result() for job in list(map(pool.start, range(3)))] == [whole] * 3
    assert capfd.readouterr().err.count("Preparing the encoder") == 1


def test_with_no_network_and_no_cache_the_error_says_how_to_go_on(tmp_path):
    soundfile.write(tmp_path / "a.wav", talk(), 16000)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HOME": str(tmp_path),
        }
        environment = os.environ | hub | {"no_proxy": "127.0.0.1", "HF_HUB_CACHE": str(tmp_path)}
        said = spkprofile("predict", tmp_path / "a.wav", ok=False, env=environment).stderr
    assert "openai/whisper-base" in said and "--model base" in said and "Retry" not in said


def test_a_timeout_that_is_meant_as_endless_still_reaches_the_hub(tmp_path):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in {"X-Repo-Commit": "a" * 40, "ETag": "1", "Content-Length": 2}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
        hub |= {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_ETAG_TIMEOUT": "1500000000"}
        code = "from spkprofile.features.encoder_cache import *; print(revision_of('a/b'))"
        assert call(sys.executable, "-c", code, env=os.environ | hub).stdout.strip() == "a" * 40
        server.shutdown()


def exported(demo_run, work, *source):
    """Stages 10 and 11 for age, with the demo's other systems."""
    train, test, exp = demo_run / "data/train_augmented", demo_run / "data/test", work / "exp"
    exp.mkdir()
    for name in ("mean", "voice", "sex"):
        (exp / name).symlink_to(demo_run / "exp" / name)
    steps, system = ROOT / "steps", ["--nj=1", "--targets=age"]
    call(steps / "make_embeddings.py", "--nj=1", *source, exp / "encoder", train, test)
    call(
        steps / "run_ridge.py",
        *system,
        exp / "encoder",
        "embedding.scp",
        exp / "encoder",
        train,
        test,
    )
    sets = ["--augmented", train, exp / "combined", demo_run / "data/train", test]
    call(steps / "run_combined.py", *system, *sets)
    call(steps / "export_model.py", "--part", exp / "combined", train, exp / "model")
    return exp / "model", read_numbers(exp / "combined/test/utt2age")


def test_a_model_with_an_encoder_gives_the_recipes_estimates_and_refuses_another(
    demo_run, tmp_path
):
    wav2vec2(tmp_path / "ours")
    model, expected = exported(demo_run, tmp_path, "--encoder", tmp_path / "ours")
    moved = shutil.move(tmp_path / "ours", tmp_path / "moved")
    utt, source = next(iter(DataDir(demo_run / "data/test").sources().items()))
    profile = Profiler.load(model, encoder=moved).predict(source.entry, sex=utt[0])
    assert profile.age == pytest.approx(expected[utt], abs=0.01)
    wav2vec2(tmp_path / "other", seed=1)
    with pytest.raises(UserError, match="is not the"):
        Profiler.load(model, encoder=tmp_path / "other")


def test_a_users_own_vectors_go_through_the_same_regression(demo_run, tmp_path):
    random, test = np.random.default_rng(0), DataDir(demo_run / "data/test")
    ages = DataDir(demo_run / "data/train").labels("age") | test.labels("age")
    vectors = {utt: age + random.normal(0, 1, 4) for utt, age in ages.items()}
    scp = write_arrays(tmp_path / "xvector.scp", vectors)
    model, expected = exported(demo_run, tmp_path, "--embeddings", scp)
    estimates = read_numbers(tmp_path / "exp/encoder/test/utt2age")
    assert estimates == pytest.approx(test.labels("age"), abs=2.5)
    profiles, _ = Directory(Model(model), test, [str(scp)]).profiles(list(expected))
    assert {row.id: row.age for row in profiles} == pytest.approx(expected, abs=0.01)
    with pytest.raises(UserError, match="your own embeddings"):
        Profiler.load(model)
