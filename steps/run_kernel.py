#!/usr/bin/env python3
"""Train and decode one kernel regression on the inputs of several systems, which lie beside OUT.

steps/run_kernel.py --sources "voice supervector encoder" exp/kernel data/train data/test
"""

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.kaldi.datadir import DataDir
from spkprofile.systems.driver import Driver
from spkprofile.systems.kernel import Kernel, KernelOptions
from spkprofile.systems.sources import Sources


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument(
        "--sources", type=str.split, default="voice supervector", help="(default: %(default)r)"
    )
    parser.add_system()
    parser.add_settings(KernelOptions())
    args = parser.parse_args()
    options, tables = settings(args, KernelOptions()), Sources(args.out.parent, args.sources)
    layout = tables.kernel_layout(DataDir(args.train), options)
    Driver(
        Kernel(layout, args.seed),
        tables.inputs(Kernel),
        args.out,
        args.targets,
        runner(args),
        facts=tables.facts(),
    ).run(args.train, args.tests)


if __name__ == "__main__":
    run(main)
