"""The model card: what a model learnt from, and how it does on speakers that it has not heard."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
from tabulate import tabulate

from spkprofile.arrays import Array
from spkprofile.corpora.origins import COPIES, CORPORA, Origins
from spkprofile.evaluation.calibration import Assessment, assess
from spkprofile.evaluation.truth import Truth
from spkprofile.export.gather import Trained
from spkprofile.kaldi.tables import read_numbers
from spkprofile.profiler.manifest import Manifest
from spkprofile.profiler.model import ENDS
from spkprofile.systems.registry import SEX
from spkprofile.systems.sex import FEMALE
from spkprofile.targets import with_unit

Scores = Sequence[tuple[Sequence[str], Assessment]]
SCORE_HEADINGS = (
    "n",
    "RMSE [95%]",
    "`mean`",
    "MAE",
    "`mean`",
    "bias",
    "covered",
    "width",
    "`mean`",
)
LEVEL_NAMES = {"spk": "each speaker's whole speech", "utt": "single utterances"}


def model_card(
    name: str,
    manifest: Manifest,
    parts: Sequence[Trained],
    checks: Mapping[str, Scores],
    remarks: str,
) -> str:
    import jinja2

    def section(part: Trained, target: str) -> dict[str, object]:
        return {
            "title": with_unit(target, manifest.units[target]),
            "about": {key: _plain(text) for key, text in part.about.items()},
            "members": part.combined.options.members,
            "population": _population(part, target),
            "folds": _table(["corpus", "speech"], list(_out_of_fold(part, target))),
            "checks": _table(["set", "speech"], checks.get(target, [])),
            "rules": [rule.reason for rule in manifest.rules if rule.target == target],
        }

    text = (files(__package__) / "card.md.j2").read_text("utf-8")
    return jinja2.Template(text, trim_blocks=True, keep_trailing_newline=True).render(
        name=_plain(name),
        manifest=manifest,
        sections=[section(part, target) for part in parts for target in part.targets],
        sex=[line for part in parts for line in _sex_accuracy(part)],
        remarks=remarks.strip(),
    )


def _plain(text: str) -> str:
    """Someone's own words, which Markdown must not take for markup."""
    return "".join(f"\\{c}" if c in "\\`*<>[]|&" else c for c in text)


def _table(headings: list[str], scores: Scores) -> str:
    rows = [
        [
            *map(_plain, names),
            str(a.n) if a.n == a.labelled else f"{a.n} of {a.labelled}",
            f"{a.rmse:.2f} [{a.rmse_lo:.2f}, {a.rmse_hi:.2f}]",
            *(f"{value:.2f}" for value in (a.mean_rmse, a.mae, a.mean_mae)),
            *(f"{a.bias:+.1f}", f"{a.coverage:.1f}%", f"{a.width:.1f}", f"{a.mean_width:.1f}"),
        ]
        for names, a in scores
    ]
    return tabulate(rows, [*headings, *SCORE_HEADINGS], "github", disable_numparse=True) * bool(
        rows
    )


def _groups(part: Trained, speakers: Sequence[str], rows: Array) -> Iterator[tuple[str, Array]]:
    """Each corpus's share of `rows`, and if there are several, all of them."""
    table = part.train.table(CORPORA)
    corpora = np.array([table.get(s, part.about.get("name", "training")) for s in speakers])
    names = np.unique(corpora[rows]).tolist()
    yield from ((corpus, rows & (corpora == corpus)) for corpus in names)
    if len(names) > 1:
        yield "all", rows


def _are_originals(part: Trained, speakers: Sequence[str]) -> Array:
    return ~np.isin(speakers, list(Origins.of(part.train).copies))


def _population(part: Trained, target: str) -> str:
    truth, lines = Truth.of(part.train, target, "spk"), []
    speakers = truth.keys.tolist()
    for corpus, rows in _groups(part, speakers, _are_originals(part, speakers)):
        sexes, values = Counter(truth.sexes[rows].tolist()), truth.values[rows]
        spread = (f"{value:.4g}" for value in np.quantile(values, [0, 0.05, 0.5, 0.95, 1]))
        lines.append([_plain(corpus), len(values), sexes["m"], sexes["f"], *spread])
    headings = ["corpus", "speakers", "male", "female", "least", "5%", "median", "95%", "most"]
    return tabulate(lines, headings, "github", disable_numparse=True)


def _read(path: Path) -> dict[str, float]:
    return read_numbers(path) if path.exists() else {}


def _out_of_fold(part: Trained, target: str) -> Iterator[tuple[Sequence[str], Assessment]]:
    people, copies = Truth.of(part.train, target, "spk"), part.train.table(COPIES)
    for level, clean in LEVEL_NAMES.items():
        truth = Truth.of(part.train, target, level)
        keys = truth.keys.tolist()
        speakers = [part.train.utt2spk[key] for key in keys] if level == "utt" else keys
        tables = (part.system / "oof" / f"{level}2{target}{end}" for end in ENDS)
        ranges = np.array([truth.line_up(_read(table)) for table in tables])
        if level == "utt" and len(truth) == len(people):
            return  # one utterance a speaker
        kinds = {clean: _are_originals(part, speakers)}
        if level == "utt":
            described = np.array([copies.get(key, "") for key in keys])
            kinds |= {kind: described == kind for kind in sorted(set(copies.values()))}
        for kind, of_kind in kinds.items():
            for corpus, rows in _groups(part, speakers, of_kind):
                # Each corpus's own mean: pooling them would make `mean` easy to beat.
                own = people[np.isin(people.keys, np.array(speakers)[rows])]
                means = {sex: own.values[own.sexes == sex].mean() for sex in set(own.sexes)}
                baseline = np.array([means[sex] for sex in truth.sexes[rows]])
                if found := assess(truth[rows], ranges[:, rows], baseline):
                    yield (corpus, kind), found


def _sex_accuracy(part: Trained) -> Iterator[str]:
    if "voice" not in part.combined.options.members:
        return
    given = part.train.spk2gender
    female = _read(part.system.parent / SEX / "oof" / f"spk2{FEMALE}")
    speakers = [speaker for speaker in female if speaker in given]
    right = np.array([(female[s] > 0.5) == (given[s] == "f") for s in speakers])
    for corpus, rows in _groups(part, speakers, _are_originals(part, speakers)):
        whose = "every corpus" if corpus == "all" else _plain(corpus)
        yield f"{right[rows].mean():.1%} of the {rows.sum()} speakers of {whose}"
