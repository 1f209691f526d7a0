"""The Speech Accent Archive: one paragraph a speaker, and speakers_all.csv as published."""

from dataclasses import replace
from pathlib import Path

from spkprofile.corpora.corpus import About, Corpus
from spkprofile.corpora.sheet import AS_PUBLISHED
from spkprofile.corpora.table import prepare_table

ABOUT = About(
    "accent_archive",
    licence="CC BY-NC-SA",
    languages="English, by speakers of many first languages",
    credit="Weinberger, Speech Accent Archive, George Mason University",
)
SEGMENT_SECONDS = 3.0


def prepare_accent_archive(
    root: Path, labels: Path | None = None, segment_seconds: float = SEGMENT_SECONDS
) -> Corpus:
    # Each speaker has one recording, whose name says more than their number does.
    options = replace(AS_PUBLISHED, columns={"speaker": "filename"})
    return prepare_table(root, options, labels, segment_seconds, about=ABOUT)
