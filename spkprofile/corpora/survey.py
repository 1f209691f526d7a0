"""A quick look at a corpus's audio, before hours are spent on it."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from spkprofile.audio.read import audio_info
from spkprofile.audio.recording import open_entry
from spkprofile.audio.spectrum import is_narrowband
from spkprofile.errors import UserError

SAMPLE_SIZE = 40
LISTEN_SECONDS = 10


@dataclass(frozen=True)
class Heard:
    rate: int
    narrowband: bool


def sample_recordings(entries: Collection[str], size: int) -> list[Heard | UserError]:
    """Evenly spread wav.scp entries, each read or not."""
    results: list[Heard | UserError] = []
    for entry in list(entries)[:: max(1, -(-len(entries) // size))]:
        try:
            with open_entry(entry) as recording:
                samples = recording.read(0, LISTEN_SECONDS * recording.rate)
            loudest = samples[:, (samples**2).sum(axis=0).argmax()]
            results.append(Heard(recording.rate, is_narrowband(loudest, recording.rate)))
        except UserError as error:
            results.append(error)
    return results


def survey(name: str, entries: Collection[str]) -> Iterator[str]:
    """Notes on a set's bandwidth. Raises if none of a sample of its audio can be read."""
    sample = sample_recordings(entries, SAMPLE_SIZE)
    heard = [result for result in sample if isinstance(result, Heard)]
    if sample and not heard:
        raise UserError(f"None of the {name} recordings that were tried can be read. {sample[0]}")
    if narrow := sum(result.narrowband for result in heard):
        yield (
            f"{name}: {narrow} of {len(heard)} recordings sampled are telephone-band. Upsampling"
            " adds nothing above 4 kHz, and a model may learn the bandwidth in place of the voice."
        )


def count_rates(entries: Collection[str]) -> Counter[int]:
    """Of every file, and of a sample of the commands, which have to be run to find out."""
    commands = [entry for entry in entries if entry.endswith("|")]
    sample = sample_recordings(commands, SAMPLE_SIZE)
    rates = Counter(result.rate for result in sample if isinstance(result, Heard))
    for entry in entries:
        if not entry.endswith("|"):
            with suppress(UserError):  # stage 1 names and counts what cannot be read
                rates[audio_info(entry).rate] += 1
    return rates
