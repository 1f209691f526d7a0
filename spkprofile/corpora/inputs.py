"""A look at what a user supplies beside a corpus, before the stage that reads all of it."""

from collections.abc import Sequence
from pathlib import Path

from spkprofile.audio.recording import file_entry
from spkprofile.corpora.corpus import find_files, find_recordings
from spkprofile.corpora.paths import read_absolute
from spkprofile.corpora.survey import sample_recordings
from spkprofile.errors import UserError
from spkprofile.kaldi.archives import load
from spkprofile.kaldi.datadir import DataDir
from spkprofile.runner.extract import require_most

RECORDINGS_TRIED = 3


def check_embeddings(scp: Path, sets: Sequence[DataDir]) -> None:
    """Each set is in the table, and each archive that they need holds vectors of one size."""
    entries, last_in_archive = read_absolute(scp), dict[str, str]()
    for data in sets:
        if not (utts := [utt for utt in data.utt2spk if utt in entries]):
            raise UserError(f"{scp} has no utterance of {data.path}, such as {min(data.utt2spk)}.")
        lost = {utt: f"it is not in {scp}." for utt in data.utt2spk if utt not in entries}
        require_most(lost, len(data.utt2spk), data.path)
        # The last, as that is what an archive that was cut short has lost.
        last_in_archive |= {entries[utt].rpartition(":")[0]: utt for utt in utts}
    sizes: dict[int, str] = {}
    for utt in last_in_archive.values():
        try:
            vector = load(entries[utt]).squeeze()
        except UserError as error:
            raise UserError(f"{scp}: {utt}: {error}") from None
        if vector.ndim > 1:
            raise UserError(f"{scp}: {utt} has the shape {vector.shape}, and should be a vector.")
        sizes[vector.size] = utt
    if len(sizes) > 1:
        found = " and ".join(f"{size} for {utt}" for size, utt in sizes.items())
        raise UserError(f"{scp}: its vectors differ in size: {found}.")


def check_noise(folder: Path) -> None:
    entries = [file_entry(path) for path in find_recordings(find_files(folder))]
    if all(isinstance(each, UserError) for each in sample_recordings(entries, RECORDINGS_TRIED)):
        raise UserError(f"--noise {folder}: no audio that can be read is in it or below it.")
