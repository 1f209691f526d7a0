"""The Python interface."""

import io
import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import islice, repeat
from numbers import Integral
from pathlib import Path
from typing import IO, Any, Literal, cast

from numpy.typing import ArrayLike

from spkprofile.audio.base import Recording
from spkprofile.audio.recording import Samples, open_named, open_stream
from spkprofile.errors import UserError
from spkprofile.profiler.manifest import DEFAULT_MODEL
from spkprofile.profiler.model import Model, Voice
from spkprofile.profiler.profile import Profile
from spkprofile.profiler.segments import Segments
from spkprofile.profiler.speakers import failed
from spkprofile.profiler.voices import main_voice, voices_in
from spkprofile.sexes import is_missing, parse_sex

Name = str | os.PathLike[str]
Audio = Name | bytes | bytearray | memoryview | IO[bytes] | ArrayLike
Sex = str | float | None  # NaN is how pandas writes a missing one
Speakers = int | Literal["auto"]
AT_ONCE = 32  # recordings


class Profiler:
    """Estimates for recordings. One may serve several threads."""

    def __init__(self, model: Model) -> None:
        model.front_end.require_only_audio()
        model.front_end.load_encoder()
        self.model = model

    @classmethod
    def load(
        cls, model: str | Path = DEFAULT_MODEL, device: str = "cpu", encoder: str = ""
    ) -> Profiler:
        """A shipped model's name, or a folder. `encoder` is a local copy of the model's own."""
        return cls(Model(model, device, str(encoder)))

    def predict(
        self, audio: Audio, rate: int | None = None, sex: Sex = None, speakers: Speakers = "auto"
    ) -> Profile:
        """For the main voice in a file, its bytes, or samples of shape (T,) or (T, channels).

        Audio with no speech gives a profile of None, with the reason in `note`. Audio that cannot
        be read, or whose channels hold different voices, raises UserError.
        """
        return self.model.profiles([self._main(audio, rate, _sex(sex), _count(speakers))])[0]

    def predict_many(
        self,
        inputs: Iterable[Audio],
        rate: int | None = None,
        sex: Sex | Iterable[Sex] = None,
        speakers: Speakers = "auto",
    ) -> list[Profile]:
        """As `predict`, in order. `rate` is that of the arrays, and `sex` is one, or one each.

        Where `predict` would raise for an input, its profile has the reason in `note`.
        """
        if _is_file(inputs):
            raise UserError("predict_many takes a list of recordings. For one, call predict.")
        count, sexes = _count(speakers), cast("Iterable[str | None]", ())
        if isinstance(sex, str) or not isinstance(sex, Iterable):
            sexes = repeat(_sex(sex))
        elif len(inputs := list(inputs)) != len(sexes := list(map(_sex, sex))):
            raise UserError(f"There are {len(inputs)} inputs, but {len(sexes)} sexes.")

        def voice_of(audio: Audio, sex: str | None) -> Voice:
            try:
                return self._main(audio, None if _is_file(audio) else rate, sex, count)
            except (UserError, OSError) as error:
                return failed(_name(audio), error)

        voices, profiles = map(voice_of, inputs, sexes, strict=False), []
        while group := list(islice(voices, AT_ONCE)):
            profiles += self.model.profiles(group)
        return profiles

    def predict_each(
        self,
        audio: Audio,
        rate: int | None = None,
        sex: Sex = None,
        segments: Name | Iterable[Any] | None = None,
        tier: str | None = None,
        speakers: Speakers = "auto",
    ) -> list[Profile]:
        """A profile for each voice on each channel, or for each speaker in `segments`.

        That is a file of turns, a folder of them, or a list of (start, end, speaker) in seconds.
        """
        name, sex, count, annotation = _name(audio), _sex(sex), _count(speakers), None
        if segments is not None and not (isinstance(segments, str) and not segments):
            if count:
                raise UserError("Give segments or speakers, not both.")
            is_path = isinstance(segments, str | os.PathLike)
            turns = Segments.read(Path(segments), tier) if is_path else Segments.of(segments)  # type: ignore[arg-type]
            annotation = turns.find(name, is_only_input=True)
            if name in ("samples", "bytes", "stream"):  # no name that the turns could contradict
                annotation = replace(annotation, recording="")
        with _open(audio, rate) as recording:
            voices = voices_in(self.model.front_end, recording, name, annotation, count)
        return self.model.profiles([replace(voice, sex=sex) for voice in voices])

    def _main(self, audio: Audio, rate: int | None, sex: str | None, count: int | None) -> Voice:
        name = _name(audio)
        with _open(audio, rate) as recording:
            voices = voices_in(self.model.front_end, recording, name, None, count)
        if any(voice.id.startswith(f"{name}#ch") for voice in voices):
            raise UserError(f"{name}: its channels differ. predict_each gives a profile for each.")
        return replace(main_voice(name, voices), sex=sex)


def _is_file(audio: object) -> bool:
    kinds = str | os.PathLike | bytes | bytearray | memoryview
    return isinstance(audio, kinds) or hasattr(audio, "read")


def _name(audio: Any) -> str:
    if isinstance(audio, str | os.PathLike):
        return os.fsdecode(audio)
    if hasattr(audio, "read"):
        return name if isinstance(name := getattr(audio, "name", None), str) else "stream"
    return "bytes" if _is_file(audio) else "samples"


def _open(audio: Any, rate: int | None) -> AbstractContextManager[Recording]:
    if not _is_file(audio):
        return nullcontext(Samples(audio, rate))
    if rate is not None:
        raise UserError("A file has its own rate. Give the sex as sex='f'.")
    if isinstance(audio, str | os.PathLike):
        return open_named(_name(audio))
    if not hasattr(audio, "read"):
        return open_stream(_name(audio), io.BytesIO(audio))
    if isinstance(audio, io.TextIOBase):
        raise UserError(f"{_name(audio)}: open it with 'rb', not as text.")
    if hasattr(audio, "seekable") and audio.seekable():
        audio.seek(0)  # an upload that has just been written stands at its end
    return open_stream(_name(audio), audio)


def _sex(given: object) -> str | None:
    if is_missing(given):
        return None
    if not (sex := parse_sex(str(given))):
        raise UserError(f"sex must be 'm', 'f' or None, not {given!r}.")
    return sex


def _count(speakers: object) -> int | None:
    if speakers == "auto":
        return None
    if not isinstance(speakers, Integral) or int(speakers) < 1:
        raise UserError(f"speakers must be 'auto' or a count of 1 or more, not {speakers!r}.")
    return int(speakers)
