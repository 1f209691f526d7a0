"""A whole data directory in memory, to build, subset and combine without losing a table."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import read_rows, read_table, write_table
from spkprofile.targets import RANGE_SUFFIX, Label, midpoint
from spkprofile.text import read_text

PHONES = "phones.ctm"
# Not tables: these say how the directory's features were made.
SIDE_FILES = ("frame_shift", "mfcc.conf", "vad.conf", "conf/mfcc.conf", "conf/vad.conf")


def key_kind(table: str) -> str | None:
    """What a table of this name is keyed by: `utt`, `spk` or `reco`. None if it is no table."""
    if table == "cmvn.scp" or re.fullmatch(r"spk2[\w-]+", table):
        return "spk"
    if table == "wav.scp" or re.fullmatch(r"reco2[\w-]+", table):
        return "reco"
    if table in ("text", "segments", PHONES) or re.fullmatch(r"utt2[\w-]+|[\w-]+\.scp", table):
        return "utt"
    return None


def table_paths(directory: Path, ignore: Collection[str] = ()) -> list[Path]:
    paths = (path for path in directory.iterdir() if path.name not in ignore)
    return sorted(path for path in paths if key_kind(path.name) and path.is_file())


class Tables(dict[str, dict[str, str]]):
    """Table name -> key -> value. An empty table is the same as an absent one.

    `spk2utt` is derived on writing. In `phones.ctm`, a value is the utterance's lines.
    """

    def __init__(self) -> None:
        super().__init__()
        self.side_files: dict[str, str] = {}

    def __missing__(self, name: str) -> dict[str, str]:
        return self.setdefault(name, {})

    @classmethod
    def read(cls, directory: Path, ignore: Collection[str] = ()) -> Tables:
        data, tables = DataDir(directory), cls()
        tables["utt2spk"] = data.utt2spk
        for path in table_paths(directory, ignore):
            if path.name == PHONES:
                lines = defaultdict(list)
                for _, utt, rest in read_rows(path):
                    lines[utt].append(rest)
                tables[PHONES] = {utt: "\n".join(rest) for utt, rest in lines.items()}
            elif path.name not in ("utt2spk", "spk2utt"):
                tables[path.name] = read_table(path)
        tables.side_files = {name: read_text(data / name) for name in SIDE_FILES if data.has(name)}
        return tables

    def write_new(self, directory: Path) -> None:
        """As `write`, but never over other tables, which might then belong to other utterances."""
        if directory.exists() and any(directory.iterdir()):
            raise UserError(f"{directory} is not empty. Delete it, or give a new directory.")
        self.write(directory)

    def write(self, directory: Path) -> None:
        spk2utt = {speaker: " ".join(utts) for speaker, utts in self.spk2utt().items()}
        write_table(directory / "spk2utt", spk2utt)
        for name, table in self.items():
            if table and name != PHONES:
                write_table(directory / name, table)
        if phones := self.get(PHONES):
            lines = (
                f"{utt} {rest}\n" for utt in sorted(phones) for rest in phones[utt].split("\n")
            )
            (directory / PHONES).write_text("".join(lines), encoding="utf-8")
        for name, text in self.side_files.items():
            (directory / name).parent.mkdir(exist_ok=True)
            (directory / name).write_text(text, encoding="utf-8")

    def move_files(self, old: Path, new: Path) -> None:
        """Point the scp tables at `new` wherever they name a file under `old`."""
        for name in (name for name in self if name.endswith(".scp")):
            self[name] = {key: x.replace(f"{old}/", f"{new}/") for key, x in self[name].items()}

    def spk2utt(self) -> dict[str, list[str]]:
        utts = defaultdict(list)
        for utt, speaker in sorted(self["utt2spk"].items()):
            utts[speaker].append(utt)
        return dict(sorted(utts.items()))

    def set_label(self, table: str, key: str, label: Label) -> None:
        """A range goes in as its midpoint, and its ends in a table beside. An open one does not."""
        if isinstance(label, tuple):
            if not math.isfinite(midpoint(label)):
                return
            self[table + RANGE_SUFFIX][key] = "{:.7g} {:.7g}".format(*label)
        self[table][key] = f"{midpoint(label):.7g}"

    def labelled(self, target: str) -> set[str]:
        """The speakers who have a value of the target."""
        utt2spk = self["utt2spk"]
        if by_utt := self.get(f"utt2{target}"):
            return {utt2spk[utt] for utt in by_utt if utt in utt2spk}
        return set(utt2spk.values()) & self.get(f"spk2{target}", {}).keys()

    def subset(self, utts: Iterable[str]) -> Tables:
        kept = set(utts) & self["utt2spk"].keys()
        segments = self["segments"]
        keys = {
            "utt": kept,
            "spk": {self["utt2spk"][utt] for utt in kept},
            "reco": {segments[u].split()[0] for u in kept if u in segments} if segments else kept,
        }
        part = Tables()
        part.side_files = dict(self.side_files)
        for name, table in self.items():
            wanted = keys[key_kind(name) or "utt"]
            part[name] = {key: table[key] for key in sorted(wanted) if key in table}
        return part

    def of_speakers(self, speakers: Iterable[str]) -> Tables:
        wanted = set(speakers)
        return self.subset(utt for utt, speaker in self["utt2spk"].items() if speaker in wanted)

    def split(self, count: int) -> list[Tables]:
        """Runs of whole speakers, with about as many utterances in each."""
        spk2utt = self.spk2utt()
        if not 1 <= count <= len(spk2utt):
            raise UserError(f"{len(spk2utt)} speakers cannot be split into {count} parts.")
        parts: list[list[str]] = [[]]
        done, total = 0, len(self["utt2spk"])
        for index, utts in enumerate(spk2utt.values()):
            full = done + len(utts) / 2 > total * len(parts) / count
            one_each_left = len(spk2utt) - index == count - len(parts)
            if parts[-1] and (full or one_each_left):
                parts.append([])
            parts[-1] += utts
            done += len(utts)
        return [self.subset(utts) for utts in parts]


def combine(parts: Mapping[str, Tables]) -> Tables:
    """The union of directories, keyed by their names. A key may repeat only with its value."""
    whole = Tables()
    for source, part in parts.items():
        for name, table in _in_common_form(part, list(parts.values())).items():
            for key, value in table.items():
                if whole[name].setdefault(key, value) != value:
                    raise UserError(
                        f"{source}: {name} gives {key} as {value!r}, and an earlier directory as"
                        f" {whole[name][key]!r}. If they are not the same, rename one."
                    )
        for name, text in part.side_files.items():
            if whole.side_files.setdefault(name, text) != text:
                raise UserError(f"{source}: {name} differs from an earlier directory's.")
    return whole


def _in_common_form(part: Tables, parts: Sequence[Tables]) -> dict[str, dict[str, str]]:
    """`part`, with what it leaves implicit spelled out wherever another directory does so."""
    utt2spk = part["utt2spk"]
    tables = {name: table for name, table in part.items() if table}
    for name in {name for other in parts for name, table in other.items() if table} - set(tables):
        by_speaker = tables.get(name.replace("utt2", "spk2", 1))
        if name == "segments":
            tables[name] = {utt: f"{utt} 0 -1" for utt in tables.get("wav.scp", {})}
        elif name == "utt2uniq":
            tables[name] = {utt: utt for utt in utt2spk}
        elif by_speaker:  # utt2age hides spk2age, so it has to cover everyone
            tables[name] = {u: by_speaker[s] for u, s in utt2spk.items() if s in by_speaker}
    return tables
