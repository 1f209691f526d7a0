#!/usr/bin/env python3
"""Train and decode the systems that read steps/make_voice.py's tables, and the sex classifier.

steps/run_voice.py exp/voice exp data/train data/test

It writes a folder for each, such as OUT/voice and OUT/supervector, and OUT/sex.
"""

import logging
from pathlib import Path

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.kaldi.datadir import DataDir
from spkprofile.systems.base import System
from spkprofile.systems.driver import Driver, Inputs
from spkprofile.systems.registry import SEX, of_shared_pass, reads, system_of
from spkprofile.systems.ridge import VoiceOptions
from spkprofile.systems.sex import FEMALE, Sex, SexOptions, can_learn_sex
from spkprofile.systems.sources import Sources

log = logging.getLogger("spkprofile.run_voice")


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("folder", type=Path, help="what steps/make_voice.py wrote")
    parser.add_system()
    parser.add_argument(
        "--without", action="append", default=[], metavar="SYSTEM", help="one not to train"
    )
    parser.add_argument(
        "--sex-from",
        action="append",
        default=[],
        metavar="NAME",
        help="embeddings to help tell sex",
    )
    parser.add_settings(VoiceOptions())
    args = parser.parse_args()
    options, facts = settings(args, VoiceOptions()), Inputs.scp(args.folder, "facts.scp")

    def driver(system: System, inputs: Inputs, name: str, targets: list[str]) -> Driver:
        return Driver(system, inputs, args.out / name, targets, runner(args), facts=facts)

    if can_learn_sex(train := DataDir(args.train)):
        sources = Sources(args.folder.parent, (*SexOptions.sources, *args.sex_from))
        size = sum(map(len, sources.examples(train)[1:]))
        sex = Sex(SexOptions(sources=tuple(sources.sources), embedding_size=size), args.seed)
        # Test sets have their sex from stage 1.
        of_folds = [path for path in args.tests if (path / "spk2fold").exists()]
        driver(sex, sources.inputs(Sex), SEX, [FEMALE]).run(args.train, of_folds)
    else:
        log.info("Too few speakers of each sex are labelled, so the model will not estimate sex.")
    for name in (name for name in of_shared_pass() if name not in args.without):
        kind, inputs = system_of(name), Inputs.scp(args.folder, f"{reads(name)}.scp")
        system = kind(options if kind.Options is type(options) else None, args.seed)
        driver(system, inputs, name, args.targets).run(args.train, args.tests)


if __name__ == "__main__":
    run(main)
