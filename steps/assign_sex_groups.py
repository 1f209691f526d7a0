#!/usr/bin/env python3
"""Write spk2cohort, which says whose models each speaker gets: m, f or all.

A speaker missing from spk2gender gets a sex estimated from the voice. Where too few training
speakers have one to learn from, everyone is in the sex group `all`.
"""

from functools import partial

from spkprofile.cli.step import Parser, run, runner
from spkprofile.extractors.frame_table import FrameTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import write_table
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Runner
from spkprofile.systems.sex_groups import assign_sex_groups, known_sexes


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("train", help="the training directory")
    parser.add_argument("tests", nargs="*", help="further data directories")
    parser.add_jobs()
    args = parser.parse_args()
    train = DataDir(args.train)
    for data in [train, *map(DataDir, args.tests)]:
        files = [each / table for each in (train, data) for table in ("utt2spk", "spk2gender")]
        all_known = known_sexes(data).keys() == set(data.utt2spk.values())
        if not all_known:
            files += [
                path for d in (train, data) for path in (*FrameTable.files(d), *d.audio_files())
            ]
        step = Step("cohorts", data.path, files, products=["spk2cohort"])
        if step.due():
            with step.staging() as out:
                jobs = Runner() if all_known else runner(args)
                sex_groups = jobs.call(partial(assign_sex_groups, train, data), step.log_path)
                write_table(out / "spk2cohort", sex_groups)


if __name__ == "__main__":
    run(main)
