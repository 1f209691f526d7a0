#!/usr/bin/env python3
"""Train and decode the joint network, one for each sex.

  steps/run_joint_net.py --windowed exp/dnn_seg_pred \\
    exp/ubm exp/gmm_ubm_svr exp/posterior_net exp/dnn_var_pred data/train data/test

OUT gets the estimates from whole utterances. An interrupted run resumes from its last epoch.
"""

import shutil
from pathlib import Path

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.extractors.frame_table import FrameTable
from spkprofile.extractors.ubm import FRAME_OPTIONS
from spkprofile.features.frames import FrameOptions
from spkprofile.kaldi.datadir import DataDir
from spkprofile.models.network_options import JointNetOptions
from spkprofile.runner.fingerprints import Step
from spkprofile.settings import read_settings
from spkprofile.systems.driver import Driver, Inputs, sex_group_batches
from spkprofile.systems.joint import WINDOWED, Joint, Start


def publish_windowed(source: Path, system: Path) -> None:
    """One pass gives both kinds of estimate, but each is scored as a system of its own."""
    step = Step(f"decode_{source.name}", system, [source])
    if step.due():
        with step.staging() as out:
            (out / source.name).mkdir()
            for table in source.glob(f"*_{WINDOWED}"):
                shutil.copyfile(table, out / source.name / table.name.removesuffix(f"_{WINDOWED}"))


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("ubm", type=Path, help="the folder that holds <set>/stats.scp")
    parser.add_argument("svr", type=Path, help="the SVR system to start from")
    parser.add_argument("posterior_net", type=Path, help="the posterior network's folder")
    parser.add_system()
    parser.add_argument("--windowed", type=Path, help="a folder for the estimates from windows")
    parser.add_argument("--folds", action="store_true", help="also estimate out of fold (slow)")
    parser.add_device()
    parser.add_settings(JointNetOptions())
    args = parser.parse_args()
    stats, conf = Inputs.scp(args.ubm, "stats.scp"), args.posterior_net / FRAME_OPTIONS
    frames = Inputs(
        lambda data: [conf, *stats.files(data), *FrameTable.files(data)],
        lambda data: FrameTable(data, read_settings(FrameOptions(), conf)).restricted_to(
            stats.read(data)
        ),
    )
    train = DataDir(args.train)
    start = Start(
        args.posterior_net / "final.safetensors",
        args.svr / "model",
        args.ubm / train.name / "stats.scp",
        lambda: sex_group_batches(train, frames.read(train), args.targets),
        train.table("spk2fold"),
    )
    Driver(
        Joint(settings(args, JointNetOptions()), args.seed, start),
        frames,
        args.out,
        args.targets,
        runner(args),
        also_reads=[start.posterior_net, start.svrs],
        cross_validate=args.folds,
        device=args.device,
    ).run(args.train, args.tests)
    if args.windowed:
        for name in ["oof", *(DataDir(test).name for test in args.tests)]:
            publish_windowed(args.out / name, args.windowed)


if __name__ == "__main__":
    run(main)
