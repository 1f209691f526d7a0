"""The one driver of all systems. It handles the sexes, the folds, the jobs and the tables.

<out>/model/<sex_group>.safetensors    the model for m, f or all
<out>/folds/<fold>/model/           the same, without that fold's speakers and with every variant
<out>/oof/, <out>/<set>/            utt2<target> and spk2<target>; extras as ...2<target>_<extra>
"""

import copy
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

import numpy as np

from spkprofile.arrays import Array
from spkprofile.corpora.conditions import Condition
from spkprofile.corpora.origins import CORPORA, Origins
from spkprofile.corpora.split import lacks_test_set
from spkprofile.errors import NotApplicable, UserError
from spkprofile.features.speech import Facts
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import EVERYONE, DataDir
from spkprofile.kaldi.tables import write_numbers
from spkprofile.progress import progress
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Needs, Runner
from spkprofile.systems.base import Batch, Estimates, Head, Mean, System, load_models

DECODED_AT_ONCE = 256  # utterances, rounded to whole speakers

Tables = dict[str, dict[str, float]]  # by file name, then key
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """Where a system's inputs for a data directory are: the files, and how to read them."""

    files: Callable[[DataDir], Iterable[Path]]
    read: Callable[[DataDir], Mapping[str, Array]]

    @classmethod
    def scp(cls, folder: Path, name: str) -> Inputs:
        """The table `<folder>/<set>/<name>`."""

        def read(data: DataDir) -> ScpTable:
            if not (folder / data.name / name).exists():
                raise NotApplicable(f"{folder / data.name / name} has not been made.")
            return ScpTable(folder / data.name / name)

        return cls(lambda data: [folder / data.name / name], read)


NO_INPUTS = Inputs(lambda data: [], lambda data: dict.fromkeys(data.utt2spk, np.empty(0)))


def sex_group_batches(
    data: DataDir,
    inputs: Mapping[str, Array],
    targets: Sequence[str] = (),
    system: System | None = None,
    facts: Mapping[str, Facts] | None = None,
) -> list[Batch]:
    """The utterances that have inputs, in one batch a model, in order of speaker."""
    system, origins = system or Mean(), Origins.of(data)
    labels = {target: system.labels(data, target) for target in targets}
    members = defaultdict(list)
    for utt, speaker in sorted(data.utt2spk.items(), key=lambda pair: pair[::-1]):
        if utt in inputs and (facts is None or utt in facts):
            members[data.spk2cohort[speaker] if system.by_sex else EVERYONE].append(utt)
    return [
        Batch(
            np.array(utts),
            np.array([data.utt2spk[utt] for utt in utts]),
            inputs,
            {t: np.array([known.get(utt, np.nan) for utt in utts]) for t, known in labels.items()},
            sex_group,
            origins,
            facts or {},
        )
        for sex_group, utts in sorted(members.items())
    ]


def speaker_blocks(batch: Batch) -> list[slice]:
    """Short runs of whole speakers, for a batch in order of speaker."""
    firsts = np.unique(batch.speaker_index, return_index=True)[1]
    starts = firsts[np.unique(firsts // DECODED_AT_ONCE, return_index=True)[1]].tolist()
    return [slice(*ends) for ends in zip(starts, [*starts[1:], len(batch)], strict=True)]


def _fold_folder(out: Path, fold: str) -> Path:
    return out / "folds" / quote(fold, safe="")


def _has_labels(batch: Batch, target: str) -> bool:
    return not np.isnan(batch.labels[target]).all()


def _columns(model: System, batch: Batch) -> dict[int, Tables]:
    """The tables of each of the model's heads, for a batch in order of speaker."""
    columns: dict[int, Tables] = defaultdict(lambda: defaultdict(dict))
    for rows in speaker_blocks(batch):
        block = batch[rows]
        estimates = model.predict(block)
        named: dict[str, Estimates] = {f"_{name}": e for name, e in estimates.extras.items()}
        for suffix, part in {"": estimates, **named}.items():
            levels = (
                ("utt", block.utts, part.utt),
                ("spk", block.speaker_ids, part.by_speaker(block)),
            )
            for level, keys, values in levels:
                for index, head in enumerate(model.heads):
                    pairs = zip(keys.tolist(), values[:, index].tolist(), strict=True)
                    columns[index][f"{level}2{head.target}{suffix}"].update(pairs)
    return {index: dict(tables) for index, tables in columns.items()}


def _merged(parts: Iterable[Tables]) -> Tables:
    merged: Tables = defaultdict(dict)
    for tables in parts:
        for name, table in tables.items():
            merged[name].update(table)
    return dict(merged)


def _write(folder: Path, tables: Tables) -> None:
    for name, table in tables.items():
        write_numbers(folder / name, table)


def _losses(tables: Tables, batch: Batch, target: str, level: str) -> Array:
    """Utterances' squared errors, or speakers' absolute ones. No estimate counts as the mean."""
    keys, truth = batch.utts, batch.labels[target]
    if not _has_labels(batch, target):
        return np.zeros(1)
    if level == "spk":
        keys, truth = batch.speaker_ids, batch.speaker_means(truth)
    table = tables.get(f"{level}2{target}", {})
    estimates = np.array([table.get(key, np.nan) for key in keys.tolist()])
    errors = np.where(np.isnan(estimates), np.nanmean(truth), estimates) - truth
    return np.abs(errors[~np.isnan(truth)]) ** (1 if level == "spk" else 2)


@dataclass(frozen=True)
class Driver:
    system: System
    inputs: Inputs
    out: Path
    targets: Sequence[str]
    runner: Runner
    # Whatever else the training depends on, such as the models that it starts from.
    also_reads: Sequence[Path] = ()
    cross_validate: bool = True  # if not, the first variant is used, and there is no oof/
    device: str = "cpu"
    facts: Inputs | None = None  # for `batch.facts`

    def run(self, train: Path, tests: Iterable[Path]) -> None:
        self.train(DataDir(train))
        for test in tests:
            self.decode(DataDir(test))

    def _files(self, data: DataDir) -> list[Path]:
        facts = self.facts.files(data) if self.facts else ()
        return [*self.inputs.files(data), *facts, *data.speaker_files()]

    def _batches(self, data: DataDir, targets: Sequence[str] = ()) -> list[Batch]:
        stored = self.facts.read(data) if self.facts else None
        facts = None if stored is None else {utt: Facts.of(each) for utt, each in stored.items()}
        return sex_group_batches(data, self.inputs.read(data), targets, self.system, facts)

    def _training_step(self, data: DataDir) -> Step:
        files = [
            *self._files(data),
            data / "spk2fold",
            *[data / CORPORA] * (not self.system.by_sex),
        ]
        files += [*data.label_files(list(self.targets)), *self.also_reads]
        settings = {"options": self.system.options, "seed": self.system.seed}
        return Step(
            "train",
            self.out,
            files,
            settings | {"targets": self.targets, "folds": self.cross_validate},
        )

    def train(self, data: DataDir) -> None:
        step = self._training_step(data)
        if not step.due():
            return
        batches = self._labelled_batches(data)
        needs = Needs(memory="4G", gpu=self.device != "cpu", modules=self.system.training_modules)
        self.system.device, self.system.scratch = self.device, step.scratch
        with step.staging() as out:
            heads = [self._heads(batch) for batch in batches]
            oof: list[list[Tables]] = [[{} for _ in each] for each in heads]
            if self.cross_validate:
                folds_log = step.log_path.with_name("folds.log")
                oof = self._out_of_fold(data, batches, heads, out, folds_log, needs)
            chosen = self._choose(batches, heads, oof)
            scored = [tables for best in chosen for _, tables in best]
            if self.cross_validate and lacks_test_set(data.path.resolve().parent):
                scored = list(self._chosen_by_other_folds(data, batches, heads, oof))
            _write(out / "oof", _merged(scored))

            def fit(job: tuple[Batch, list[Head]]) -> None:
                self._fitted(*job).save(out / "model" / f"{job[0].sex_group}.safetensors")

            jobs = [
                (b, [head for head, _ in best]) for b, best in zip(batches, chosen, strict=True)
            ]
            self.runner.map(fit, jobs, step.log_path, needs)

    def decode(self, data: DataDir) -> None:
        """A copy of the training set is decoded out of fold."""
        step = Step(f"decode_{data.name}", self.out, [self.out / "model", *self._files(data)])
        if not step.due():
            return
        batches, folds = self._batches(data), data.table("spk2fold") if Condition.of(data) else {}
        kind, folder, device = type(self.system), self.out, self.device
        needs = Needs(gpu=device != "cpu", modules=kind.decoding_modules)
        with step.staging() as out:
            blocks = []
            for batch in batches:
                of_utt = np.array([folds.get(speaker, "") for speaker in batch.speakers.tolist()])
                for fold in np.unique(of_utt).tolist():
                    home, own = (
                        _fold_folder(folder, fold) if fold else folder,
                        batch[of_utt == fold],
                    )
                    if (home / "model" / f"{batch.sex_group}.safetensors").exists():
                        blocks += [(home, own[rows]) for rows in speaker_blocks(own)]
                    elif not fold:
                        step.note(
                            f"{data.path}: {len(batch)} utterances of sex {batch.sex_group!r} get"
                            " no estimate, since no training speaker of that sex has a label."
                        )

            def decode_job(share: Sequence[tuple[Path, Batch]]) -> Tables:
                models, parts = cache(lambda home: load_models(kind, home, device)), []
                for home, block in progress(share, len(share), f"{folder} ({data.name})"):
                    model, chosen = (
                        models(home)[block.sex_group],
                        models(folder)[block.sex_group].heads,
                    )
                    columns = _columns(model, block).items()
                    parts += [tables for index, tables in columns if model.heads[index] in chosen]
                return _merged(parts)

            parts = self.runner.map(decode_job, self.runner.split(blocks), step.log_path, needs)
            _write(out / data.name, _merged(parts))

    def _labelled_batches(self, data: DataDir) -> list[Batch]:
        for target in self.targets:
            if not self.system.labels(data, target):
                raise UserError(f"{data.path} has no labels in spk2{target} or utt2{target}.")
        batches = []
        for batch in self._batches(data, self.targets):
            labelled = np.flatnonzero(~np.isnan(np.stack([*batch.labels.values()])).all(axis=0))
            if len(labelled):
                batches.append(batch[labelled])
        if not batches:
            raise NotApplicable(f"{self.out}: no labelled utterance of {data.path} has inputs.")
        return batches

    def _heads(self, batch: Batch) -> list[Head]:
        targets = [target for target in self.targets if _has_labels(batch, target)]
        return [Head(t, variant) for t in targets for variant in self.system.variants(batch, t)]

    def _fitted(self, batch: Batch, heads: Sequence[Head]) -> System:
        return copy.copy(self.system).fit(batch, heads)

    def _out_of_fold(
        self,
        data: DataDir,
        batches: list[Batch],
        heads: list[list[Head]],
        out: Path,
        logs: Path,
        needs: Needs,
    ) -> list[list[Tables]]:
        """For each sex group and head, its estimates from models that did not see the speaker."""
        spk2fold = data.table("spk2fold")
        jobs = []
        for sex_group, batch in enumerate(batches):
            if unplaced := sorted(set(batch.speaker_ids.tolist()) - spk2fold.keys()):
                raise UserError(
                    f"{data / 'spk2fold'} lacks {unplaced[0]}. Stage 0 draws the folds."
                )
            folds = np.array([spk2fold[speaker] for speaker in batch.speakers.tolist()])
            jobs += [(sex_group, f, batch[folds != f], batch[folds == f]) for f in np.unique(folds)]

        def run_fold(job: tuple[int, str, Batch, Batch]) -> dict[int, Tables]:
            sex_group, fold, rest, held_out = job
            usable = {i: h for i, h in enumerate(heads[sex_group]) if _has_labels(rest, h.target)}
            if not usable:
                return {}
            model = self._fitted(rest, list(usable.values()))
            model.save(_fold_folder(out, fold) / "model" / f"{rest.sex_group}.safetensors")
            columns = _columns(model, held_out)
            return {index: columns[column] for column, index in enumerate(usable)}

        parts: list[list[list[Tables]]] = [[[] for _ in each] for each in heads]
        results = self.runner.map(run_fold, jobs, logs, needs)
        for (sex_group, *_), columns in zip(jobs, results, strict=True):
            for index, tables in columns.items():
                parts[sex_group][index].append(tables)
        return [[_merged(folds) for folds in each] for each in parts]

    def _chosen_by_other_folds(
        self, data: DataDir, batches: list[Batch], heads: list[list[Head]], oof: list[list[Tables]]
    ) -> Iterator[Tables]:
        """Where the folds are the only test, each gets the variants that suit the others best."""
        spk2fold = data.table("spk2fold")
        for fold in sorted(set(spk2fold.values())):
            speakers = {speaker for speaker, own in spk2fold.items() if own == fold}
            keys = {"spk": speakers, "utt": {u for u, s in data.utt2spk.items() if s in speakers}}
            rest = [batch[~np.isin(batch.speakers, list(speakers))] for batch in batches]
            for best in self._choose(rest, heads, oof):
                for _, tables in best:
                    yield {
                        name: {key: x for key, x in table.items() if key in keys[name[:3]]}
                        for name, table in tables.items()
                    }

    def _choose(
        self, batches: list[Batch], heads: list[list[Head]], oof: list[list[Tables]]
    ) -> list[list[tuple[Head, Tables]]]:
        """Each sex group's best head for each target, with its out-of-fold tables.

        Sexes that offer the same variants choose together: one sex alone has too few speakers
        to tell neighbouring settings apart. A tie goes to the first.
        """
        losses: dict[tuple[str, int], float] = defaultdict(float)
        offers: dict[tuple[int, str], list[tuple[Head, Tables]]] = defaultdict(list)
        for sex_group, each in enumerate(zip(heads, oof, strict=True)):
            for head, tables in zip(*each, strict=True):
                offers[sex_group, head.target].append((head, tables))
        menus = {key: repr([head for head, _ in offer]) for key, offer in offers.items()}
        for (sex_group, target), offer in offers.items():
            for place, (head, tables) in enumerate(offer):
                loss = _losses(tables, batches[sex_group], target, self.system.judged_by)
                losses[menus[sex_group, target], place] += float(loss.sum())
                if tables:
                    log.debug(
                        "%s, %s, %s: %.3f out of fold",
                        batches[sex_group].sex_group,
                        *head,
                        loss.mean(),
                    )
        chosen: list[list[tuple[Head, Tables]]] = [[] for _ in batches]
        for key, offer in offers.items():
            best = np.argmin([losses[menus[key], place] for place in range(len(offer))])
            chosen[key[0]].append(offer[best])
        return chosen
