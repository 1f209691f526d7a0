#!/usr/bin/env python3
"""Train a network to give the UBM's frame posteriors. Writes OUT/final.safetensors.

An interrupted run resumes from its last epoch.
"""

from pathlib import Path

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.extractors.frame_table import FrameTable
from spkprofile.extractors.ubm import FRAME_OPTIONS, Ubm
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import read_table
from spkprofile.models.network_options import PosteriorNetOptions
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Needs
from spkprofile.settings import write_settings


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("ubm", type=Path, help="such as exp/ubm, after make_posteriors.py")
    parser.add_argument("data", help="the training directory")
    parser.add_argument("out", type=Path, help="such as exp/posterior_net")
    parser.add_jobs()
    parser.add_seed()
    parser.add_device()
    parser.add_settings(PosteriorNetOptions())
    args = parser.parse_args()
    data, options = DataDir(args.data), settings(args, PosteriorNetOptions())
    usable = args.ubm / data.name / "stats.scp"
    files = [*Ubm.files(args.ubm), usable, *FrameTable.files(data)]
    step = Step("train", args.out, files, {"options": options, "seed": args.seed})
    if not step.due():
        return
    ubm = Ubm.load(args.ubm)
    frames = FrameTable(data, ubm.frame_options).restricted_to(read_table(usable))

    with step.staging() as out:

        def train() -> None:
            from spkprofile.models.posterior_net import train_posterior_net

            network, curve = train_posterior_net(
                frames, ubm.gmm, options, args.seed, args.device, step.scratch / "epoch.pt"
            )
            network.save(out / "final.safetensors", curve)

        modules = ("spkprofile.models.posterior_net",)
        needs = Needs(options.num_threads, "4G", args.device != "cpu", modules)
        runner(args).call(train, step.log_path, needs)
        write_settings(out / FRAME_OPTIONS, ubm.frame_options)


if __name__ == "__main__":
    run(main)
