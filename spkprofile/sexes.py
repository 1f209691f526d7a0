"""A speaker's sex, as people write it."""

import re
import unicodedata

SPELLINGS = {
    **dict.fromkeys(("m", "male", "man", "boy", "masculine"), "m"),
    **dict.fromkeys(("f", "female", "woman", "girl", "feminine", "w"), "f"),
}


def parse_sex(text: str) -> str | None:
    """Several words, as in Common Voice's `male_masculine`, must agree."""
    words = re.split(r"[\s_/,]+", unicodedata.normalize("NFKC", text).casefold().strip(" ."))
    sexes = {SPELLINGS.get(word) for word in words}
    return sexes.pop() if len(sexes) == 1 else None


def is_missing(value: object) -> bool:
    """An empty cell, as Python, pandas and R write it: None, NaN, `<NA>`."""
    return str(value).strip().casefold() in ("", "none", "nan", "<na>", "na", "n/a", "null")
