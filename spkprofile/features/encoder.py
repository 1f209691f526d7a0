"""Embeddings from the hidden layers of a pretrained speech encoder: Whisper or wav2vec 2.0."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.recording import FULL_SCALE
from spkprofile.errors import UserError
from spkprofile.features.chunks import RATE, Chunk
from spkprofile.settings import require, require_positive

ENCODER = "encoder.json"  # beside each embedding.scp: what made it
# The share of each family's layers to run. Those above attend to the words, not the speaker.
USEFUL_DEPTH = {"whisper": 0.6} | dict.fromkeys(
    ("wav2vec2", "hubert", "wavlm", "data2vec-audio", "unispeech", "unispeech-sat"), 1 / 3
)
NEARLY_0 = 1e-30  # torch's square root takes a slow path for 0 itself


@dataclass(frozen=True)
class EncoderOptions:
    layers: int = 0  # how many to run; 0 for the family's USEFUL_DEPTH
    pooled_layers: int = 1  # how many of the last that were run make up the embedding

    def __post_init__(self) -> None:
        require(self.layers >= 0, "--layers cannot be negative")
        require_positive(self, "pooled_layers")


def _load(name: str, layers: int) -> Any:
    """The model, cut off above `layers`."""
    try:
        import transformers
    except ImportError:
        raise UserError(
            "An encoder needs transformers: pip install 'spkprofile[encoder]'."
        ) from None
    transformers.logging.set_verbosity_error()  # it would list every weight that we leave out
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.model_type not in USEFUL_DEPTH:
            raise ValueError(f"it is a {config.model_type}, not one of {', '.join(USEFUL_DEPTH)}")
        depth = config.num_hidden_layers
        if layers > depth:
            raise ValueError(f"it has {depth} layers, not --layers={layers}")
        config.num_hidden_layers = layers or max(1, round(USEFUL_DEPTH[config.model_type] * depth))
        config.decoder_layers = 0
        model = transformers.AutoModel.from_pretrained(
            name, config=config, dtype="float32", trust_remote_code=False, weights_only=True
        )
    except Exception as error:  # the hub, JSON and weight readers each have their own
        raise UserError(
            f"Cannot load the encoder {name}: {str(error).splitlines()[0].rstrip('.')}."
            " Give a name on the Hugging Face hub, or a folder with config.json and weights."
        ) from None
    return model.eval()


class Encoder:
    def __init__(self, name: str, options: EncoderOptions, device: str = "cpu") -> None:
        from torch.nn.utils import parametrize

        from spkprofile.models.training import resolve_device

        self.options, self.device = options, resolve_device(device)
        model = _load(name, options.layers)
        self._pooled: list[Any] = []
        self._is_whisper = model.config.model_type == "whisper"
        self._model = (model.encoder if self._is_whisper else model).to(self.device)
        if self._is_whisper:
            from transformers import WhisperFeatureExtractor

            self._log_mel = WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
        for module in list(filter(parametrize.is_parametrized, model.modules())):
            parametrize.remove_parametrizations(module, "weight")  # or each call recomputes it
        for layer in model.encoder.layers:
            narrowing = layer.fc2 if self._is_whisper else layer.feed_forward.output_dense
            narrowing.register_forward_pre_hook(self._pool_units)
            layer.register_forward_hook(self._pool_output)

    def __call__(self, chunks: Sequence[Chunk]) -> Array:
        """The mean of the chunks' embeddings, each weighted by its speech: (D,)."""
        total = sum(
            chunk.seconds * self.layer_means(chunk.samples)[-self.options.pooled_layers :].ravel()
            for chunk in chunks
        )
        return np.asarray(total / sum(chunk.seconds for chunk in chunks), np.float32)

    def probe(self) -> list[float]:
        """A few values for a fixed chirp, which tell this encoder's weights from another's."""
        chirp = 1000 * np.sin(np.linspace(0, 40, RATE // 4) ** 2)
        return self.layer_means(chirp.astype(np.float32))[-1, -8:].tolist()

    def layer_means(self, samples: Array) -> Array:
        """For each layer, time means of its feed-forward units and its output: (layers, width)."""
        import torch

        self._pooled.clear()
        with torch.inference_mode():
            if self._is_whisper:
                self._run_whisper(samples / FULL_SCALE)
            else:
                self._model(torch.tensor(samples / samples.std(), device=self.device)[None])
            return torch.cat(self._pooled).reshape(len(self._pooled) // 2, -1).cpu().numpy()

    def _run_whisper(self, wave: Array) -> None:
        """As the model's own forward pass, which insists on 30 s."""
        from torch.nn.functional import gelu

        model = self._model
        mels = self._log_mel(wave, sampling_rate=RATE, padding="longest", return_tensors="pt")
        hidden = gelu(model.conv2(gelu(model.conv1(mels.input_features.to(self.device))))).mT
        hidden = hidden.contiguous() + model.embed_positions.weight[: hidden.shape[1]]
        for layer in model.layers:
            hidden = _first(layer(hidden, None))

    def _pool_units(self, _: Any, inputs: tuple[Any]) -> None:
        # Each unit fires rarely and strongly. The roots keep a few frames from deciding its mean.
        self._pooled.append(inputs[0][0].clamp(min=NEARLY_0).sqrt_().mean(dim=0).sqrt())

    def _pool_output(self, _: Any, __: Any, output: Any) -> None:
        self._pooled.append(_first(output)[0].mean(dim=0))


def vector_of(table: Mapping[str, Array], utt: str, size: int | None = None) -> Array:
    """Someone's own embedding. Some programs store a vector as a matrix of one row."""
    if utt not in table:
        raise UserError("it is not among the embeddings.")
    vector = table[utt]
    vector = vector[0] if vector.shape[:-1] == (1,) else vector
    if vector.shape != (size or len(vector),):
        wanted = f"a vector of {size}" if size else "a vector"
        raise UserError(f"its embedding has the shape {vector.shape}, and should be {wanted}.")
    if not np.isfinite(vector).all():
        raise UserError("its embedding holds NaN or infinity.")
    return vector.astype(np.float32)


def _first(output: Any) -> Any:
    """Some families' layers return their hidden states in a tuple."""
    return output[0] if isinstance(output, tuple) else output
