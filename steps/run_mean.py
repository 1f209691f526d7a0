#!/usr/bin/env python3
"""The estimate that uses no audio: the training mean of the speaker's sex."""

from spkprofile.cli.step import Parser, run
from spkprofile.runner.jobs import Runner
from spkprofile.systems.base import Mean
from spkprofile.systems.driver import NO_INPUTS, Driver


def main() -> None:
    parser = Parser(__doc__)
    parser.add_system()
    args = parser.parse_args()
    # Too light to be worth a queue, so --cmd is not used.
    Driver(Mean(), NO_INPUTS, args.out, args.targets, Runner()).run(args.train, args.tests)


if __name__ == "__main__":
    run(main)
