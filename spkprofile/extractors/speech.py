"""The work of stages 10 and 11 on audio: embeddings, voice statistics and supervectors."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from spkprofile.arrays import Array
from spkprofile.audio.read import read_utterances
from spkprofile.corpora.augment import ranks_of
from spkprofile.corpora.conditions import Condition
from spkprofile.errors import NotApplicable, UserError
from spkprofile.extractors.supervector import MIXTURES, MixtureOptions, Mixtures, views
from spkprofile.features.chunks import RATE, NoSpeech
from spkprofile.features.encoder import ENCODER, Encoder, EncoderOptions, vector_of
from spkprofile.features.speech import Speech
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir, Source
from spkprofile.runner.extract import Rows, extract
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Needs, Runner

log = logging.getLogger(__name__)


def _speech_in(sources: Mapping[str, Source]) -> Iterator[tuple[str, Speech | UserError]]:
    """An utterance with no speech is passed over: it is sound data, which has no estimate."""
    for utt, samples in read_utterances(sources, RATE):
        try:
            yield utt, samples if isinstance(samples, UserError) else Speech(samples)
        except NoSpeech as reason:
            log.debug("%s: %s", utt, reason)


def _rows(
    sources: Mapping[str, Source], measure: Callable[[Speech], Sequence[Array]], utts: Sequence[str]
) -> Rows:
    for utt, speech in _speech_in({utt: sources[utt] for utt in utts}):
        yield utt, speech if isinstance(speech, UserError) else measure(speech)


def train_mixtures(
    data: DataDir, home: Path, options: MixtureOptions, seed: int, jobs: Runner
) -> None:
    sources = data.sources()
    step = Step("mixtures", home, data.audio_files(), {"options": options, "seed": seed})
    if not step.due():
        return
    sample = {utt: sources[utt] for utt in list(sources)[:: 1 + len(sources) // options.num_utts]}

    def train() -> Mixtures:
        heard = (speech for _, speech in _speech_in(sample) if isinstance(speech, Speech))
        chunks = [views(analysis) for speech in heard for analysis in speech.analyses[:3]]
        if not chunks:
            raise NotApplicable(f"no speech was found in {data.path}.")
        return Mixtures.train(chunks, options, seed)

    with step.staging() as out:
        jobs.call(train, step.log_path).save(out / MIXTURES)


def make_voice(data: DataDir, folder: Path, vowels: bool, jobs: Runner) -> None:
    """Write `<folder>/<set>/{facts,voice,supervector,vowels}.scp`."""
    sources, files = data.sources(), [*data.audio_files(), folder / MIXTURES]
    step = Step("features", folder / data.name, files, {"vowels": vowels})
    if not step.due():
        return
    mixtures, tables = Mixtures.load(folder / MIXTURES), ["facts", "voice", "supervector"]

    def measure(speech: Speech) -> list[Array]:
        values = [speech.facts(), speech.voice(), mixtures.supervector(speech.analyses)]
        return [*values, speech.vowels()] if vowels else values

    with step.staging() as out:
        compute = partial(_rows, sources, measure)
        extract(step, out, jobs, list(sources), compute, tables + ["vowels"] * vowels)
        if silent := len(sources) - len(ScpTable(out / "facts.scp")):
            step.note(f"{data.path}: no speech was found in {silent} of {len(sources)} utterances.")


def make_embeddings(
    data: DataDir,
    folder: Path,
    name: str,
    options: EncoderOptions,
    copies: int,
    device: str,
    jobs: Runner,
) -> None:
    """Write `<folder>/<set>/embedding.scp`, with only `copies` degraded copies a speaker."""
    ranks = ranks_of(data)
    sources = {u: source for u, source in data.sources().items() if ranks.get(u, 0) <= copies}
    described = {"name": name, "options": asdict(options)}
    files = [*data.audio_files(), *([Path(name)] if Path(name).is_dir() else [])]
    step = Step("embeddings", folder / data.name, files, described | {"copies": copies})
    if not step.due():
        return
    with step.staging() as out:

        def compute(utts: Sequence[str]) -> Rows:
            encoder = Encoder(name, options, device)
            if utts[0] == next(iter(sources)):
                (out / ENCODER).write_text(json.dumps(described | {"probe": encoder.probe()}))
            return _rows(sources, lambda speech: [encoder(speech.chunks)], utts)

        needs = Needs(memory="4G", gpu=device != "cpu", modules=("torch",))
        extract(step, out, jobs, list(sources), compute, ["embedding"], needs)


def import_embeddings(data: DataDir, folder: Path, scp: Path, jobs: Runner) -> None:
    """As `make_embeddings`, from a table that is keyed by utterance."""
    if Condition.of(data):
        return  # it has the original's ids, but not its audio
    step = Step("embeddings", folder / data.name, [scp, data / "utt2spk"])
    if not step.due():
        return
    table, ranks = ScpTable(scp), ranks_of(data)
    utts = [utt for utt in data.utt2spk if utt not in ranks]
    if not table.keys() & set(utts):
        raise UserError(f"{scp} has no utterance of {data.path}, such as {utts[0]}.")
    try:
        size = len(vector_of(table, min(table)))
    except UserError as error:
        raise UserError(f"{scp}: {min(table)}: {error}") from None

    def compute(share: Sequence[str]) -> Rows:
        for utt in share:
            try:
                yield utt, [vector_of(table, utt, size)]
            except UserError as error:
                yield utt, error

    with step.staging() as out:
        extract(step, out, jobs, utts, compute, ["embedding"])
        (out / ENCODER).write_text(json.dumps({"size": size}))
