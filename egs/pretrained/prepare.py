#!/usr/bin/env python3
"""Pool speechocean762, the accent archive and Common Voice. The TIMIT sample is the test set.

CORPUS holds the folders speechocean762, accent_archive, common_voice and timit_sample.
"""

from spkprofile.cli.prepare import corpus_parser
from spkprofile.cli.step import run
from spkprofile.corpora.accent_archive import prepare_accent_archive
from spkprofile.corpora.common_voice import prepare_common_voice
from spkprofile.corpora.corpus import About, Corpus
from spkprofile.corpora.origins import CORPORA
from spkprofile.corpora.speechocean762 import prepare_speechocean762
from spkprofile.corpora.split import FoldOptions, draw_test
from spkprofile.corpora.timit import prepare_timit
from spkprofile.kaldi.edit import combine


def main() -> None:
    parser = corpus_parser(__doc__)
    parser.add_argument(
        "--hold-out",
        choices=["true", "false"],
        default="false",
        help="leave out the test speakers of each corpus's own recipe, and score on them",
    )
    args = parser.parse_args()
    sources = [
        prepare_speechocean762(args.corpus / "speechocean762"),
        prepare_accent_archive(args.corpus / "accent_archive", segment_seconds=0),
        prepare_common_voice(args.corpus / "common_voice"),
    ]
    described = {
        field: "; ".join(f"{getattr(each.about, field)} ({each.about.name})" for each in sources)
        for field in ("licence", "languages", "credit")
    }
    pooled = Corpus(About(", ".join(each.about.name for each in sources), False, **described))
    # Only Common Voice has this table, so each of its speakers is scored without their language.
    pooled.folds = FoldOptions(folds=10, group_by="language")
    training = {}
    for corpus in sources:
        name, sets = corpus.about.name, corpus.sets
        if everyone := sets.pop("all", None):
            sets["train"], sets["test"] = draw_test(everyone, everyone.labelled("age"))
        if args.hold_out == "true":
            pooled.sets[f"{name}_test"] = sets.pop("test")
        for part, tables in sets.items():
            tables[CORPORA] = dict.fromkeys(tables.spk2utt(), name)
            training[f"{name} {part}"] = tables
    pooled.sets["train"] = combine(training)
    pooled.sets["test"] = combine(prepare_timit(args.corpus / "timit_sample", None).sets)
    pooled.write(args.out)
    # The table of vowels names speakers without the letter for their sex.
    checked = "".join(f"{speaker[1:]}\n" for speaker in pooled.sets["test"].spk2utt())
    (args.out / "checked_speakers").write_text(checked, encoding="utf-8")


if __name__ == "__main__":
    run(main)
