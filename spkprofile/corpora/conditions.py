"""Copies of a test set under harder conditions. Each is a data directory like any other."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.edit import SIDE_FILES, Tables, table_paths
from spkprofile.kaldi.tables import write_table
from spkprofile.runner.fingerprints import Step

CONDITION = "condition"
SHORT, NOISE, TELEPHONE = "short", "noise", "telephone"
# Every system decodes every copy, so a large test set is sampled.
MOST_UTTS = 3000


@dataclass(frozen=True)
class Condition:
    """What was done to a copy, as its table `condition` records."""

    source: str  # the name of the set that was copied
    kind: str
    amount: float = 0  # seconds of speech, or the signal-to-noise ratio in dB

    @classmethod
    def of(cls, data: DataDir) -> "Condition | None":
        """None unless `data` is a copy."""
        table = data.table(CONDITION)
        try:
            return cls(table["source"], table["kind"], float(table["amount"])) if table else None
        except (KeyError, ValueError):
            raise UserError(f"{data / CONDITION} needs a source, a kind and an amount.") from None

    @property
    def name(self) -> str:
        suffixes = {SHORT: f"{self.amount:g}s", NOISE: f"snr{self.amount:g}"}
        return f"{self.source}_{suffixes.get(self.kind, self.kind)}"


class Copier:
    """The step that makes one family of copies beside `data`, and the list `<data>.<family>`."""

    def __init__(
        self, family: str, data: DataDir, scps: Iterable[str], settings: Mapping[str, Any]
    ) -> None:
        """Of the scp tables, only `scps` are read: the others describe the original audio."""
        self.data, self.list_name = data, f"{data.name}.{family}"
        self._ignored = {path.name for path in data.path.glob("*.scp")} - set(scps)
        files = [*table_paths(data.path, self._ignored), *(data / name for name in SIDE_FILES)]
        home = data.path.parent if data.path.name == data.name else data.path.resolve().parent
        self.step = Step(self.list_name, home, files, settings)

    def sample(self, most_utts: int) -> Tables:
        """The tables of at most `most_utts` utterances, taken from each speaker in turn."""
        tables = Tables.read(self.data.path, self._ignored)
        turns = chain.from_iterable(zip_longest(*tables.spk2utt().values()))
        if (count := len(tables["utt2spk"])) > most_utts:
            self.step.note(f"{self.list_name}: the copies hold {most_utts} of {count} utterances.")
        return tables.subset(islice(filter(None, turns), most_utts))

    def write(self, out: Path, copies: Mapping[Condition, Tables]) -> None:
        for condition, tables in copies.items():
            final = self.step.home / condition.name
            if (final / "utt2spk").exists() and not (final / CONDITION).exists():
                raise UserError(f"{final} is not a copy of {self.data.path}. Rename it.")
            tables.write(out / condition.name)
            write_table(out / condition.name / CONDITION, asdict(condition))
        names = "".join(f"{condition.name}\n" for condition in copies)
        (out / self.list_name).write_text(names, encoding="utf-8")
