"""Each encoder as it is run, beside transformers' standard call on the same layers."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.bench import Bench, over
from benchmarks.race import Result
from spkprofile.arrays import Array
from spkprofile.audio.base import FULL_SCALE
from spkprofile.features.chunks import RATE
from spkprofile.features.encoder import Encoder, EncoderOptions
from spkprofile.features.encoder_cache import cached_graph, revision_of

NAMES = ("openai/whisper-base", "openai/whisper-small", "facebook/wav2vec2-base-960h")
CHUNK, WINDOW = 3, 30  # seconds: what the models run, and what Whisper is always padded to


def _standard(name: str, layers: int) -> Callable[[Array], Array]:
    """From samples to the time mean of the first layer's output."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModel.from_pretrained(name, revision=revision_of(name)).eval()
    model.encoder.layers = model.encoder.layers[:layers]
    network = model.encoder if model.config.model_type == "whisper" else model
    features = transformers.AutoFeatureExtractor.from_pretrained(name)

    @torch.inference_mode()
    def call(samples: Array) -> Array:
        inputs = features(samples / FULL_SCALE, sampling_rate=RATE, return_tensors="pt")
        return network(**inputs, output_hidden_states=True).hidden_states[1][0].mean(dim=0).numpy()

    return call


def results(bench: Bench) -> Iterator[Result]:
    options, whole = EncoderOptions(), bench.speech(WINDOW)
    for name in NAMES:
        encoder = Encoder(cached_graph(name, "", options.layers, options.quantise))
        means = encoder.layer_means(whole)
        standard = _standard(name, len(means))
        # Padding and cutting change the hidden states, so they are compared with neither.
        reference = standard(whole)
        r = np.corrcoef(means[0, -len(reference) :], reference)[0, 1]
        check = f"on {WINDOW} s, the first layer's means correlate at {r:.4f}"
        for seconds in (CHUNK, WINDOW):
            samples = whole[: seconds * RATE]
            chunks = np.split(samples, seconds // CHUNK)
            ours, theirs = bench.race(over(chunks, encoder.layer_means), over([samples], standard))
            work = f"{name}, {len(means)} layers, {seconds} s"
            yield Result(work, "transformers", ours.seconds, theirs.seconds, check, r > 0.98)
