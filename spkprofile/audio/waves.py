"""Recordings behind a Kaldi specifier, so that a step can follow wav-copy or extract-segments."""

from collections.abc import Iterator
from tempfile import NamedTemporaryFile

from spkprofile.arrays import Array
from spkprofile.audio.read import read_utterances
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import Source
from spkprofile.kaldi.specifiers import parse_specifier, read_script
from spkprofile.kaldi.streams import opened, read_audio_entry, read_token


def read_waves(specifier: str, rate: int) -> Iterator[tuple[str, Array]]:
    """Each recording's first channel. As in Kaldi's programs, a bad one is an error."""
    for key, entry in _entries(specifier):
        for _, samples in read_utterances({key: Source(entry)}, rate):
            if isinstance(samples, UserError):
                raise UserError(f"{key}: {samples}")
            yield key, samples


def _entries(specifier: str) -> Iterator[tuple[str, str]]:
    flags, name = parse_specifier(specifier)
    if "scp" in flags:
        yield from read_script(specifier)
        return
    key = ""
    try:
        with opened(name) as stream:
            while key := read_token(stream):
                with NamedTemporaryFile() as file:
                    file.write(read_audio_entry(stream))
                    file.flush()
                    yield key, file.name
    except ValueError as error:
        raise UserError(f"{name}: cannot read the entry at {key!r}: {error}.") from None
