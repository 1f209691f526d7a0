"""Where converted encoders are kept, so that each is downloaded and converted once."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from spkprofile.errors import UserError

GRAPH_VERSION = 1  # raise it when `encoder_export` changes what it writes
PATIENCE_SECONDS, DAY_SECONDS = 10, 86400


def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("SPKPROFILE_CACHE") or Path(caches, "spkprofile"))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise UserError(
            f"The encoder {name} is not in {cache_folder()}, and converting it needs {error.name}."
            " Install spkprofile in full, copy that folder from a machine that has run this model,"
            " or use --model base."
        ) from None
    except Exception as error:  # the hub, JSON and weight readers each have their own
        reason = (str(error) or repr(error)).splitlines()[0].partition(". ")[0].rstrip(".")
        raise UserError(
            f"Cannot load the encoder {name}: {reason}. It must be on the Hugging Face hub, or a"
            " folder with config.json and weights. With no network, give such a folder as"
            f" --encoder, copy {cache_folder()} from a machine that has it, or use --model base."
        ) from None


def revision_of(name: str, revision: str = "") -> str:
    """The commit that the hub's `revision` stands for. A folder has none."""
    if os.path.isdir(name):
        return ""
    with _explained(name):
        import huggingface_hub as hub
        from huggingface_hub import constants

        # A timeout that is meant as endless overflows the wait for a connection.
        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, DAY_SECONDS)
        if not isinstance(
            hub.try_to_load_from_cache(name, "config.json", None, revision or None), str
        ):
            # One request with no retries, so that someone who is offline hears at once.
            url = hub.hf_hub_url(name, "config.json", revision=revision or None)
            hub.get_hf_file_metadata(url, timeout=PATIENCE_SECONDS)
        return Path(hub.hf_hub_download(name, "config.json", revision=revision or None)).parent.name


def cached_graph(name: str, revision: str, layers: int, quantise: bool) -> Path:
    """Of a folder, or of a name on the hub. Made if it is not there, by one process at a time."""
    source: object = name, revision
    if os.path.isdir(name):
        files = sorted(path for path in Path(name).resolve().iterdir() if path.is_file())
        source = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    key = hashlib.sha256(repr((source, layers, quantise, GRAPH_VERSION)).encode()).hexdigest()
    path = cache_folder() / f"{Path(name).name}-{key[:16]}.onnx"
    if path.exists():
        return path
    revision = revision_of(name, revision)
    partial = path.with_suffix(".partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")), _explained(name):
        if not path.exists():
            print(f"Preparing the encoder {name} in {path.parent}, once.", file=sys.stderr)
            from spkprofile.features.encoder_export import export_encoder

            export_encoder(name, revision, layers, quantise, partial)
            partial.replace(path)
    return path
