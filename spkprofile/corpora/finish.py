"""From what a preparation script wrote to the data directories of a recipe."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean, median

from spkprofile.corpora.labelled import is_data_dir, read_labelled
from spkprofile.corpora.overlap import shared_recordings
from spkprofile.corpora.sheet import SheetOptions
from spkprofile.corpora.split import USUAL_FOLDS, FoldOptions, draw_folds, draw_test
from spkprofile.corpora.survey import count_rates, survey
from spkprofile.corpora.table import TableOptions
from spkprofile.errors import UserError
from spkprofile.kaldi.copies import Copies
from spkprofile.kaldi.edit import Tables, combine
from spkprofile.kaldi.labels import agrees
from spkprofile.kaldi.validate import check_data_dir, check_split, first_few, refuse
from spkprofile.targets import KNOWN_TARGETS, NO_UNIT, RANGE_SUFFIX, Target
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
    folders: Sequence[Path], taken: Sequence[str], options: SheetOptions, table: TableOptions
) -> dict[str, Tables]:
    """Further directories to score, each under its own name or, if that is taken, a longer one."""
    sets: dict[str, Tables] = {}
    for folder in folders:
        parts = ["_".join(part.split()) for part in folder.resolve().parts[1:]]
        names = ("_".join(parts[start:]) for start in reversed(range(len(parts))))
        name = next((name for name in names if name not in (*taken, *sets)), None)
        if not name:
            raise UserError(f"--test-sets: {folder} has no name of its own. Is it given twice?")
        try:
            sets[name] = read_labelled(folder, options, table)
        except UserError as error:
            script = "kaldi" if is_data_dir(folder) else "table"
            advice = (
                f"\n  To give options for this set alone, run local/prepare_{script}.py [options]"
                f" {folder} OUT, and pass OUT/all."
            )
            raise UserError(f"--test-sets: {error}{advice * (' --' in str(error))}") from None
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
        for target in targets:
            _drop_speakers_means(tables, target.name)
        if name != "train" and (copies := Copies(tables).utts):
            done[name] = tables.subset(tables["utt2spk"].keys() - copies)
            log.warning("%s: %d perturbed copies are left out.", name, len(copies))
    labelled &= set(train["utt2spk"].values())
    train["spk2fold"] = draw_folds(train, labelled, log.warning, folds)
    apart = dict(done)
    if cross_validate:
        apart |= _by_fold(apart.pop("train"))
    refuse(first_few(shared_recordings(apart, log.warning), "The sets"))
    for name, tables in done.items():
        _describe(name, tables, targets)
    people = len(set(Copies(train).person.values()))
    if people < FEW_SPEAKERS:
        log.warning("With %d training speakers, the scores say little about the methods.", people)
    _describe_audio(done)
    return done


def _drop_speakers_means(tables: Tables, target: str) -> None:
    """A mean in spk2<target> would not be that of a subset's utterances, and nothing reads it."""
    by_speaker = tables[f"spk2{target}"]
    for utt, label in tables[f"utt2{target}"].items():
        speaker = tables["utt2spk"][utt]
        if speaker in by_speaker and not agrees(float(by_speaker[speaker]), float(label)):
            del by_speaker[speaker]


def _by_fold(train: Tables) -> dict[str, Tables]:
    folds = train["spk2fold"]
    return {
        f"fold {fold}": train.of_speakers(speaker for speaker in folds if folds[speaker] == fold)
        for fold in sorted(set(folds.values()))
    }


def summarise_labels(sets: dict[str, Tables], targets: Sequence[Target]) -> Iterator[str]:
    """Each target's least, median and greatest by sex, over the speakers of each set."""
    for (name, tables), target in product(sets.items(), targets):
        by_utt, by_speaker = tables[f"utt2{target.name}"], tables[f"spk2{target.name}"]
        values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for utt, speaker in tables["utt2spk"].items():
            if label := by_utt.get(utt) if by_utt else by_speaker.get(speaker):
                sex = tables["spk2gender"].get(speaker, "sex unknown")
                values[sex][speaker].append(float(label))
        parts = [
            f"{sex} {min(map(min, own.values())):.4g}, {median(map(fmean, own.values())):.4g},"
            f" {max(map(max, own.values())):.4g}"
            for sex, own in sorted(values.items())
        ]
        ranged = any(tables[f"{level}2{target.name}{RANGE_SUFFIX}"] for level in ("spk", "utt"))
        unit = f" in {target.unit}" * (target.unit != NO_UNIT) + ", midpoints of ranges" * ranged
        if parts:
            yield f"{name}: {target.name}{unit} (least, median, greatest): {'; '.join(parts)}."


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
            "Sample rates differ (sampled: %s). Stage 1 resamples all to conf/mfcc.conf's rate.",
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
