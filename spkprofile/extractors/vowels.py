"""Stage 7's work on a data directory: where its vowels are, their table, and MFTR's tracks."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.read import read_utterances
from spkprofile.corpora.conditions import SHORT, Condition
from spkprofile.corpora.framing import framing, framing_files
from spkprofile.errors import NotApplicable, UserError
from spkprofile.features import alignment, spotter
from spkprofile.features.formants import NUM_FORMANTS
from spkprofile.features.phones import Phone, read_ctm, unknown_labels, vowels_among
from spkprofile.features.vowel_table import VOWEL_TABLE, read_vowel_table, write_vowel_table
from spkprofile.features.vowels import COLUMNS, tokens_of, trimmed_tracks
from spkprofile.features.windows import frame_times
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir, Source
from spkprofile.progress import progress
from spkprofile.runner.extract import Rows, account_for, extract
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Runner
from spkprofile.settings import require
from spkprofile.text import some_of

SOURCES = ("best", "corpus", "spotter-alignment", "alignment", "spotter")
CORPUS_CTM, ALIGNED_CTM = "phones.ctm", "aligned.ctm"


class Alignment(NamedTuple):
    aligner: type[alignment.Aligner | alignment.SpotterAligner]
    step: str
    ctm: str


ALIGNMENTS = {
    "spotter-alignment": Alignment(
        alignment.SpotterAligner, "spotter_align", "spotter_aligned.ctm"
    ),
    "alignment": Alignment(alignment.Aligner, "align", ALIGNED_CTM),
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class VowelOptions:
    source: str = "best"  # the first of the other SOURCES that the data allows

    def __post_init__(self) -> None:
        require(self.source in SOURCES, f"--source must be one of {', '.join(SOURCES)}")


def aligned(
    sources: Mapping[str, Source], texts: Mapping[str, str], source: str = "alignment"
) -> Iterator[tuple[str, list[Phone]]]:
    """The phones of each utterance that can be read and aligned."""
    aligner = ALIGNMENTS[source].aligner()
    for utt, samples in progress(read_utterances(sources, alignment.RATE), len(sources), "align"):
        if not isinstance(samples, UserError) and (phones := aligner(samples, texts.get(utt, ""))):
            yield utt, phones


def _align(data: DataDir, source: str, jobs: Runner) -> None:
    _, name, ctm = ALIGNMENTS[source]
    step = Step(name, data.path, [*data.audio_files(), data / "text"], {}, [ctm])
    if not step.due():
        return
    sources, texts = data.sources(), data.table("text")

    def lines(utts: Sequence[str]) -> str:
        return "".join(
            f"{utt} 1 {start:.3f} {end - start:.3f} {label}\n"
            for utt, phones in aligned({utt: sources[utt] for utt in utts}, texts, source)
            for start, end, label in phones
        )

    with step.staging() as out:
        parts = jobs.map(lines, jobs.split(list(sources)), step.log_path)
        (out / ctm).write_text("".join(parts), encoding="utf-8")


def _phone_times(data: DataDir, source: str, jobs: Runner) -> Path | None:
    """The CTM to use, made if need be, or None if it is all left to the spotter."""
    if source == "spotter":
        return None
    if source in ("best", "corpus") and data.has(CORPUS_CTM):
        return data / CORPUS_CTM
    if source == "corpus":
        raise UserError(f"{data / CORPUS_CTM} is missing, and --source=corpus needs it.")
    method = "spotter-alignment" if source == "best" else source
    ctm, copy = ALIGNMENTS[method].ctm, Condition.of(data)
    # A shortened copy has no true text, but only its ends are cut: the original's times hold.
    if copy and copy.kind == SHORT and (data.path.parent / copy.source / ctm).exists():
        return data.path.parent / copy.source / ctm
    if source == "best" and not (data.has("text") and alignment.aligner_installed()):
        return None
    if not data.has("text"):
        raise UserError(f"{data / 'text'} is missing, and --source={source} needs it.")
    _align(data, method, jobs)
    return data / ctm


def _known_vowels(data: DataDir, ctm: Path) -> dict[str, list[Phone]]:
    symbols = {number: label for label, number in data.table("phones.txt").items()}
    phones = read_ctm(ctm, symbols)
    if unknown := unknown_labels(phone.label for each in phones.values() for phone in each):
        log.warning(f"{ctm}: labels not understood, and ignored: {some_of(unknown, 30)}.")
    return {utt: vowels for utt, each in phones.items() if (vowels := vowels_among(each))}


def _formant_table(data: DataDir) -> ScpTable:
    if not data.has("formants.scp"):
        raise NotApplicable(f"{data / 'formants.scp'} is missing. See steps/make_formants.py.")
    return ScpTable(data / "formants.scp")


def _formants_of(table: ScpTable, utt: str) -> Array:
    formants = table[utt] if utt in table else np.zeros(0)
    if not len(formants) or formants.shape[1:] != (NUM_FORMANTS,):
        raise UserError(f"formants.scp has no matrix of {NUM_FORMANTS} columns for it.")
    return np.nan_to_num(formants)


def make_vowel_table(data: DataDir, options: VowelOptions, jobs: Runner) -> None:
    if Step("vowels", data.path, [], {}, [VOWEL_TABLE]).supplied():
        log.info("%s: using %s as supplied.", data.path, VOWEL_TABLE)
        return
    sources, formants, frames = data.sources(), _formant_table(data), framing(data)
    ctm = _phone_times(data, options.source, jobs)
    tables = [data / name for name in ("formants.scp", "utt2spk", "phones.txt")]
    files = [*data.audio_files(), *framing_files(data), *tables, *([ctm] if ctm else [])]
    step = Step("vowels", data.path, files, {"options": options})
    if not step.due():
        return

    def measure(job: tuple[dict[str, Source], dict[str, list[Phone]]]) -> dict[str, Array | str]:
        own_sources, known = job
        results: dict[str, Array | str] = {}
        audio = read_utterances(own_sources, spotter.RATE)
        for utt, samples in progress(audio, len(own_sources), str(step)):
            try:
                if isinstance(samples, UserError):
                    raise samples
                track = _formants_of(formants, utt)
            except UserError as error:
                results[utt] = str(error)
                continue
            times = frame_times(frames, len(track))
            vowels = known.get(utt) or spotter.shipped_spotter()(samples)
            inside = [vowel for vowel in vowels if vowel.start < times[-1]]
            results[utt] = tokens_of(inside, samples, spotter.RATE, times, track)
        return results

    with step.staging() as out:
        known = _known_vowels(data, ctm) if ctm else {}
        shares = [
            ({utt: sources[utt] for utt in utts}, {u: known[u] for u in utts if u in known})
            for utts in jobs.split([utt for utt in data.utt2spk if utt in sources])
        ]
        parts = jobs.map(measure, shares, step.log_path)
        results = {utt: result for part in parts for utt, result in part.items()}
        tokens = {utt: found for utt, found in results.items() if not isinstance(found, str)}
        lost = {utt: why for utt, why in results.items() if isinstance(why, str)}
        account_for(lost, len(results), data.path)
        write_vowel_table(out / VOWEL_TABLE, tokens, data.utt2spk)
        origins = Counter(ctm.name if ctm and utt in known else "the spotter" for utt in tokens)
        counts = " and ".join(f"from {origin} in {count}" for origin, count in origins.items())
        say = log.debug if Condition.of(data) else step.note
        say(f"{data.path}: {sum(map(len, tokens.values()))} vowels, {counts} utterances.")


def read_tokens(data: DataDir) -> dict[str, Array]:
    """Every utterance's vowel tokens. One with no row in the table has none."""
    if not data.has(VOWEL_TABLE):
        raise NotApplicable(f"{data / VOWEL_TABLE} is missing. See steps/measure_vowels.py.")
    tokens, none = read_vowel_table(data / VOWEL_TABLE), np.zeros((0, len(COLUMNS)), np.float32)
    if tokens and not tokens.keys() & data.utt2spk.keys():
        raise UserError(f"{data / VOWEL_TABLE} names no utterance of {data / 'utt2spk'}.")
    return {utt: tokens.get(utt, none) for utt in data.utt2spk}


def make_tracks(data: DataDir, home: Path, jobs: Runner) -> None:
    """Write `<home>/tracks.scp`, which holds each utterance's `trimmed_tracks`."""
    formants, frames = _formant_table(data), framing(data)
    tables = [data / name for name in ("formants.scp", "utt2spk", VOWEL_TABLE)]
    step = Step("tracks", home, [*tables, *framing_files(data)])
    if not step.due():
        return
    tokens = read_tokens(data)

    def compute(utts: Sequence[str]) -> Rows:
        for utt in utts:
            try:
                track = _formants_of(formants, utt)
            except UserError as error:
                yield utt, error
            else:
                yield utt, [trimmed_tracks(tokens[utt], frame_times(frames, len(track)), track)]

    with step.staging() as out:
        extract(step, out, jobs, [utt for utt in tokens if utt in formants], compute, ["tracks"])
