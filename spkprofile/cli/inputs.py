"""What `spkprofile predict` is given, as a list of recordings to measure."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from spkprofile.audio.base import Recording
from spkprofile.audio.read import AUDIO_SUFFIXES
from spkprofile.audio.recording import open_entry, open_file, open_named, open_stream
from spkprofile.corpora.corpus import find_files
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.specifiers import is_specifier, parse_specifier, read_script
from spkprofile.kaldi.tables import read_table
from spkprofile.profiler.directory import Directory
from spkprofile.profiler.model import Model, Voice
from spkprofile.profiler.segments import Segments
from spkprofile.profiler.speakers import failed
from spkprofile.profiler.voices import voices_in
from spkprofile.text import some_of

STDIN = "-"

log = logging.getLogger(__name__)


class Speaker(NamedTuple):
    """Whose a recording is taken to be, for `--per-speaker`."""

    name: str
    scope: str = ""  # the table that names them: two corpora may each have a speaker 1


class Found(NamedTuple):
    name: str
    speaker: Speaker
    open: Callable[[], AbstractContextManager[Recording]]


class Task(NamedTuple):
    """One recording, or the part of one that is a speaker's."""

    name: str
    speaker: Speaker
    voices: Callable[[], Iterable[Voice]]
    are_utterances: bool = False  # rather than different people


def is_data_directory(text: str) -> bool:
    tables = (Path(text, name) for name in ("wav.scp", "feats.scp"))
    return os.path.isdir(text) and any(map(os.path.isfile, tables))


def list_tasks(
    model: Model,
    inputs: Sequence[str],
    segments: Segments | None,
    speakers: int | None,
    per_speaker: bool,
) -> list[Task]:
    """In order. An input that cannot be listed gives a row that says so."""
    tasks: list[Task] = []

    def voices(found: Found) -> list[Voice]:
        try:
            annotation = segments.find(found.name, len(tasks) == 1) if segments else None
            with found.open() as recording:
                return voices_in(model.front_end, recording, found.name, annotation, speakers)
        except (UserError, OSError) as error:
            return [failed(found.name, error)]

    for text in inputs:
        if not (is_data := is_data_directory(text)):
            model.front_end.require_only_audio()
        try:
            if is_data:
                tasks += _of_directory(Directory(model, DataDir(text)), per_speaker)
            else:
                tasks += [Task(x.name, x.speaker, partial(voices, x)) for x in _recordings(text)]
        except (UserError, OSError) as error:
            tasks.append(Task(text, Speaker(text), partial(list, [failed(text, error)])))
    if segments:
        segments.share_out(task.name for task in tasks)
    return tasks


def _of_directory(directory: Directory, per_speaker: bool) -> Iterator[Task]:
    utt2spk = directory.utt2spk
    for _, run in groupby(
        utt2spk, lambda u: (directory.recording_of(u), per_speaker and utt2spk[u])
    ):
        utts = list(run)
        speaker = Speaker(utt2spk[utts[0]], str(directory.path))
        yield Task(utts[0], speaker, partial(directory.voices, utts), are_utterances=True)


def _recordings(text: str) -> list[Found]:
    if text == STDIN:
        found = [Found(text, Speaker(text), _open_stdin)]
    # Whatever exists is a file, however much its name looks like a specifier.
    elif is_specifier(text) and not os.path.lexists(text):
        found = _of_script(text)
    elif os.path.isdir(text):
        names = _audio_under(text)
        found = [Found(x, _folder_of(x), partial(open_file, x, keep=False)) for x in names]
    elif text.endswith(".scp"):  # which may hold commands, so it is never read unasked
        raise UserError(f"for a table of recordings, write scp:{text}")
    else:
        found = [Found(text, _folder_of(text), partial(open_named, text))]
    if not found:
        raise UserError("it holds no recordings")
    return found


def _of_script(specifier: str) -> list[Found]:
    beside = Path(parse_specifier(specifier)[1]).parent / "utt2spk"
    utt2spk = read_table(beside) if os.path.isfile(beside) else {}

    def speaker(key: str, entry: str) -> Speaker:
        if key not in utt2spk and os.path.isfile(entry):
            return _folder_of(entry)
        return Speaker(utt2spk.get(key, key), specifier)

    entries = read_script(specifier)
    return [Found(key, speaker(key, entry), partial(open_entry, entry)) for key, entry in entries]


def _folder_of(name: str) -> Speaker:
    return Speaker(os.path.normpath(os.path.dirname(name)))


def _audio_under(folder: str) -> list[str]:
    root, names, others = Path(folder).absolute(), [], Counter[str]()
    for path in find_files(root):
        if path.suffix.lower() in AUDIO_SUFFIXES:
            names.append(os.path.join(folder, path.relative_to(root)))
        else:
            others[path.suffix.lower() or "with no suffix"] += 1
    if others:
        kinds = some_of([f"{count} {suffix}" for suffix, count in others.most_common()])
        log.warning(
            "%s: passed over %d of %d files, not named as audio or video: %s.",
            *(folder, others.total(), others.total() + len(names), kinds),
        )
    return names


@contextmanager
def _open_stdin() -> Iterator[Recording]:
    # By descriptor: multiprocessing takes sys.stdin away from a worker.
    if os.isatty(0):
        raise UserError("nothing is piped in")
    with open(0, "rb", closefd=False) as stream, open_stream(STDIN, stream) as recording:
        yield recording
