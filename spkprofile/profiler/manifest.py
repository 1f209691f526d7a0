"""model.json: what an exported model's folder holds, and when it gives no estimate."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from spkprofile.errors import UserError
from spkprofile.features.speech import CONDITIONS
from spkprofile.models.correction import Correction
from spkprofile.models.weights import Stored, load_weights
from spkprofile.profiler import version_1
from spkprofile.systems.base import System

FORMAT_VERSION = 2
DEFAULT_MODEL = "medium"
ADAPTED_ERRORS = "adapted_errors"  # a folder like ERRORS, of the speakers that `adapt` was given
MANIFEST, CARD, FRONT_END = "model.json", "README.md", "front_end"
SHIPPED = Path(__file__).parent.parent / "pretrained"

Files = Mapping[str, Stored]  # by path within the folder, without the suffix


@dataclass(frozen=True)
class Rule:
    """No estimate of `target` in these recording conditions, or if `other`'s is under `below`."""

    target: str
    reason: str
    conditions: Sequence[str] = ()
    other: str = ""
    below: float = 0

    @classmethod
    def read_all(cls, stored: Any, targets: Collection[str]) -> list[Rule]:
        """From JSON. Raises TypeError or ValueError."""
        rules = [cls(**rule) for rule in stored]
        for rule in rules:
            if {rule.target, rule.other or rule.target} - {*targets}:
                raise ValueError(f"a rule's targets must be among {', '.join(targets)}")
            if not isinstance(rule.conditions, list | tuple) or {*rule.conditions} - {*CONDITIONS}:
                raise ValueError(f"a rule's conditions are a list from {', '.join(CONDITIONS)}")
            if not isinstance(rule.below, int | float) or not isinstance(rule.reason, str):
                raise ValueError("a rule's `below` is a number, and its `reason` is text")
        return rules


@dataclass(frozen=True)
class Manifest:
    parts: Sequence[str]  # folders, each a `combined` system with its members
    units: Mapping[str, str]  # by target
    rules: Sequence[Rule]
    synthetic: bool
    files: Mapping[str, str]  # each with its checksum
    unskilled: Sequence[str] = ()  # the targets at which it does not beat `mean`
    corrections: Mapping[str, Correction] = field(default_factory=dict)  # by target, from `adapt`
    format_version: int = FORMAT_VERSION

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        path = folder / MANIFEST
        try:
            stored = json.loads(path.read_bytes())
            if stored["format_version"] not in range(1, FORMAT_VERSION + 1):
                raise UserError(
                    f"{path} is of format version {stored['format_version']}, and this release"
                    f" reads up to version {FORMAT_VERSION}. Upgrade spkprofile."
                )
            rules = Rule.read_all(stored["rules"], stored["units"])
            corrections = dict(stored.get("corrections", {}))
            corrections = {target: Correction(**each) for target, each in corrections.items()}
            manifest = cls(**stored | {"rules": rules, "corrections": corrections})
            files = dict(manifest.files)
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(f"{path}: damaged, or not one of our models ({error}).") from None
        for name, wanted in files.items():
            if not (folder / name).is_file() or checksum(folder / name) != wanted:
                raise UserError(f"{folder / name} is missing or altered. Copy the model again.")
        return manifest

    def load(self, folder: Path) -> Files:
        """The files that it lists, as today's format has them. Any other is not the model's."""
        stored = (name for name in self.files if name.endswith(".safetensors"))
        files = {name.removesuffix(".safetensors"): load_weights(folder / name) for name in stored}
        if self.format_version == 1:
            version_1.migrate(folder, self.files, files)
        return files


def models_in[Kind: System](
    files: Files, kind: type[Kind], system: str, device: str = "cpu"
) -> dict[str, Kind]:
    """One system's models, by sex group."""
    places = ((name.rpartition("/"), stored) for name, stored in files.items())
    models = {sex: kind.restore(s) for (home, _, sex), s in places if home == f"{system}/model"}
    for model in models.values():
        model.device = device
    return models


def checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def find_model(name: str | Path) -> Path:
    """A shipped model's name, or else a folder. `./base` is the folder."""
    shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))
    folder = SHIPPED / name if name in shipped else Path(name).expanduser()
    if not (folder / MANIFEST).is_file():
        raise UserError(
            f"{name} is not a model. Give {', '.join(shipped)}, or a folder that holds {MANIFEST},"
            " such as a recipe's exp/model."
        )
    return folder
