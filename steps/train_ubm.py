#!/usr/bin/env python3
"""Train the universal background model, or borrow one.

Writes OUT/final.dubm in Kaldi's format, and OUT/frames.conf, which says how frames are prepared
for it. A final.dubm that you put in OUT yourself is borrowed, not replaced.
"""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from spkprofile.arrays import Array
from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.errors import UserError
from spkprofile.extractors.frame_table import FrameTable
from spkprofile.extractors.ubm import (
    FRAME_OPTIONS,
    MIXTURE,
    Ubm,
    UbmOptions,
    borrow,
    check_dimension,
    sample_frames,
    suited_to,
)
from spkprofile.features.frames import FrameOptions, runs_of
from spkprofile.kaldi.datadir import DataDir
from spkprofile.models.gmm import DiagGmm, Moments, train_gmm
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Needs, Runner
from spkprofile.runner.processes import available_cores
from spkprofile.settings import write_settings

FRAMES_AT_ONCE = 8192
UTTS_A_SUM = 128  # whatever --nj is, so that the result does not depend on it

log = logging.getLogger("spkprofile.ubm")


def train(table: FrameTable, options: UbmOptions, seed: int, jobs: Runner, logs: Path) -> DiagGmm:
    def train_on_sample() -> DiagGmm:
        frames = sample_frames(table, options.num_frames, seed)
        gmm = train_gmm(frames, options, seed, min(jobs.nj, available_cores()), rough=True)
        if len(gmm.weights) < options.num_gauss:
            log.warning("%d frames fill only %d components.", len(frames), len(gmm.weights))
        return gmm

    gmm = jobs.call(train_on_sample, logs, Needs(threads=min(jobs.nj, 4)))

    def accumulate(utts: Sequence[str]) -> tuple[list[Moments], dict[str, str]]:
        nothing, sums, lost = gmm.moments(gmm.means[:0]), [], {}

        def usable(utts: Sequence[str]) -> Iterator[Array]:
            for utt in utts:
                if isinstance(frames := table.attempt(utt), UserError):
                    lost[utt] = str(frames)
                else:
                    check_dimension(frames, gmm.means.shape[1], utt)
                    yield frames

        for first in range(0, len(utts), UTTS_A_SUM):
            runs = runs_of(usable(utts[first : first + UTTS_A_SUM]), FRAMES_AT_ONCE)
            sums.append(sum((gmm.moments(np.concatenate(run)) for run in runs), nothing))
        return sums, lost

    results = jobs.map(accumulate, jobs.split(list(table), UTTS_A_SUM), logs.with_name("acc.log"))
    table.account_for({utt: why for _, lost in results for utt, why in lost.items()})
    first, *rest = (moments for sums, _ in results for moments in sums)
    moments = sum(rest, first)
    log.debug("Log-likelihood a frame: %.3f", moments.mean_log_likelihood)
    return DiagGmm.from_moments(moments, options.variance_floor)


def find_mixture(folder: Path) -> Path | None:
    found = [path for place in ("", "*/", "exp/*/") for path in folder.glob(place + MIXTURE)]
    if len(found) > 1:
        raise UserError(f"There are both {found[0]} and {found[1]}. Choose one with --ubm.")
    return found[0] if found else None


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", help="the training directory")
    parser.add_argument("out", type=Path, help="such as exp/ubm")
    parser.add_argument("--ubm", type=Path, help="borrow this final.dubm")
    parser.add_argument("--look-in", type=Path, help="else borrow this folder's, if it has one")
    parser.add_jobs()
    parser.add_seed()
    parser.add_settings(UbmOptions())
    parser.add_settings(FrameOptions(), "frames_config")
    args = parser.parse_args()
    data, options = DataDir(args.data), settings(args, UbmOptions())
    frame_options = settings(args, FrameOptions(), "frames_config")

    files = FrameTable.files(data)
    step = Step(
        "train", args.out, files, {"ubm": options, "frames": frame_options, "seed": args.seed}
    )
    in_place = step.record.is_foreign(MIXTURE)
    borrowed = (
        args.out / MIXTURE
        if in_place
        else args.ubm or (args.look_in and find_mixture(args.look_in))
    )
    if borrowed:
        files += [borrowed, borrowed.with_name("delta_opts")]
        files += [] if in_place else [borrowed.with_name(FRAME_OPTIONS)]
        step = Step("train", args.out, files)
    if not step.due():
        return
    with step.staging() as out:
        if borrowed:
            ubm = borrow(borrowed, partial(FrameTable, data))
            write_settings(out / FRAME_OPTIONS, ubm.frame_options)
            if not in_place:
                (out / MIXTURE).write_bytes(borrowed.read_bytes())
        else:
            table = FrameTable(data, suited_to(data, frame_options))
            gmm = train(table, options, args.seed, runner(args), step.log_path)
            Ubm(gmm, table.options).save(out)


if __name__ == "__main__":
    run(main)
