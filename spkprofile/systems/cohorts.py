"""Whose models each speaker gets, when the corpus does not give everyone's sex."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np

from spkprofile.arrays import Array
from spkprofile.errors import UserError
from spkprofile.extractors.frame_table import FrameTable
from spkprofile.features.frames import STATIC
from spkprofile.kaldi.datadir import EVERYONE, DataDir

FEWEST_OF_EACH_SEX = 3  # to learn from
UTTS_A_SPEAKER = 20

log = logging.getLogger(__name__)


def known_sexes(data: DataDir) -> dict[str, str]:
    speakers = set(data.utt2spk.values())
    return {spk: sex for spk, sex in data.spk2gender.items() if spk in speakers}


def assign_cohorts(train: DataDir, data: DataDir) -> dict[str, str]:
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

    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    classifier = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    examples = _summaries(train, taught)
    classifier.fit(
        np.vstack(list(examples.values())), [taught[s] for s in examples for _ in examples[s]]
    )
    estimated = {
        speaker: str(classifier.classes_[int(classifier.decision_function(rows).mean() > 0)])
        for speaker, rows in _summaries(data, missing).items()
    }
    log.warning("%s: sex is estimated from the voice for %s (model-labelled).", data.path, share)
    return known | estimated


def _summaries(data: DataDir, speakers: Collection[str]) -> dict[str, Array]:
    """The mean and deviation of the stored features, for some utterances of each speaker."""
    table = FrameTable(data, STATIC)
    rows: dict[str, list[Array]] = defaultdict(list)
    for utt, speaker in data.utt2spk.items():
        if speaker in speakers and utt in table and len(rows[speaker]) < UTTS_A_SPEAKER:
            frames = table.attempt(utt)
            if not isinstance(frames, UserError):
                rows[speaker].append(np.concatenate([frames.mean(axis=0), frames.std(axis=0)]))
    return {speaker: np.array(each) for speaker, each in rows.items() if each}
