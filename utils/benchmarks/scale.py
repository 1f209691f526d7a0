"""The whole recipe on a corpus, and on one several times its size."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from spkprofile.audio.read import read_utterances, resample
from spkprofile.audio.recording import FULL_SCALE
from spkprofile.errors import UserError
from spkprofile.features.chunks import RATE
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import write_table
from spkprofile.progress import progress
from spkprofile.runner.layout import recipes_root

SLOWEST, FASTEST = 0.95, 1.05
SHORTEST = 0.05  # seconds: the most that run.sh shows as 0.0


@dataclass(frozen=True)
class Run:
    seconds: dict[str, float]  # by stage
    peak_bytes: int  # of the largest process


def write_copies(sources: list[DataDir], copies: int, target: str, out: Path) -> float:
    """A data directory in which each copy is a new speaker, at its own speed. Returns its hours."""
    tables: dict[str, dict[str, object]] = {
        name: {} for name in ("wav.scp", "utt2spk", "spk2gender", f"utt2{target}")
    }
    (out / "wav").mkdir(parents=True)
    speeds, samples_written = np.linspace(SLOWEST, FASTEST, copies + 2)[1:-1], 0
    for data in sources:
        labels = data.labels(target)
        for utt, samples in progress(read_utterances(data.sources(), RATE), len(labels), "copies"):
            if isinstance(samples, UserError) or utt not in labels:
                continue
            for copy, speed in enumerate(speeds):
                name, speaker = f"copy{copy}-{utt}", f"copy{copy}-{data.utt2spk[utt]}"
                path = out.resolve() / "wav" / f"{len(tables['wav.scp'])}.wav"
                faster = resample(samples, RATE * speed, RATE)
                soundfile.write(path, faster / FULL_SCALE, RATE, "PCM_16")
                samples_written += len(faster)
                tables["wav.scp"][name], tables["utt2spk"][name] = path, speaker
                tables[f"utt2{target}"][name] = labels[utt]
                if sex := data.spk2gender.get(data.utt2spk[utt]):
                    tables["spk2gender"][speaker] = sex
    for name, table in tables.items():
        write_table(out / name, table)
    return samples_written / RATE / 3600


def run_recipe(corpus: Path, target: str, work: Path, cores: list[int], encoder: str) -> Run:
    """Every stage, with one epoch for the joint network."""
    work.mkdir(parents=True)
    script = recipes_root() / "egs/kaldi/run.sh"
    command = ["bash", str(script), f"--corpus={corpus}", f"--work={work}", f"--targets={target}"]
    command += ["--set=joint_net.epochs=1", *([f"--encoder={encoder}"] if encoder else [])]
    os.sched_setaffinity(0, cores)  # the recipe inherits it, and runs a job a core
    seconds = {}
    recipe = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    with recipe, open(work / "run.log", "w", buffering=1) as log:
        for line in recipe.stdout or []:
            log.write(line)
            if stage := re.match(r"Stage (\d+: .*) \.\.\. ([\d.]+) s", line):
                seconds[stage[1]] = max(float(stage[2]), SHORTEST)
        _, status, usage = os.wait4(recipe.pid, 0)
    if status:
        raise UserError(f"The recipe failed. See {work / 'run.log'}.")
    return Run(seconds, usage.ru_maxrss << 10)
