"""Whose models each speaker gets, when the corpus does not give everyone's sex."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from spkprofile.arrays import Array
from spkprofile.errors import UserError
from spkprofile.extractors.frame_table import FrameTable
from spkprofile.extractors.run import speech_in
from spkprofile.extractors.voice import ChunkRows, VoiceStatistics
from spkprofile.features.chunks import ChunkOptions
from spkprofile.features.frames import STATIC
from spkprofile.features.speech import Speech
from spkprofile.kaldi.datadir import EVERYONE, DataDir
from spkprofile.systems.base import Batch, Head
from spkprofile.systems.sex import FEMALE, Sex

FEWEST_OF_EACH_SEX = 3  # to learn from
UTTS_A_SPEAKER, MOST_UTTS = 20, 2000

log = logging.getLogger(__name__)


def known_sexes(data: DataDir) -> dict[str, str]:
    speakers = set(data.utt2spk.values())
    return {spk: sex for spk, sex in data.spk2gender.items() if spk in speakers}


def assign_sex_groups(train: DataDir, data: DataDir) -> dict[str, str]:
    """For each speaker of `data`: the sex given, else one estimated, else `all` for everyone."""
    taught, known = known_sexes(train), known_sexes(data)
    speakers = set(data.utt2spk.values())
    counts = Counter(taught.values())
    can_learn = min(counts["m"], counts["f"]) >= FEWEST_OF_EACH_SEX
    if not can_learn and len(taught) < len(set(train.utt2spk.values())):
        log.warning("Sex is known for too few training speakers, so one model serves everyone.")
        return dict.fromkeys(speakers, EVERYONE)
    missing = speakers - known.keys()
    if not missing:
        return known
    share = f"{len(missing)} of {len(speakers)} speakers"
    if len(counts) == 1:
        log.warning("%s: %s of unknown sex get the only model there is.", data.path, share)
        return known | dict.fromkeys(missing, next(iter(counts)))

    from_audio = train.has("wav.scp") and data.has("wav.scp")
    examples, unknown = _batch(train, taught, from_audio), _batch(data, missing, from_audio)
    female = np.array([float(taught[speaker] == "f") for speaker in examples.speakers.tolist()])
    estimated = {}
    if len(unknown) and len(set(female)) == 2:
        model = Sex().fit(replace(examples, labels={FEMALE: female}), [Head(FEMALE)])
        votes = model.predict(unknown).by_speaker(unknown)[:, 0] > 0.5
        estimated = dict(zip(unknown.speaker_ids.tolist(), np.where(votes, "f", "m"), strict=True))
    log.warning("%s: sex is estimated from the voice for %s (model-labelled).", data.path, share)
    return known | estimated


def _batch(data: DataDir, speakers: Collection[str], from_audio: bool) -> Batch:
    """A few utterances of each of `speakers`, as `Sex` reads them."""
    own: dict[str, list[str]] = defaultdict(list)
    for utt, speaker in data.utt2spk.items():
        if speaker in speakers:
            own[speaker].append(utt)
    count = max(2, min(UTTS_A_SPEAKER, MOST_UTTS // len(speakers)))
    utts = [utt for each in own.values() for utt in each[:count]]
    inputs = dict((_voice_rows if from_audio else _feature_rows)(data, utts))
    return Batch(np.array(list(inputs)), np.array([data.utt2spk[utt] for utt in inputs]), inputs)


def _voice_rows(data: DataDir, utts: Sequence[str]) -> Iterator[tuple[str, Array]]:
    sources = data.sources()
    for utt, speech in speech_in({u: sources[u] for u in utts if u in sources}, ChunkOptions()):
        if isinstance(speech, Speech):
            yield utt, VoiceStatistics().extract(speech)


def _feature_rows(data: DataDir, utts: Sequence[str]) -> Iterator[tuple[str, Array]]:
    """With no audio, the mean and deviation of the stored features stand in."""
    table = FrameTable(data, STATIC)
    for utt in utts:
        if utt in table and not isinstance(frames := table.attempt(utt), UserError):
            statistics = np.concatenate([frames.mean(axis=0), frames.std(axis=0)])
            yield utt, ChunkRows.row(len(frames), statistics)[None]
