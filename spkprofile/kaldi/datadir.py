"""Reading a Kaldi data directory."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from spkprofile.errors import NotApplicable, UserError
from spkprofile.kaldi.labels import disagreements, label_faults
from spkprofile.kaldi.tables import read_numbers, read_ranges, read_rows, read_table
from spkprofile.sexes import parse_sex
from spkprofile.targets import RANGE_SUFFIX, Range, as_range, declared_targets

EVERYONE = "all"


@dataclass(frozen=True)
class Source:
    """Where an utterance's audio is."""

    entry: str  # from wav.scp: a path, or a command that ends in "|"
    start: float = 0.0
    end: float | None = None
    channel: int = 0


class DataDir:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not self.path.is_dir():
            raise UserError(f"{path}: no such data directory.")
        self.name = self.path.resolve().name

    def __truediv__(self, table: str) -> Path:
        return self.path / table

    def has(self, table: str) -> bool:
        return (self / table).exists()

    def table(self, name: str) -> dict[str, str]:
        """An optional table: empty if it is absent."""
        return read_table(self / name) if self.has(name) else {}

    @cached_property
    def utt2spk(self) -> dict[str, str]:
        return dict(sorted(read_table(self / "utt2spk").items()))

    @cached_property
    def spk2gender(self) -> dict[str, str]:
        """`m` or `f`, where it is known."""
        sexes = {speaker: parse_sex(text) for speaker, text in self.table("spk2gender").items()}
        return {speaker: sex for speaker, sex in sexes.items() if sex}

    @cached_property
    def spk2cohort(self) -> dict[str, str]:
        """Whose models each speaker gets: `m`, `f`, or `all` where sex is not known."""
        known = self.table("spk2cohort") or self.spk2gender
        return {speaker: known.get(speaker, EVERYONE) for speaker in self.utt2spk.values()}

    def labels(self, target: str) -> dict[str, float]:
        """The target's value for each utterance that has one."""
        self._check_labels(target)
        if self.has(f"utt2{target}"):
            by_utt = read_numbers(self / f"utt2{target}")
            return {utt: by_utt[utt] for utt in self.utt2spk if utt in by_utt}
        by_spk = read_numbers(self / f"spk2{target}") if self.has(f"spk2{target}") else {}
        return {utt: by_spk[spk] for utt, spk in self.utt2spk.items() if spk in by_spk}

    def _check_labels(self, name: str) -> None:
        """Against what stage 0 declared, since the tables may have been edited after it."""
        if target := declared_targets(self.path).get(name):
            paths = self / f"spk2{name}", self / f"utt2{name}"
            by_speaker, by_utt = (
                [row for row in read_rows(path) if row[2].lower() != "nan"] if path.exists() else []
                for path in paths
            )
            faults = chain(
                label_faults(paths[0], by_speaker, target),
                label_faults(paths[1], by_utt, target),
                disagreements(paths, by_speaker, by_utt, self.utt2spk),
            )
            if fault := next(faults, None):
                raise UserError(fault)

    def ranges(self, target: str) -> dict[str, Range]:
        """For each utterance whose label is the midpoint of a range, that range."""
        paths = self.range_files([target])
        by_utt, by_spk = (read_ranges(path) if path.exists() else {} for path in paths)
        return {
            utt: span
            for utt, value in self.labels(target).items()
            if (span := as_range(value, by_utt.get(utt) or by_spk.get(self.utt2spk[utt])))
        }

    def require_audio(self) -> None:
        if not self.has("wav.scp"):
            raise NotApplicable(f"{self.path} has no wav.scp, and this step needs audio.")

    def sources(self) -> dict[str, Source]:
        """Each utterance's audio, in sorted order."""
        self.require_audio()
        recordings = read_table(self / "wav.scp")
        if not self.has("segments"):
            return {utt: Source(entry) for utt, entry in sorted(recordings.items())}
        sources = {}
        for number, utt, value in read_rows(self / "segments"):
            try:
                sources[utt] = _segment_source(recordings, value)
            except KeyError, ValueError:
                raise UserError(
                    f"{self / 'segments'} line {number}: expected a recording of wav.scp, a start,"
                    f" a later end (or -1) and perhaps a channel, but found {value!r}."
                ) from None
        return dict(sorted(sources.items()))

    def audio_files(self) -> list[Path]:
        """The tables behind `sources`, for a step to declare as its inputs."""
        return [self / "wav.scp", self / "segments"]

    def speaker_files(self) -> list[Path]:
        """The tables behind `utt2spk` and `spk2cohort`."""
        return [self / name for name in ("utt2spk", "spk2gender", "spk2cohort")]

    def label_files(self, targets: list[str]) -> list[Path]:
        """The tables behind `labels`."""
        return [self / f"{level}2{target}" for target in targets for level in ("utt", "spk")]

    def range_files(self, targets: list[str]) -> list[Path]:
        """The further tables behind `ranges`."""
        return self.label_files([target + RANGE_SUFFIX for target in targets])


def _segment_source(recordings: dict[str, str], value: str) -> Source:
    recording, start, end, *channel = value.split()
    source = Source(
        recordings[recording],
        float(start),
        None if float(end) == -1 else float(end),
        int(" ".join(channel) or 0),
    )
    ordered = source.end is None or source.end > source.start
    if not (ordered and source.start >= 0 and source.channel >= 0):
        raise ValueError(value)
    return source
