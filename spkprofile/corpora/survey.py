"""A quick look at a corpus's audio, before hours are spent on it."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from spkprofile.audio.read import audio_info
from spkprofile.audio.recording import open_entry
from spkprofile.audio.spectrum import is_narrowband
from spkprofile.errors import UserError

SAMPLE_SIZE, RATES_SAMPLED = 40, 100
LISTEN_SECONDS = 10


@dataclass(frozen=True)
class Heard:
    rate: int
    narrowband: bool


def sample_recordings(entries: Collection[str], size: int) -> list[Heard | UserError]:
    """Evenly spread wav.scp entries, each read or not."""
    results: list[Heard | UserError] = []
    for entry in _spread(entries, size):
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
    """Of a sample, as a compressed file has to be decoded and a command run."""
    rates: Counter[int] = Counter()
    for entry in _spread(entries, RATES_SAMPLED):
        with suppress(UserError):  # stage 1 names and counts what cannot be read
            rates[audio_info(entry).rate] += 1
    return rates


def _spread(entries: Collection[str], size: int) -> list[str]:
    return list(entries)[:: max(1, -(-len(entries) // size))]
