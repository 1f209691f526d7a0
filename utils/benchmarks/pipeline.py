"""Stages 1 to 3 beside Kaldi's programs, as whole processes on the same cores.

Kaldi is given its frames with deltas, normalisation and selection already done, off the clock.
Our steps do that work on the clock, and stage 3 also writes its statistics. Through run.sh, our
side also starts up, checks the earlier stages, and does the shortened test sets.
"""

import shlex
import shutil
import subprocess
import sys
import warnings
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.bench import Bench, output
from benchmarks.race import Result, race
from spkprofile.arrays import Array
from spkprofile.cli.recipe import LAST_RUN
from spkprofile.errors import UserError
from spkprofile.extractors.frame_table import FrameTable
from spkprofile.extractors.ubm import UbmOptions, sample_frames
from spkprofile.features.frames import FrameOptions
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.diag_gmm import read_diag_gmm
from spkprofile.kaldi.posterior import read_posteriors
from spkprofile.kaldi.specifiers import read_arrays, table_writer
from spkprofile.kaldi.tables import write_table
from spkprofile.models.gmm import DiagGmm
from spkprofile.runner.jobs import Runner
from spkprofile.runner.layout import recipes_root

UBM, OUR_UBM = UbmOptions(), "exp/ubm/final.dubm"
PEER_ITERS = 20  # as in Kaldi's sid/train_diag_ubm.sh; the likelihoods are compared


class Steps:
    """Our side is each stage's own step, on one data directory."""

    way = "steps/"
    sets: tuple[str, ...] = ("train",)

    def __init__(self, bench: Bench) -> None:
        self.bench, self.folder, self.cores = bench, bench.folder, bench.cores
        self.dirs = [self.folder / "data" / name for name in self.sets]

    def prepare(self) -> None:
        shutil.copytree(recipes_root() / "conf", self.folder / "conf", dirs_exist_ok=True)
        write_table(self.dirs[0] / "wav.scp", self.bench.data.table("wav.scp"))

    def stage(self, number: int) -> None:
        script, *arguments = {
            1: "make_mfcc.py --config=conf/mfcc.conf --vad-config=conf/vad.conf data/train",
            2: "train_ubm.py data/train exp/ubm",
            3: f"make_posteriors.py {OUR_UBM} data/train",
        }[number].split()
        self._wait_for([f"{_step(script)} --nj={self.cores} {shlex.join(arguments)}"])

    def results(self) -> Iterator[Result]:
        if not shutil.which("compute-mfcc-feats"):
            raise UserError("Kaldi's programs are not on the PATH.")
        stages = []
        for stage in (self._features, self._ubm, self._posteriors):
            stages.append(stage())
            yield stages[-1]
        ours, theirs = np.sum([(stage.our_seconds, stage.peer_seconds) for stage in stages], axis=0)
        yield Result(f"stages 1 to 3, by {self.way}", "Kaldi", ours, theirs, "the sum of the three")

    def _in_jobs(self, command: str) -> None:
        self._wait_for([command.replace("{job}", str(job)) for job in range(self.cores)])

    def _wait_for(self, commands: list[str]) -> None:
        with open(self.folder / "said", "w+") as log:
            jobs = [subprocess.Popen(c, shell=True, cwd=self.folder, stderr=log) for c in commands]
            if max(abs(job.wait()) for job in jobs):
                log.seek(0)
                raise UserError(f"{commands[0]} failed:\n{log.read()[-2000:]}")

    def _clear(self, pattern: str) -> None:
        for path in self.folder.glob(pattern):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _race(self, number: int, command: str, jobs: bool, made: tuple[str, str]) -> list[float]:
        """Our stage and Kaldi's command, each after the removal of what it `made` before."""

        def reset(side: int) -> None:
            self._clear(made[side])
            if (number, side) == (1, 0):
                self.prepare()

        sides = race(
            lambda: self.stage(number),
            lambda: self._in_jobs(command) if jobs else self._wait_for([command]),
            rounds=self.bench.rounds,
            reset=reset,
        )
        return [side.seconds for side in sides]

    def _features(self) -> Result:
        self.prepare()
        recordings = {k: v for d in self.dirs for k, v in DataDir(d).table("wav.scp").items()}
        for job, keys in enumerate(Runner(self.cores).split(sorted(recordings))):
            write_table(self.folder / f"wav.{job}.scp", {key: recordings[key] for key in keys})
        command = (
            "compute-mfcc-feats --config=conf/mfcc.conf --dither=0"
            " scp:wav.{job}.scp ark:mfcc.{job}.ark &&"
            " compute-vad --config=conf/vad.conf ark:mfcc.{job}.ark ark:vad.{job}.ark"
        )
        ours, theirs = self._race(1, command, jobs=True, made=("data", "mfcc.*.ark"))
        gaps, other_votes = (
            np.concatenate(list(self._gaps(*names)))
            for names in (("feats", "mfcc"), ("vad", "vad"))
        )
        far, flipped = int((gaps > 0.01).sum()), int(other_votes.sum())
        check = (
            f"of {len(gaps):,} frames, {far} differ by over 0.01 (at most {gaps.max():.3f}),"
            f" {flipped} in voice activity"
        )
        work, peer = f"stage 1, by {self.way}", "compute-mfcc-feats, compute-vad"
        return Result(work, peer, ours, theirs, check, far + flipped < 1e-4 * len(gaps))

    def _gaps(self, table: str, archive: str) -> Iterator[Array]:
        tables = [ScpTable(path / f"{table}.scp") for path in self.dirs]
        holder = {key: each for each in tables for key in each}
        for job in range(self.cores):
            for key, theirs in read_arrays(f"ark:{self.folder}/{archive}.{job}.ark"):
                yield np.abs(holder[key][key] - theirs).reshape(len(theirs), -1).max(axis=1)

    def _write_frames(self) -> None:
        """Kaldi's input: <set>.<job>.frames."""
        for path in self.dirs:
            table = FrameTable(DataDir(path), FrameOptions())
            for job, utts in enumerate(Runner(self.cores).split(list(table))):
                with table_writer(f"ark:{self.folder}/{path.name}.{job}.frames") as write:
                    for utt in utts:
                        if not isinstance(frames := table.attempt(utt), UserError):
                            write(utt, frames)

    @cached_property
    def sample(self) -> Array:
        """The frames on which the UBMs are compared."""
        table = FrameTable(DataDir(self.dirs[0]), FrameOptions())
        return sample_frames(table, UBM.num_frames, seed=1)

    def against(self, peer: str, ours: float, theirs: float, their_ubm: DiagGmm) -> Result:
        ubms = DiagGmm(*read_diag_gmm(self.folder / OUR_UBM)), their_ubm
        our_fit, their_fit = (ubm.log_likelihoods(self.sample).mean() for ubm in ubms)
        check = f"log-likelihood a frame {our_fit:.2f}, against {their_fit:.2f}"
        return Result(
            f"stage 2, by {self.way}", peer, ours, theirs, check, our_fit > their_fit - 0.1
        )

    def _ubm(self) -> Result:
        self._write_frames()
        command = (
            f"gmm-global-init-from-feats --num-gauss={UBM.num_gauss} --num-iters={PEER_ITERS}"
            f" --num-frames={UBM.num_frames} --num-threads={self.cores}"
            " 'ark:cat train.*.frames |' kaldi.dubm"
        )
        ours, theirs = self._race(2, command, jobs=False, made=("exp/ubm", "kaldi.dubm"))
        ubm = DiagGmm(*read_diag_gmm(self.folder / "kaldi.dubm"))
        return self.against("gmm-global-init-from-feats", ours, theirs, ubm)

    def _posteriors(self) -> Result:
        command = " && ".join(
            f"gmm-global-get-post --n=20 {OUR_UBM} ark:{stem}.frames ark:{stem}.post"
            for stem in (name + ".{job}" for name in self.sets)
        )
        ours, theirs = self._race(3, command, jobs=True, made=("exp/ubm/t*", "*.post"))
        archive = "exp/ubm/train/archives/post.1.ark"
        return self._beside_kaldi(f"stage 3, by {self.way}", ours, theirs, archive)

    def table_to_table(self, theirs: float) -> Result:
        """From Kaldi's own input to the same output."""
        command = (
            f"{_step('make_posteriors.py')} {OUR_UBM} ark:train.{{job}}.frames ark:{{job}}.ark"
        )
        (ours,) = self.bench.race(lambda: self._in_jobs(command))
        return self._beside_kaldi("posteriors, table to table", ours.seconds, theirs, "0.ark")

    def _beside_kaldi(self, work: str, ours: float, theirs: float, archive: str) -> Result:
        gap = np.abs(self._first_posteriors(archive) - self._first_posteriors("train.0.post")).max()
        check = f"posteriors of 20 utterances differ by at most {gap:.4f}"
        return Result(work, "gmm-global-get-post", ours, theirs, check, gap < 0.01)

    def _first_posteriors(self, archive: str) -> Array:
        with open(self.folder / archive, "rb") as stream:
            first = islice(read_posteriors(stream, archive), 20)
            return np.vstack([posterior.dense(UBM.num_gauss) for _, posterior in first])


class Stages(Steps):
    """Our side is run.sh, on a recipe's training and test sets."""

    way, sets = "run.sh", ("train", "test")

    def prepare(self) -> None:
        data, corpus = self.bench.data, self.folder / "corpus"
        for name in ("wav.scp", "utt2spk", "spk2gender"):
            write_table(corpus / name, data.table(name))
        write_table(corpus / "utt2age", data.labels("age"))
        self.stage(0)

    def stage(self, number: int) -> None:
        recipe = self.bench.recipe or ("--egs=kaldi", f"--corpus={self.folder / 'corpus'}")
        stages = f"--stage={number}", f"--stop-stage={number}"
        where = f"--work={self.folder}", f"--nj={self.cores}"
        output("bash", recipes_root() / "run.sh", *recipe, *stages, *where)


def _step(script: str) -> str:
    return shlex.join([sys.executable, str(recipes_root() / "steps" / script)])


def steps(bench: Bench) -> Iterator[Result]:
    side, results = Steps(bench), []
    for result in side.results():
        results.append(result)
        yield result
    yield side.table_to_table(theirs=results[2].peer_seconds)


def stages(bench: Bench) -> Iterator[Result]:
    # run.sh remembers its last run, which should stay the user's.
    last_run = recipes_root() / LAST_RUN
    before = last_run.read_bytes() if last_run.exists() else None
    try:
        yield from Stages(bench).results()
    finally:
        last_run.write_bytes(before) if before else last_run.unlink(missing_ok=True)


def scikit_learn(bench: Bench) -> Iterator[Result]:
    from sklearn.mixture import GaussianMixture

    side = Steps(bench)
    side.prepare()
    side.stage(1)
    (ours,) = race(lambda: side.stage(2), rounds=1)
    frames = side.sample
    peer = GaussianMixture(
        UBM.num_gauss,
        covariance_type="diag",
        max_iter=PEER_ITERS,
        reg_covar=UBM.variance_floor,
        init_params="random_from_data",
        random_state=0,
    )
    # It warns that it has not converged.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(bench.cores):
        (theirs,) = race(lambda: peer.fit(frames), rounds=1)
    ubm = DiagGmm(peer.weights_, peer.means_, peer.covariances_)
    yield side.against("scikit-learn (fit alone)", ours.seconds, theirs.seconds, ubm)
