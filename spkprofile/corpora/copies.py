"""Shortened and degraded copies of a set. Each is a data directory like any other."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from spkprofile.arrays import Array
from spkprofile.audio.base import FULL_SCALE
from spkprofile.audio.degrade import generator_for
from spkprofile.audio.read import read_utterances
from spkprofile.audio.recording import file_entry
from spkprofile.corpora.conditions import (
    CONDITION,
    FOR_SCORING,
    FOR_TRAINING,
    NOISE,
    RECORDED_NOISE,
    SHORT,
    Condition,
    Scene,
    noises_in,
)
from spkprofile.corpora.framing import framing
from spkprofile.corpora.origins import COPIES
from spkprofile.errors import NotApplicable, UserError
from spkprofile.features.chunks import RATE
from spkprofile.kaldi.archives import ScpTable, load, write_entry
from spkprofile.kaldi.copies import Copies
from spkprofile.kaldi.datadir import DataDir, Source
from spkprofile.kaldi.edit import SIDE_FILES, Tables, combine, key_kind, table_paths
from spkprofile.kaldi.shorten import cmvn_stats, frames_holding, shortened
from spkprofile.kaldi.tables import write_table
from spkprofile.progress import progress
from spkprofile.runner.extract import account_for
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Runner
from spkprofile.settings import require, require_positive

MOST_UTTS = 3000  # every system decodes every copy, so a large set is sampled
MOST_JOINED = 8  # utterances in one training copy
NOT_COPIED = ("spk2utt", "utt2spk", "utt2dur", "utt2num_frames")


@dataclass(frozen=True)
class ShortenOptions:
    seconds: tuple[float, ...] = (1, 2, 3, 4)
    most_utts: int = MOST_UTTS

    def __post_init__(self) -> None:
        require_positive(self, "seconds", "most_utts")


@dataclass(frozen=True)
class DegradeOptions:
    snrs: tuple[float, ...] = (20, 10, 0)  # dB
    most_utts: int = MOST_UTTS

    def __post_init__(self) -> None:
        require_positive(self, "most_utts")


@dataclass(frozen=True)
class AugmentOptions:
    utts_a_speaker: int = 2  # of each kind
    most_utts: int = 2000  # of each kind
    # Each copy draws one value from each of these.
    seconds: tuple[float, ...] = (0.7, 1, 1.5, 2, 3)  # of a short copy
    long_seconds: tuple[float, ...] = (2, 4, 8)  # of any other
    snr: tuple[float, ...] = (4, 8, 11, 14, 18)  # dB

    def __post_init__(self) -> None:
        require_positive(self, "utts_a_speaker", "most_utts", "seconds", "long_seconds")
        require(bool(self.snr), "--snr needs a value")


class Copier:
    """The step that makes one family of copies beside `data`, and the list `<data>.<family>`."""

    def __init__(
        self,
        family: str,
        data: DataDir,
        scps: Iterable[str],
        settings: Mapping[str, Any],
        also: Iterable[Path] = (),
    ) -> None:
        """Of the scp tables, only `scps` are read: the others describe the original audio."""
        self.data, self.list_name = data, f"{data.name}.{family}"
        self._ignored = {path.name for path in data.path.glob("*.scp")} - set(scps)
        files = [
            *table_paths(data.path, self._ignored),
            *(data / name for name in SIDE_FILES),
            *also,
        ]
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


def _voice_decisions(data: DataDir, utts: Sequence[str]) -> dict[str, Array]:
    """Those that can be read. The steps that use the original name the others."""
    vad, found = ScpTable(data / "vad.scp"), {}
    for utt in utts:
        with suppress(KeyError, UserError):
            if (voiced := vad[utt]).any():
                found[utt] = voiced
    return found


def _write_cmvn(tables: Tables, ark: Path, final: Path) -> None:
    """The original's statistics would let in the speech that was cut off."""
    ark.parent.mkdir()
    with open(ark, "wb") as stream:
        for speaker, utts in tables.spk2utt().items():
            stats = []
            for utt in utts:
                with suppress(KeyError, UserError):
                    stats.append(cmvn_stats(load(tables["feats.scp"][utt])))
            if stats:
                offset = write_entry(stream, speaker, sum(stats[1:], stats[0]))
                tables["cmvn.scp"][speaker] = f"{final}:{offset}"


def shorten(data: DataDir, options: ShortenOptions) -> None:
    """The copies point into the original's audio and features, so they take no room."""
    if not data.has("vad.scp"):
        raise NotApplicable(f"{data / 'vad.scp'} is missing. Make it with steps/make_mfcc.py.")
    scps = ["wav.scp", "feats.scp", "vad.scp", "cmvn.scp"]
    copier = Copier("shortened", data, scps, {"options": options})
    if not copier.step.due():
        return
    with copier.step.staging() as out:
        tables, frames = copier.sample(options.most_utts), framing(data)
        shift = float(tables.side_files.get("frame_shift", frames.shift / frames.rate))
        overlap = (frames.length - frames.shift) / frames.rate if frames.snip_edges else 0
        voiced, copies = _voice_decisions(data, list(tables["utt2spk"])), {}
        for seconds in sorted(set(options.seconds)):
            condition, count = Condition(data.name, SHORT, seconds), max(1, round(seconds / shift))
            kept = {utt: frames_holding(decisions, count) for utt, decisions in voiced.items()}
            if not (cut := {utt: count for utt, count in kept.items() if count < len(voiced[utt])}):
                copier.step.note(f"{data.path}: no utterance has over {seconds:g} s of speech.")
                break
            copies[condition] = shortened(tables, cut, kept.keys() - cut, shift, overlap)
            if data.has("cmvn.scp"):
                ark = Path(condition.name, "cmvn.ark")
                _write_cmvn(copies[condition], out / ark, copier.step.home.resolve() / ark)
        copier.write(out, copies)


def _record(
    makers: Sequence[tuple[Path, Callable[[], Array]]],
    rate: int,
    out: Path,
    step: Step,
    jobs: Runner,
) -> dict[Path, str]:
    """Write each maker's samples at its path under `out`. Returns why any could not be made."""

    def write(share: Sequence[tuple[Path, Callable[[], Array]]]) -> dict[Path, str]:
        lost = {}
        for path, make in progress(share, len(share), str(step)):
            try:
                samples = make()
            except UserError as error:
                lost[path] = str(error)
                continue
            # Clipping would be a second kind of damage.
            scale = (FULL_SCALE - 1) / np.abs(samples).max(initial=FULL_SCALE)
            (out / path).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(out / path, np.rint(samples * scale).astype(np.int16), rate)
        return lost

    parts = jobs.map(write, jobs.split(makers), step.log_path)
    return {path: why for part in parts for path, why in part.items()}


def _joined(sources: Sequence[Source], rate: int, least: int = 1) -> Array:
    """The first of `sources`, and as many more as it takes to have `least` samples."""
    parts = []
    for _, samples in read_utterances(
        dict(zip(map(str, range(len(sources))), sources, strict=True)), rate
    ):
        if isinstance(samples, UserError):
            raise samples
        parts.append(samples)
        if sum(map(len, parts)) >= least:
            break
    return np.concatenate(parts)


def degrade(
    data: DataDir, options: DegradeOptions, noise: Sequence[Path], seed: int, jobs: Runner
) -> None:
    """A copy in each condition of FOR_SCORING. They have audio of their own."""
    if Step("mfcc", data.path, [], products=["feats.scp"]).supplied():
        raise NotApplicable(f"{data / 'feats.scp'} is your own, and cannot be made for a copy.")
    sources = data.sources()
    copier = Copier("degraded", data, ["wav.scp"], {"options": options, "seed": seed}, noise)
    if not copier.step.due():
        return
    rate, noises = framing(data).rate, noises_in(noise, held_out=True)
    conditions = [Condition(data.name, NOISE, snr) for snr in dict.fromkeys(options.snrs)]
    others = (kind for kind in FOR_SCORING if kind != NOISE and (noises or kind != RECORDED_NOISE))
    conditions += [Condition(data.name, kind) for kind in others]

    def degraded(utt: str, condition: Condition) -> Array:
        scene = Scene(rate, generator_for(utt, seed), condition.amount, noises)
        return FOR_SCORING[condition.kind](_joined([sources[utt]], rate), scene)

    with copier.step.staging() as out:
        tables, copies = copier.sample(options.most_utts), {}
        utts = [utt for utt in tables["utt2spk"] if utt in sources]
        paths = {
            (u, c): Path(c.name, "audio", f"{n}.wav")
            for n, u in enumerate(utts)
            for c in conditions
        }
        makers = [(path, partial(degraded, *key)) for key, path in paths.items()]
        lost = _record(makers, rate, out, copier.step, jobs)
        unmade = {utt: lost[path] for (utt, _), path in paths.items() if path in lost}
        account_for(unmade, len(utts), data.path)
        for condition in conditions:
            copy = copies[condition] = tables.subset(set(utts) - unmade.keys())
            copy.side_files = {}
            for name in [name for name in copy if key_kind(name) == "reco" or name == "segments"]:
                del copy[name]
            home = copier.step.home.resolve()
            copy["wav.scp"] = {u: file_entry(home / paths[u, condition]) for u in copy["utt2spk"]}
        copier.write(out, copies)


@dataclass(frozen=True)
class Copy:
    """A training utterance in some condition. As in Kaldi, it poses as another speaker."""

    kind: str
    rank: int  # among its speaker's of that kind
    speaker: str
    utts: Sequence[str]  # the first, then others with its labels, in case it is too short

    def named(self, original: str) -> str:
        return f"{self.kind}{self.rank}-{original}"


def _choose_copies(tables: Tables, options: AugmentOptions) -> list[Copy]:
    """By a hash of the id, so that the choice moves with neither the seed nor other speakers."""
    labels = [
        table
        for name, table in tables.items()
        if name.startswith("utt2") and _is_about_speech(name) and name != "utt2uniq"
    ]
    copies, spk2utt = [], tables.spk2utt()
    for kind in FOR_TRAINING:

        def lot(name: str, kind: str = kind) -> int:
            return zlib.crc32(f"{name} {kind}".encode())

        ranked = []
        for speaker, utts in spk2utt.items():
            utts = sorted(utts, key=lot)
            for rank in range(1, 1 + options.utts_a_speaker):
                first, *rest = (
                    utts[n % len(utts)]
                    for n in range(rank - 1, rank - 1 + min(len(utts), MOST_JOINED))
                )
                alike = (u for u in rest if all(t.get(u) == t.get(first) for t in labels))
                ranked.append(Copy(kind, rank, speaker, [first, *alike]))
        copies += sorted(ranked, key=lambda c: (c.rank, lot(c.speaker)))[: options.most_utts]
    return sorted(copies, key=lambda copy: copy.speaker)


def _is_about_speech(table: str) -> bool:
    return table.startswith(("spk2", "utt2")) and table not in NOT_COPIED


def _tables_of(copies: Mapping[Path, Copy], original: Tables) -> Tables:
    """A copy has its original's labels and fold."""
    tables, source = Tables(), Copies(original).source
    for path, copy in copies.items():
        utt, speaker = copy.named(copy.utts[0]), copy.named(copy.speaker)
        for name in filter(_is_about_speech, original):
            old, new = (copy.speaker, speaker) if key_kind(name) == "spk" else (copy.utts[0], utt)
            if old in original[name]:
                tables[name][new] = original[name][old]
        tables["utt2spk"][utt], tables["wav.scp"][utt] = speaker, file_entry(path)
        tables["utt2uniq"][utt], tables[COPIES][utt] = source[copy.utts[0]], copy.kind
    return tables


def augment(
    data: DataDir,
    home: Path,
    options: AugmentOptions,
    noise: Sequence[Path],
    seed: int,
    jobs: Runner,
) -> None:
    """The training set, with copies in each condition of FOR_TRAINING if it has audio.

    Systems learn from the copies, and their out-of-fold errors on them calibrate the intervals.
    """
    # Features and transcripts stay behind, so that they cannot make the copies stale.
    kept = ("utt2spk", "wav.scp", "segments")
    files = [p for p in table_paths(data.path) if _is_about_speech(p.name) or p.name in kept]
    step = Step("augment", home, [*files, *noise], {"options": options, "seed": seed})
    if not step.due():
        return
    original = Tables()
    original.update({path.name: data.table(path.name) for path in files})
    sources = data.sources() if data.has("wav.scp") else {}
    noises, talkers = noises_in(noise, held_out=False), list(sources.values())

    def degraded(copy: Copy) -> Array:
        rng = generator_for(copy.named(copy.speaker), seed)
        length = int(
            RATE * rng.choice(options.seconds if copy.kind == SHORT else options.long_seconds)
        )
        samples = _joined([sources[utt] for utt in copy.utts], RATE, length)
        # Near the middle: recordings often start and end in silence.
        start = int(rng.uniform(0.25, 0.75) * max(0, len(samples) - length))
        scene = Scene(RATE, rng, rng.choice(options.snr), noises, talkers)
        samples = FOR_TRAINING[copy.kind](samples[start : start + length], scene)
        return samples * (FULL_SCALE / 2 / np.abs(samples).max(initial=1e-9))

    with step.staging() as out:
        chosen = enumerate(_choose_copies(original.subset(sources), options))
        copies = {Path("audio", f"{number}.wav"): copy for number, copy in chosen}
        makers = [(path, partial(degraded, copy)) for path, copy in copies.items()]
        lost = _record(makers, RATE, out, step, jobs)  # they are named when features are made
        made = {home.resolve() / path: copy for path, copy in copies.items() if path not in lost}
        combine({str(data.path): original, "the copies": _tables_of(made, original)}).write(out)
