"""Running extractors over a data directory, as steps of a recipe."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from spkprofile.audio.read import read_utterances
from spkprofile.corpora.conditions import Condition, original_of
from spkprofile.corpora.origins import COPIES
from spkprofile.errors import UserError
from spkprofile.extractors.base import Extractor
from spkprofile.extractors.embedding import Embedding, EmbeddingOptions, as_vector, vectors_in
from spkprofile.extractors.voice import FactsOptions, SpeechFacts
from spkprofile.features.chunks import RATE, ChunkOptions, NoSpeech
from spkprofile.features.speech import Speech
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir, Source
from spkprofile.runner.extract import Rows, extract, reusable
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Needs, Runner

EMBEDDING = "embedding"  # the table, whatever its extractor is named

log = logging.getLogger(__name__)


def speech_in(
    sources: Mapping[str, Source], options: ChunkOptions
) -> Iterator[tuple[str, Speech | UserError]]:
    """An utterance with no speech is passed over: it is sound data, which has no estimate."""
    for utt, samples in read_utterances(sources, RATE):
        try:
            if isinstance(samples, UserError):
                yield utt, samples
            else:
                yield utt, Speech.find(samples, RATE, options)
        except NoSpeech as reason:
            log.debug("%s: %s", utt, reason)


def fit_extractors(
    extractors: Sequence[Extractor], data: DataDir, home: Path, most: int, seed: int, jobs: Runner
) -> None:
    """Save them in `home`. Those that learn are given `most` utterances at most."""
    settings = {each.name: each.options for each in extractors} | {"seed": seed}
    data.require_audio()
    step = Step("extractors", home, data.audio_files(), settings)
    if not step.due():
        return
    sources = data.sources()
    sample = {utt: sources[utt] for utt in list(sources)[:: 1 + len(sources) // most]}

    def fit(extractor: Extractor) -> None:
        speeches = speech_in(sample, FactsOptions())
        extractor.fit((speech for _, speech in speeches if isinstance(speech, Speech)), seed)
        extractor.save(out)

    with step.staging() as out:
        jobs.map(fit, [each for each in extractors if each.needs_fit], step.log_path)
        for extractor in extractors:
            if not extractor.needs_fit:
                extractor.save(out)


def run_extractors(
    extractors: Mapping[str, Extractor],
    saved: Sequence[Path],
    data: DataDir,
    folder: Path,
    jobs: Runner,
    needs: Needs = Needs(),  # noqa: B008
) -> None:
    """Write `<folder>/<set>/<table>.scp` for each, and facts.scp. They were loaded from `saved`."""
    data.require_audio()
    facts = SpeechFacts()
    tables = {facts.name: facts, **extractors}
    settings = {"tables": list(tables), "chunks": facts.options}

    def step_for(data: DataDir, *also: Path) -> Step:
        return Step("features", folder / data.name, [*data.audio_files(), *saved, *also], settings)

    # A shortened copy points at its original's results for the utterances that it keeps whole.
    original = original_of(data)
    ready = [folder / original.name / f"{table}.scp" for table in tables] if original else []
    step = step_for(data, *ready)
    if not step.due():
        return
    sources, reused = data.sources(), {}
    if original:
        whole = [utt for utt, _ in sources.items() & original.sources().items()]
        reused = reusable(step_for(original), ready, whole)

    def compute(utts: Sequence[str]) -> Rows:
        for utt, speech in speech_in({utt: sources[utt] for utt in utts}, facts.options):
            if isinstance(speech, UserError):
                yield utt, speech
                continue
            values = [value for e in tables.values() if (value := e.extract(speech)) is not None]
            if len(values) == len(tables):
                yield utt, values

    with step.staging() as out:
        extract(step, out, jobs, list(sources), compute, list(tables), needs, reused)
        if silent := len(sources) - len(ScpTable(out / "facts.scp")):
            step.note(f"{data.path}: no speech was found in {silent} of {len(sources)} utterances.")


def run_encoder(
    options: EmbeddingOptions, sets: Sequence[DataDir], folder: Path, device: str, jobs: Runner
) -> None:
    """The encoder is fetched and converted here, before any job needs it."""
    files = [Path(options.encoder)] if Path(options.encoder).is_dir() else []
    step = Step("extractor", folder, files, {"options": options})
    sets[0].require_audio()  # with no audio, nothing need be fetched
    if step.due():
        with step.staging() as out:
            embedding = Embedding(options)
            embedding.name = folder.name
            embedding.pin(device)
            embedding.save(out)
    embedding = Embedding.load(folder, sets[0])
    embedding.device, saved = device, Embedding.files(folder, sets[0])
    for data in sets:
        run_extractors(
            {EMBEDDING: embedding}, saved, data, folder, jobs, Needs(gpu=device != "cpu")
        )


def import_embeddings(scp: Path, sets: Sequence[DataDir], folder: Path, jobs: Runner) -> None:
    """As `run_encoder`, from a table that is keyed by utterance."""
    table = vectors_in(scp)
    step = Step("extractor", folder, [scp])
    if step.due():
        try:
            embedding = Embedding(EmbeddingOptions(size=len(as_vector(table[min(table)]))))
        except UserError as error:
            raise UserError(f"{scp}: {min(table)}: {error}") from None
        with step.staging() as out:
            embedding.name = folder.name
            embedding.save(out)
    size = Embedding.load(folder, sets[0]).options.size

    def compute(utts: Sequence[str]) -> Rows:
        for utt in utts:
            try:
                if utt not in table:
                    raise UserError("it is not among the embeddings.")
                yield utt, [as_vector(table[utt], size)]
            except UserError as error:
                yield utt, error

    # A copy of a set has the original's ids, but not its audio.
    for data in (data for data in sets if not Condition.of(data)):
        step = Step("features", folder / data.name, [scp, data / "utt2spk"])
        if step.due():
            utts = sorted(data.utt2spk.keys() - data.table(COPIES).keys())
            if not table.keys() & set(utts):
                raise UserError(f"{scp} has no utterance of {data.path}, such as {utts[0]}.")
            with step.staging() as out:
                extract(step, out, jobs, utts, compute, [EMBEDDING])
