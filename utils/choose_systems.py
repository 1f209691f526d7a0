#!/usr/bin/env python3
"""Print the systems that a run leaves out, given its --systems. utils/recipe.sh calls this.

What the papers' systems need of one another is in the stage list, beside each stage.
"""

import re

from spkprofile.cli.step import Parser, run
from spkprofile.errors import UserError
from spkprofile.systems.registry import (
    COMBINED,
    FROM_VOWEL_TABLE,
    KERNEL,
    SEX,
    SYSTEMS,
    of_shared_pass,
    stackable,
)

ENCODER, JOINT, VOICE = "encoder", "dnn_var_pred", "voice"
OTHER_FOLDERS = (SEX, "ubm", "posterior_net", "model", "report", "log")


def check_names(vectors: list[str]) -> None:
    taken = {*SYSTEMS, *OTHER_FOLDERS} - {ENCODER}
    for name in vectors:
        if name in taken or not re.fullmatch(r"\w[\w.+-]*", name):
            raise UserError(
                f"--embeddings: {name!r} is taken, or cannot name a system. Give NAME=SCP, with"
                " another name of letters, digits and _."
            )
        taken.add(name)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("systems", nargs="*", help="those asked for (default: all)")
    parser.add_argument("--vectors", action="append", default=[], help="a system on embeddings")
    parser.add_argument("--joint-folds", action="store_true", help="the joint network is stacked")
    args = parser.parse_args()
    check_names(args.vectors)
    known = list(dict.fromkeys([*(name for name in SYSTEMS if name != ENCODER), *args.vectors]))
    for name in args.systems:
        if name not in known:
            why = "needs --encoder" if name == ENCODER else f"is not one of {', '.join(known)}"
            raise UserError(f"--systems: {name} {why}.")
    chosen = set(args.systems or known)
    if COMBINED in chosen:
        unstacked = {FROM_VOWEL_TABLE, *[JOINT] * (not args.joint_folds)}
        chosen |= {*stackable(), *args.vectors} - unstacked
    if KERNEL in chosen:
        chosen |= {"supervector", ENCODER}
    if chosen & {*of_shared_pass()}:
        chosen.add(VOICE)  # whose statistics also give the sex
    print(*(name for name in known if name not in chosen))


if __name__ == "__main__":
    run(main)
