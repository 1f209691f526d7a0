"""Stages 1 to 3 beside Kaldi's programs, as whole processes on the same cores.

Kaldi is given its frames with differences, normalisation and selection already done, off the
clock. Our steps do that work on the clock, and stage 3 also writes its statistics.
"""

import shlex
import shutil
import subprocess
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.race import Result, race
from spkprofile.arrays import Array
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

UBM = UbmOptions()
PEER_ITERS = 20  # as in Kaldi's sid/train_diag_ubm.sh; the likelihoods are compared


@dataclass(frozen=True)
class Pipeline:
    source: DataDir
    folder: Path
    cores: int
    rounds: int
    with_scikit_learn: bool

    def results(self) -> Iterator[Result]:
        if not shutil.which("compute-mfcc-feats"):
            raise UserError("Kaldi's programs are not on the PATH.")
        stages = [self._features()]
        yield stages[0]
        frames = self._write_frames()
        stages.append(self._mixture(frames))
        yield stages[1]
        if self.with_scikit_learn:
            yield self._scikit_learn(stages[1].our_seconds, frames)
        alone, whole = self._posteriors()
        stages.append(whole)
        yield from (alone, whole)
        ours, theirs = np.sum([(stage.our_seconds, stage.peer_seconds) for stage in stages], axis=0)
        yield Result("stages 1 to 3", "Kaldi", ours, theirs, "the sum of the three")

    def _step(self, script: str, *arguments: str) -> None:
        command = [str(recipes_root() / "steps" / script), f"--nj={self.cores}", *arguments]
        self._wait_for([shlex.join([sys.executable, *command])])

    def _in_jobs(self, command: str) -> None:
        self._wait_for([command.replace("{job}", str(job)) for job in range(self.cores)])

    def _wait_for(self, commands: list[str]) -> None:
        with open(self.folder / "log", "w+") as log:
            jobs = [subprocess.Popen(c, shell=True, cwd=self.folder, stderr=log) for c in commands]
            if max(abs(job.wait()) for job in jobs):
                log.seek(0)
                raise UserError(f"{commands[0]} failed:\n{log.read()[-2000:]}")

    def _clear(self, pattern: str) -> None:
        for path in self.folder.glob(pattern):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _features(self) -> Result:
        recordings = self.source.table("wav.scp")
        for job, keys in enumerate(Runner(self.cores).split(sorted(recordings))):
            write_table(self.folder / f"wav.{job}.scp", {key: recordings[key] for key in keys})
        for name in ("mfcc.conf", "vad.conf"):
            shutil.copy(recipes_root() / "conf" / name, self.folder)

        def reset(side: int) -> None:
            self._clear(("train", "mfcc.*.ark")[side])
            write_table(self.folder / "train/wav.scp", recordings)

        times = race(
            lambda: self._step(
                "make_mfcc.py", "--config=mfcc.conf", "--vad-config=vad.conf", "train"
            ),
            lambda: self._in_jobs(
                "compute-mfcc-feats --config=mfcc.conf --dither=0"
                " scp:wav.{job}.scp ark:mfcc.{job}.ark &&"
                " compute-vad --config=vad.conf ark:mfcc.{job}.ark ark:vad.{job}.ark"
            ),
            rounds=self.rounds,
            reset=reset,
        )
        gaps, other_votes = (
            np.concatenate(list(self._gaps(*names)))
            for names in (("feats", "mfcc"), ("vad", "vad"))
        )
        far, flipped = int((gaps > 0.01).sum()), int(other_votes.sum())
        check = (
            f"of {len(gaps):,} frames, {far} differ by over 0.01 (at most {gaps.max():.3f}),"
            f" {flipped} in voice activity"
        )
        return Result(
            "stage 1",
            "compute-mfcc-feats, compute-vad",
            times[0],
            times[1],
            check,
            far + flipped < 1e-4 * len(gaps),
        )

    def _gaps(self, table: str, archive: str) -> Iterator[Array]:
        ours = ScpTable(self.folder / f"train/{table}.scp")
        for job in range(self.cores):
            for key, theirs in read_arrays(f"ark:{self.folder}/{archive}.{job}.ark"):
                yield np.abs(ours[key] - theirs).reshape(len(theirs), -1).max(axis=1)

    def _write_frames(self) -> Array:
        """Writes Kaldi's input, and returns a sample on which to compare the mixtures."""
        table = FrameTable(DataDir(self.folder / "train"), FrameOptions())
        for job, utts in enumerate(Runner(self.cores).split(list(table))):
            with table_writer(f"ark:{self.folder}/frames.{job}.ark") as write:
                for utt in utts:
                    if not isinstance(frames := table.attempt(utt), UserError):
                        write(utt, frames)
        return sample_frames(table, UBM.num_frames, seed=1)

    def _likelihood(self, name: str, frames: Array) -> float:
        return float(DiagGmm(*read_diag_gmm(self.folder / name)).log_likelihoods(frames).mean())

    def _against(self, peer: str, times: list[float], theirs: float, frames: Array) -> Result:
        ours = self._likelihood("ubm/final.dubm", frames)
        check = f"log-likelihood a frame {ours:.2f}, against {theirs:.2f}"
        return Result("stage 2", peer, times[0], times[1], check, ours > theirs - 0.1)

    def _mixture(self, frames: Array) -> Result:
        command = (
            f"gmm-global-init-from-feats --num-gauss={UBM.num_gauss} --num-iters={PEER_ITERS}"
            f" --num-frames={UBM.num_frames} --num-threads={self.cores}"
            " 'ark:cat frames.*.ark |' kaldi.dubm"
        )
        times = race(
            lambda: self._step("train_ubm.py", "train", "ubm"),
            lambda: self._wait_for([command]),
            rounds=self.rounds,
            reset=lambda side: self._clear(("ubm", "kaldi.dubm")[side]),
        )
        return self._against(
            "gmm-global-init-from-feats", times, self._likelihood("kaldi.dubm", frames), frames
        )

    def _scikit_learn(self, our_seconds: float, frames: Array) -> Result:
        from sklearn.mixture import GaussianMixture

        peer = GaussianMixture(
            UBM.num_gauss,
            covariance_type="diag",
            max_iter=PEER_ITERS,
            reg_covar=UBM.variance_floor,
            init_params="random_from_data",
            random_state=0,
        )
        # It warns that it has not converged.
        with warnings.catch_warnings(action="ignore"), threadpool_limits(self.cores):
            (seconds,) = race(lambda: peer.fit(frames), rounds=1)
        theirs = (
            DiagGmm(peer.weights_, peer.means_, peer.covariances_).log_likelihoods(frames).mean()
        )
        return self._against("scikit-learn (fit alone)", [our_seconds, seconds], theirs, frames)

    def _posteriors(self) -> tuple[Result, Result]:
        """From Kaldi's own input to the same output; and stage 3, with all its further work."""
        script = shlex.join([sys.executable, str(recipes_root() / "steps/make_posteriors.py")])
        ours, theirs, alone = race(
            lambda: self._step("make_posteriors.py", "ubm/final.dubm", "train"),
            lambda: self._in_jobs(
                "gmm-global-get-post --n=20 ubm/final.dubm ark:frames.{job}.ark ark:post.{job}.ark"
            ),
            lambda: self._in_jobs(
                script + " ubm/final.dubm ark:frames.{job}.ark ark:our.{job}.ark"
            ),
            rounds=self.rounds,
            reset=lambda side: self._clear(("ubm/train", "post.*.ark", "our.*.ark")[side]),
        )

        def result(work: str, seconds: float, archive: str) -> Result:
            gap = np.abs(
                self._first_posteriors(archive) - self._first_posteriors("post.0.ark")
            ).max()
            check = f"posteriors of 20 utterances differ by at most {gap:.4f}"
            return Result(work, "gmm-global-get-post", seconds, theirs, check, gap < 0.01)

        return (
            result("posteriors alone", alone, "our.0.ark"),
            result("stage 3", ours, "ubm/train/archives/post.1.ark"),
        )

    def _first_posteriors(self, archive: str) -> Array:
        with open(self.folder / archive, "rb") as stream:
            first = islice(read_posteriors(stream, archive), 20)
            return np.vstack([posterior.dense(UBM.num_gauss) for _, posterior in first])
