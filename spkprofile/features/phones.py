"""Vowel labels and times from a corpus's own annotation: CTM files and TextGrids."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from spkprofile.errors import UserError
from spkprofile.features.textgrid import parse_tiers
from spkprofile.text import read_lines, read_text

VOWELS = tuple("AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW".split())  # noqa: SIM905

_SPELLINGS = {
    "AA": "ɑ a ɒ",
    "AE": "æ",
    "AH": "AX AX-H ʌ ə ɐ",
    "AO": "ɔ",
    "AW": "aʊ aw",
    "AY": "aɪ aj",
    "EH": "ɛ",
    "ER": "AXR ɝ ɚ ɜ",
    "EY": "eɪ ej e",
    "IH": "IX ɪ ɨ",
    "IY": "i",
    "OW": "oʊ ow əʊ əw o",
    "OY": "ɔɪ ɔj",
    "UH": "ʊ",
    "UW": "UX u ʉ",
}
_VOWEL_OF = {
    spelling.upper(): vowel
    for vowel, others in _SPELLINGS.items()
    for spelling in (vowel, *others.split())
}
_NOT_VOWELS = frozenset(
    """b ch d dh f g hh jh k l m n ng p r s sh t th v w y z zh
    bcl dcl gcl pcl tcl kcl cl vcl dx q hv el em en eng nx wh h# pau epi sil sp spn nsn <eps>
    tʃ dʒ ʧ ʤ ð θ ʃ ʒ ŋ ɹ ɾ ʔ ɡ ɫ ɲ ʎ ɟ ç ɱ ʍ c h j x""".upper().split()
)
# Kaldi's word positions, stress digits, and IPA's marks of stress, length and articulation.
_MARKS = re.compile("_[BEIS]$|[0-9ˈˌːˑʰʲʷ\u0300-\u036f]")


class Phone(NamedTuple):
    start: float  # seconds into the utterance
    end: float
    label: str


def _bare(label: str) -> str:
    return _MARKS.sub("", label.strip()).upper()


@cache
def vowel_of(label: str) -> str | None:
    """The member of VOWELS that an ARPAbet, TIMIT or IPA label stands for, if any."""
    return _VOWEL_OF.get(_bare(label))


def vowels_among(phones: Iterable[Phone]) -> list[Phone]:
    return [Phone(start, end, vowel) for start, end, label in phones if (vowel := vowel_of(label))]


def unknown_labels(labels: Iterable[str]) -> list[str]:
    """Those that are neither a vowel, a consonant nor a pause in any alphabet read here."""
    return sorted(
        label for label in set(labels) if not vowel_of(label) and _bare(label) not in _NOT_VOWELS
    )


def read_ctm(path: Path, symbols: Mapping[str, str] | None = None) -> dict[str, list[Phone]]:
    """Each utterance's phones in time order. `symbols` maps Kaldi's integer ids to labels."""
    phones: dict[str, list[Phone]] = {}
    for number, line in read_lines(path):
        if line.startswith(";;"):
            continue
        try:
            utt, _, start, duration, label = line.split()[:5]
            phone = Phone(float(start), float(start) + float(duration), label)
            if not 0 <= phone.start <= phone.end < float("inf"):
                raise ValueError
        except ValueError:
            raise UserError(
                f"{path} line {number}: expected an utterance, a channel, a start, a duration and"
                f" a phone, but found {line!r}."
            ) from None
        if label.isdigit():
            if label not in (symbols or {}):
                raise UserError(
                    f"{path} line {number}: phone {label} is a number with no name. Put the"
                    " phones.txt of the model that aligned it beside this file."
                )
            phone = phone._replace(label=(symbols or {})[label])
        phones.setdefault(utt, []).append(phone)
    return {utt: sorted(found) for utt, found in phones.items()}


def read_textgrid(path: Path | str) -> list[Phone]:
    """The labelled intervals of the tier that holds the phones."""
    tiers = parse_tiers(read_text(path), path)

    def likelihood(name: str) -> tuple[bool, int]:
        return "phon" in name.lower(), sum(bool(vowel_of(x.label)) for x in tiers[name])

    return [Phone(*interval) for interval in tiers[max(tiers, key=likelihood)]]
