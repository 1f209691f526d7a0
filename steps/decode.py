#!/usr/bin/env python3
"""Label a data directory with a saved model. It needs no labels, and is not changed.

  steps/decode.py exp/model data/new exp/new

MODEL is base, medium, large or a folder. OUT gets utt2* and spk2* for each target, for its interval
(<target>_lo, <target>_hi) and for sex, and the reason for any gap in utt2note and spk2note.
Sex is taken from spk2gender, and otherwise estimated.
"""

from pathlib import Path

from spkprofile.cli.profiling import add_directory_options, directory_of
from spkprofile.cli.step import Parser, run, runner
from spkprofile.errors import UserError
from spkprofile.evaluation.decoding import decode
from spkprofile.extractors.embedding import named_table
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import write_numbers, write_table
from spkprofile.profiler.manifest import MANIFEST, find_model
from spkprofile.runner.fingerprints import Step

TEXT_COLUMNS = ("sex", "note")
READ_TABLES = ("utt2spk", "spk2gender", "wav.scp", "segments", "feats.scp", "vad.scp", "cmvn.scp")


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("model", help="base, medium, large, or a folder such as exp/model")
    parser.add_argument("data", help="a data directory")
    parser.add_argument("out", type=Path, help="the folder to write the tables in")
    add_directory_options(parser)
    parser.add_jobs()
    args = parser.parse_args()
    data = DataDir(args.data)
    if (args.out / "utt2spk").exists():
        raise UserError(f"{args.out} is a data directory, where estimates would pass for labels.")
    files = [find_model(args.model) / MANIFEST, *(data / table for table in READ_TABLES)]
    files += [named_table(text)[1] for text in args.embeddings]
    step = Step("decode", args.out, files, {"estimate_sex": args.estimate_sex})
    if not step.due():
        return
    with step.staging() as out:
        gpu = args.device != "cpu"
        profiles = decode(lambda: directory_of(args, data), runner(args), step.log_path, gpu)
        for level, rows in profiles.items():
            for column in list(rows[0])[1:]:
                table = {row.id: row[column] for row in rows if row[column] not in (None, "")}
                write = write_table if column in TEXT_COLUMNS else write_numbers
                write(out / f"{level}2{column}", table)


if __name__ == "__main__":
    run(main)
