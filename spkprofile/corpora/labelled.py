"""Labelled speech as a user names it: a data directory, or a folder of recordings with a sheet."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from spkprofile.corpora.corpus import About, Corpus
from spkprofile.corpora.kaldi import add_data_dirs
from spkprofile.corpora.sheet import SheetOptions
from spkprofile.corpora.table import TableOptions, prepare_table
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.edit import Tables, combine
from spkprofile.text import some_of

log = logging.getLogger(__name__)


def is_data_dir(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("utt2spk", "wav.scp", "feats.scp"))


def read_labelled(folder: Path, options: SheetOptions, table: TableOptions) -> Tables:
    """All of its utterances, whatever split a sheet gives. What was understood is logged."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such directory.")
    if is_data_dir(folder):
        if options.borrowed:
            options = replace(options, units={})
        if (folder.resolve().parent / "corpus").is_file():  # prepared here, so settled already
            options = replace(options, accept=tuple(target.name for target in options.targets))
        corpus = Corpus(About(folder.name))
        add_data_dirs(corpus, {"all": folder}, options, table.labels or folder)
    else:
        corpus = prepare_table(folder, options, *table)
    for note in corpus.notes:
        log.warning("%s: %s", folder.resolve().name, note)
    return combine(corpus.sets)


@contextmanager
def labelled_data(
    folder: Path, options: SheetOptions, table: TableOptions, scratch: Path | None = None
) -> Iterator[DataDir]:
    """The same as a temporary data directory under `scratch`. It has to have some label."""
    tables, names = read_labelled(folder, options, table), [t.name for t in options.targets]
    if not any(map(tables.labelled, names)):
        raise UserError(f"{folder} has no labels for {some_of(names)}.")
    with TemporaryDirectory(dir=scratch) as temporary:
        tables.write(copy := Path(temporary, folder.resolve().name).absolute())
        yield DataDir(copy)
