#!/usr/bin/env python3
"""Make a data directory, with no audio, from a table of vowels that were measured elsewhere.

steps/import_vowels.py --targets height formants.csv data/measured
steps/run_vowel_ridge.py --targets height exp/vowel_ridge data/measured

The table has a row a token. It needs the columns speaker, vowel, F1, F2, F3 and one for each
target; sex (or gender), utterance, start, end, f0 and F4 are used if present.
"""

import logging
from pathlib import Path

from spkprofile.cli.step import Parser, run
from spkprofile.corpora.corpus import About, Corpus
from spkprofile.corpora.labels import attach_labels
from spkprofile.corpora.sheet import SheetOptions, read_sheet
from spkprofile.corpora.split import draw_folds
from spkprofile.errors import UserError
from spkprofile.features.phones import vowel_of
from spkprofile.features.vowel_table import (
    VOWEL_TABLE,
    read_vowel_rows,
    read_vowel_table,
    write_vowel_table,
)
from spkprofile.kaldi.tables import read_table
from spkprofile.runner.fingerprints import Step
from spkprofile.targets import KNOWN_TARGETS, Target

log = logging.getLogger("spkprofile.import_vowels")


def import_table(path: Path, targets: list[Target], excluded: set[str], out: Path) -> None:
    corpus = Corpus(About(path.stem))
    tables, lines = corpus.sets["all"], dict[str, list[int]]()
    not_vowels, left_out = set(), set()
    for number, row in read_vowel_rows(path):
        utt, speaker = row["utterance"], row["speaker"]
        if speaker.casefold() in excluded:
            left_out.add(speaker)
        elif not vowel_of(row.get("vowel", "")):
            not_vowels.add(repr(row.get("vowel", "")))
        elif tables["utt2spk"].setdefault(utt, speaker) == speaker:
            lines.setdefault(utt, []).append(number)
        else:
            raise UserError(f"{path} line {number}: {utt} has two speakers. Make its name unique.")
    corpus.count("Labels that are not vowels, whose rows are left out", not_vowels)
    corpus.count("Speakers left out as asked", left_out)
    options = SheetOptions(targets, accept=tuple(target.name for target in targets))
    attach_labels(corpus, read_sheet(path, options), options, lines)
    if absent := [target.name for target in targets if not tables.labelled(target.name)]:
        raise UserError(f"{path}: no vowel has a {absent[0]}. Add that column, or see --targets.")
    labelled = {speaker for target in targets for speaker in tables.labelled(target.name)}
    tables["spk2fold"] = draw_folds(tables, labelled, corpus.notes.append)
    tables.write(out)
    tokens = {utt: rows for utt, rows in read_vowel_table(path).items() if utt in lines}
    write_vowel_table(out / VOWEL_TABLE, tokens, tables["utt2spk"])
    for note in corpus.notes:
        log.warning("%s", note)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("table", type=Path, help="with tabs, commas or semicolons")
    parser.add_argument("out", type=Path, help="the data directory to write")
    parser.add_targets()
    parser.add_argument(
        "--exclude", type=Path, metavar="FILE", help="speakers to leave out, first on each line"
    )
    args = parser.parse_args()
    targets = [KNOWN_TARGETS.get(name, Target(name)) for name in args.targets]
    excluded = {name.casefold() for name in read_table(args.exclude)} if args.exclude else set()
    step = Step("import", args.out, [args.table], {"targets": targets, "without": sorted(excluded)})
    if step.due():
        with step.staging() as out:
            import_table(args.table, targets, excluded, out)


if __name__ == "__main__":
    run(main)
