"""An exported model on a whole data directory, in jobs, and its scores there."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from spkprofile.evaluation.calibration import Assessment, assess
from spkprofile.evaluation.truth import LEVELS, Truth
from spkprofile.kaldi.datadir import DataDir
from spkprofile.profiler.directory import Directory
from spkprofile.profiler.model import ENDS, Model, Profile
from spkprofile.progress import progress
from spkprofile.runner.extract import account_for
from spkprofile.runner.jobs import Needs, Runner

Profiles = dict[str, list[Profile]]  # by level


def decode(
    load: Callable[[], Directory], jobs: Runner, log_path: Path, gpu: bool = False
) -> Profiles:
    """Each job calls `load` for a model of its own."""

    def run_job(groups: Sequence[list[str]]) -> list[tuple[list[Profile], list[Profile]]]:
        directory = load()
        directory.model.front_end.load_encoder()
        return [directory.profiles(utts) for utts in progress(groups, len(groups), "decoding")]

    directory = load()
    results = jobs.map(run_job, jobs.split(directory.speaker_groups()), log_path, Needs(gpu=gpu))
    profiles = {
        level: [profile for job in results for group in job for profile in group[index]]
        for index, level in enumerate(LEVELS)
    }
    lost = {row.id: row.note for row in profiles["utt"] if row.speech_s is None}
    account_for(lost, len(profiles["utt"]), directory.path)
    return profiles


def assessments(
    model: Model, data: DataDir, profiles: Profiles
) -> Iterator[tuple[str, str, Assessment]]:
    """For each target and level that has labels and estimates."""

    @cache
    def no_audio(target: str, sex: str) -> float:
        means = next(part.means for part in model.parts if target in part.targets)
        known = {sex_group: each[target] for sex_group, each in means.items() if target in each}
        return known.get(sex, float(np.mean(list(known.values()))))

    for target in model.targets:
        for level, rows in profiles.items():
            if not len(truth := Truth.of(data, target, level)):
                continue
            ends = (truth.line_up({row.id: row[target + end] for row in rows}) for end in ENDS)
            baseline = np.array([no_audio(target, sex) for sex in truth.sexes.tolist()])
            if found := assess(truth, np.array(list(ends)), baseline):
                yield target, level, found
