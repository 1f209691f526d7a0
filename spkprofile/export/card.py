"""The model card: what a model learnt from, and how it does on speakers that it has not heard."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise

import numpy as np
from tabulate import tabulate

from spkprofile.arrays import Array
from spkprofile.corpora.conditions import SHORT, Condition
from spkprofile.corpora.origins import COPIES, CORPORA
from spkprofile.evaluation.calibration import Assessment, assess
from spkprofile.evaluation.experiment import OUT_OF_FOLD
from spkprofile.evaluation.truth import Truth
from spkprofile.export.gather import Trained
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import read_numbers
from spkprofile.profiler.manifest import Manifest, Rule
from spkprofile.systems.registry import SEX
from spkprofile.systems.sex import FEMALE
from spkprofile.targets import with_unit

Scores = Sequence[tuple[Sequence[str], Assessment]]
HEADINGS = ("n", "MAE [95%]", "`mean`", "RMSE", "`mean`", "bias", "covered", "width", "`mean`")
LEVEL_NAMES = {"spk": "each speaker's whole speech", "utt": "single utterances"}
SEX_NAMES = {"m": "men", "f": "women"}
LANGUAGES = "spk2language"


@dataclass(frozen=True)
class Rows:
    """Labels beside out-of-fold estimates, to be cut in several ways."""

    truth: Truth
    ranges: Array  # (3, N)
    baseline: Array
    speakers: Array
    corpora: Array
    copies: Array  # the condition of a training copy, or ""

    @classmethod
    def of(cls, part: Trained, target: str, level: str, data: DataDir | None = None) -> Rows:
        """Of the training set, or of `data`, a copy of it."""
        folder, data = (data.name, data) if data else (OUT_OF_FOLD, part.train)
        truth, people = Truth.of(data, target, level), part.originals(target)
        speakers = [data.utt2spk[key] if level == "utt" else key for key in truth.keys.tolist()]
        table, name = part.train.table(CORPORA), part.about.get("name", "training")
        corpora, theirs = ([table.get(s, name) for s in each] for each in (speakers, people.keys))
        # Each corpus's own mean: pooling them would make `mean` easy to beat.
        means = {
            (corpus, sex): people.values[
                (np.array(theirs) == corpus) & (people.sexes == sex)
            ].mean()
            for corpus, sex in set(zip(theirs, people.sexes.tolist(), strict=True))
        }
        baseline = [
            means.get(key, np.nan) for key in zip(corpora, truth.sexes.tolist(), strict=True)
        ]
        kinds = {data.utt2spk[utt]: kind for utt, kind in data.table(COPIES).items()}
        columns = baseline, speakers, corpora, [kinds.get(speaker, "") for speaker in speakers]
        return cls(truth, part.ranges(truth, target, level, folder), *map(np.array, columns))

    def by_corpus(self, copies: str = "") -> Iterator[tuple[str, Array]]:
        of_kind = self.copies == copies
        for corpus in np.unique(self.corpora[of_kind]).tolist():
            yield corpus, of_kind & (self.corpora == corpus)

    def scored(self, rows: Array, *names: str) -> Scores:
        found = assess(self.truth[rows], self.ranges[:, rows], self.baseline[rows])
        return [(names, found)] if found else []

    def scores(self, speech: str, copies: str = "") -> Scores:
        return [s for name, rows in self.by_corpus(copies) for s in self.scored(rows, name, speech)]


@dataclass(frozen=True)
class Card:
    manifest: Manifest
    parts: Sequence[Trained]
    left_out: Sequence[Trained]
    copies: Sequence[DataDir]  # of a training set, which were decoded out of fold
    checks: Mapping[str, Scores]  # by target, on other speakers
    edges: Mapping[str, Sequence[float]]  # of each target's bands

    def render(self, name: str, remarks: str) -> str:
        import jinja2

        text = (files(__package__) / "card.md.j2").read_text("utf-8")
        sections = [self._section(part, target) for part in self.parts for target in part.targets]
        return jinja2.Template(text, trim_blocks=True, keep_trailing_newline=True).render(
            name=plain(name),
            manifest=self.manifest,
            sections=sections[::-1],
            remarks=remarks.strip(),
        )

    def _section(self, part: Trained, target: str) -> dict[str, object]:
        speakers, utts = (Rows.of(part, target, level) for level in LEVEL_NAMES)
        folds = [*speakers.scores(LEVEL_NAMES["spk"])]
        folds += utts.scores(LEVEL_NAMES["utt"]) if len(utts.truth) > len(speakers.truth) else []
        for kind in sorted(set(speakers.copies.tolist()) - {""}):
            folds += speakers.scores(f"training copies: {kind}", kind)
        given = part.train.spk2gender.items() <= part.train.spk2cohort.items()
        rules = [rule for rule in self.manifest.rules if rule.other == target]
        return {
            "title": with_unit(target, self.manifest.units[target]),
            "about": {key: plain(text) for key, text in part.about.items()},
            "members": part.combined.options.members,
            "sex_source": "given" if given else "estimated",
            "unskilled": target in self.manifest.unskilled,
            "rules": [rule.reason for rule in self.manifest.rules if rule.target == target],
            "unmet": _table(["corpus", "left out"], list(self._unmet(part, target, speakers))),
            "checks": _table(["set", "speech"], self.checks.get(target, [])),
            "population": _population(speakers),
            "folds": _table(["corpus", "speech"], folds),
            "groups": _table(["corpus", "speakers"], list(self._groups(speakers, target))),
            "copies": _table(["corpus", "speech", "speakers"], list(self._copies(part, target))),
            "bands": self._bands(part, speakers, target, rules),
        }

    def _unmet(
        self, part: Trained, target: str, speakers: Rows
    ) -> Iterator[tuple[Sequence[str], Assessment]]:
        languages, folds = part.train.table(LANGUAGES), part.train.table("spk2fold")
        if len({(name, folds[s]) for s, name in languages.items()}) == len({*languages.values()}):
            for corpus, rows in speakers.by_corpus():
                own = rows & np.isin(speakers.speakers, list(languages))
                yield from speakers.scored(own, corpus, "the speaker's language")
        for again in (each for each in self.left_out if target in each.targets):
            yield from Rows.of(again, target, "spk").scores("the whole corpus")

    def _band_rows(self, speakers: Rows, target: str) -> Iterator[tuple[str, Array]]:
        values = speakers.truth.values
        edges = self.edges.get(target) or np.unique(np.quantile(values, [0.25, 0.5, 0.75]).round())
        for low, high in pairwise([-np.inf, *edges, np.inf]):
            words = f"{low:g} to under {high:g}".replace("-inf to ", "").replace(
                "to under inf", "or more"
            )
            yield words, (low <= values) & (values < high)

    def _groups(self, speakers: Rows, target: str) -> Iterator[tuple[Sequence[str], Assessment]]:
        sexes = [(name, speakers.truth.sexes == sex) for sex, name in SEX_NAMES.items()]
        for corpus, rows in speakers.by_corpus():
            for name, group in (*sexes, *self._band_rows(speakers, target)):
                yield from speakers.scored(rows & group, corpus, name)

    def _copies(self, part: Trained, target: str) -> Iterator[tuple[Sequence[str], Assessment]]:
        for data in self.copies:
            condition, copy = Condition.of(data), Rows.of(part, target, "spk", data)
            assert condition
            is_short = condition.kind == SHORT
            speech = f"{condition.amount:g} s clips" if is_short else condition.kind
            for corpus, rows in copy.by_corpus():
                yield from copy.scored(rows, corpus, speech, "all")
                for sex, name in {} if is_short else SEX_NAMES.items():
                    yield from copy.scored(rows & (copy.truth.sexes == sex), corpus, speech, name)

    def _bands(self, part: Trained, speakers: Rows, target: str, rules: Sequence[Rule]) -> str:
        """How often sex is right, and how often each rule that rests on this target applies."""
        table = part.system.parent / SEX / OUT_OF_FOLD / f"spk2{FEMALE}"
        female = speakers.truth.line_up(read_numbers(table) if table.exists() else {})
        known = speakers.truth.sex_given & ~np.isnan(female)
        columns = {"sex is right": ((female > 0.5) == (speakers.truth.sexes == "f"), known)}
        for rule in rules:
            columns[f"no {rule.target}"] = (
                speakers.ranges[0] < rule.below,
                ~np.isnan(speakers.ranges[0]),
            )
        lines = [
            [
                plain(corpus),
                band,
                own.sum(),
                *(_share(hits[own & of]) for hits, of in columns.values()),
            ]
            for corpus, rows in speakers.by_corpus()
            for band, in_band in self._band_rows(speakers, target)
            if ((own := rows & in_band) & known).any()
        ]
        return _markdown(lines, ["corpus", target, "n", *columns])


def _share(hits: Array) -> str:
    return f"{hits.mean():.1%}" if len(hits) else ""


def plain(text: str) -> str:
    """Someone's own words, which Markdown must not take for markup."""
    return "".join(f"\\{c}" if c in "\\`*<>[]|&" else c for c in text)


def _markdown(lines: Sequence[Sequence[object]], headings: Sequence[str]) -> str:
    return tabulate(lines, headings, "github", disable_numparse=True) if lines else ""


def _table(headings: list[str], scores: Scores) -> str:
    lines = [
        [
            *map(plain, names),
            str(a.n) if a.n == a.labelled else f"{a.n} of {a.labelled}",
            f"{a.mae:.2f}" + f" [{a.mae_lo:.2f}, {a.mae_hi:.2f}]" * (not np.isnan(a.mae_lo)),
            *(f"{value:.2f}" for value in (a.mean_mae, a.rmse, a.mean_rmse)),
            *(f"{a.bias:+.1f}", f"{a.coverage:.1f}%", f"{a.width:.1f}", f"{a.mean_width:.1f}"),
        ]
        for names, a in scores
    ]
    return _markdown(lines, [*headings, *HEADINGS])


def _population(speakers: Rows) -> str:
    lines = []
    for corpus, rows in speakers.by_corpus():
        sexes, values = Counter(speakers.truth.sexes[rows].tolist()), speakers.truth.values[rows]
        spread = (f"{value:.4g}" for value in np.quantile(values, [0, 0.05, 0.5, 0.95, 1]))
        lines.append([plain(corpus), len(values), sexes["m"], sexes["f"], *spread])
    return _markdown(
        lines, ["corpus", "speakers", "male", "female", "least", "5%", "median", "95%", "most"]
    )
