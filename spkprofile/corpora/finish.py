"""From what a preparation script wrote to the data directories of a recipe."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from spkprofile.corpora.corpus import About, Corpus
from spkprofile.corpora.kaldi import add_data_dirs
from spkprofile.corpora.sheet import SheetOptions
from spkprofile.corpora.split import USUAL_FOLDS, FoldOptions, draw_folds, draw_test
from spkprofile.corpora.survey import count_rates, survey
from spkprofile.errors import UserError
from spkprofile.kaldi.copies import Copies
from spkprofile.kaldi.edit import Tables, combine
from spkprofile.kaldi.validate import check_data_dir, check_split, refuse
from spkprofile.targets import KNOWN_TARGETS, Target
from spkprofile.text import some_of

FEW_SPEAKERS = 40
DERIVED = ("spk2fold", "spk2cohort")

log = logging.getLogger(__name__)


def read_sets(prepared: Path, targets: Sequence[Target]) -> dict[str, Tables]:
    """The script's data directories, checked."""
    folders = sorted(path.parent for path in prepared.glob("*/utt2spk"))
    names = {folder.name for folder in folders}
    if ("all" in names) == ("train" in names) or {"all", "test"} <= names:
        raise UserError(
            "The preparation script must write either OUT/all or OUT/train and OUT/test, each"
            f" with utt2spk and wav.scp. It wrote {some_of(sorted(names)) or 'neither'}."
        )
    problems = [p for folder in folders for p in check_data_dir(folder, targets, tidy=False)]
    refuse([problem.replace(f"{prepared}/", "the prepared ") for problem in problems])
    sets = {folder.name: Tables.read(folder) for folder in folders}
    return {name: tables.subset(tables["utt2spk"]) for name, tables in sets.items()}


def read_test_sets(
    folders: Sequence[Path], taken: Sequence[str], targets: Sequence[Target]
) -> dict[str, Tables]:
    """Further directories to score, each under its own name or, if that is taken, a longer one."""
    sets: dict[str, Tables] = {}
    for folder in folders:
        parts = ["_".join(part.split()) for part in folder.resolve().parts[1:]]
        names = ("_".join(parts[start:]) for start in reversed(range(len(parts))))
        name = next((name for name in names if name not in (*taken, *sets)), None)
        if not name or not folder.is_dir():
            raise UserError(
                f"--test-sets: {folder} is not a data directory with a name of its own."
            )
        corpus = Corpus(About(name))
        add_data_dirs(corpus, {name: folder}, SheetOptions(targets), folder)
        sets |= corpus.sets
        for note in corpus.notes:
            log.warning("%s", note)
    return sets


def pool(sets: dict[str, Tables]) -> dict[str, Tables]:
    """For cross-validation: all of a corpus's own sets as one."""
    refuse(check_split(sets))
    for tables in sets.values():
        for derived in DERIVED:
            tables.pop(derived, None)
    return {"all": combine(sets)}


def finish(
    sets: dict[str, Tables],
    targets: Sequence[Target],
    folds: FoldOptions = USUAL_FOLDS,
    cross_validate: bool = False,
) -> dict[str, Tables]:
    """`train` with its folds, `test` and the other sets, in that order."""
    others = dict(sets)
    train = others.pop("all", None) or others.pop("train")
    # Any known label counts, so that the split does not change with --targets.
    names = {*KNOWN_TARGETS, *(target.name for target in targets)}
    labelled = {speaker for name in names for speaker in train.labelled(name)}
    if "test" not in others and not cross_validate:
        train, others["test"] = draw_test(train, labelled)
        log.warning("The corpus has no test speakers, so a quarter of each sex were drawn.")
    done = {"train": train} | {name: others[name] for name in sorted(others, key="test".__ne__)}
    refuse(check_split(done))
    for name, tables in list(done.items()):
        for derived in DERIVED:
            tables.pop(derived, None)
        if name != "train" and (copies := Copies(tables).utts):
            done[name] = tables.subset(tables["utt2spk"].keys() - copies)
            log.warning("%s: %d perturbed copies are left out.", name, len(copies))
    labelled &= set(train["utt2spk"].values())
    train["spk2fold"] = draw_folds(train, labelled, log.warning, folds)
    for name, tables in done.items():
        _describe(name, tables, targets)
    people = len(set(Copies(train).person.values()))
    if people < FEW_SPEAKERS:
        log.warning("With %d training speakers, the scores say little about the methods.", people)
    _describe_audio(done)
    return done


def _describe(name: str, tables: Tables, targets: Sequence[Target]) -> None:
    speakers = tables.spk2utt()
    if not speakers:
        raise UserError(f"{name}: every utterance is a perturbed copy. Test on the originals.")
    sexes = Counter(tables["spk2gender"].get(speaker, "of unknown sex") for speaker in speakers)
    counts = ", ".join(f"{count} {sex}" for sex, count in sorted(sexes.items()))
    utts = len(tables["utt2spk"])
    log.info("%s: %d utterances of %d speakers (%s).", name, utts, len(speakers), counts)
    for target in targets:
        if missing := sorted(speakers.keys() - tables.labelled(target.name)):
            log.warning(
                "%s: no %s for %d of %d speakers (%s).",
                *(name, target.name, len(missing), len(speakers), some_of(missing)),
            )


def _describe_audio(sets: dict[str, Tables]) -> None:
    rates: Counter[int] = Counter()
    for name, tables in sets.items():
        entries = tables["wav.scp"].values()
        for note in survey(name, entries):
            log.warning("%s", note)
        rates += count_rates(entries)
    if len(rates) > 1:
        log.warning(
            "Sample rates differ (%s). Stage 1 resamples them all to conf/mfcc.conf's rate.",
            ", ".join(f"{count} at {rate} Hz" for rate, count in sorted(rates.items())),
        )


def labelled_targets(
    sets: dict[str, Tables], targets: Sequence[Target], required: bool
) -> list[Target]:
    """Those with labels to train on. If they are `required`, that has to be all of them."""
    train = sets.get("all") or sets["train"]
    found = [target for target in targets if train.labelled(target.name)]
    if found and (len(found) == len(targets) or not required):
        return found
    missing = [target.name for target in targets if target not in found]
    present = sorted(name for name, table in train.items() if table and name[3:4] == "2")
    raise UserError(
        f"No training speaker has a label for {some_of(missing)}: that takes a table such as"
        f" spk2{missing[0]} or utt2{missing[0]}, or a column of a label sheet. The corpus gave"
        f" {', '.join(present)}. Choose what to estimate with --targets."
    )
