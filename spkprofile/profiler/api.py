"""The Python interface."""

import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike

from spkprofile.audio.recording import Samples, open_file
from spkprofile.errors import UserError
from spkprofile.profiler.listen import hear
from spkprofile.profiler.model import Model, Profile
from spkprofile.profiler.segments import Segments
from spkprofile.sexes import parse_sex

Audio = str | os.PathLike[str] | ArrayLike


class Profiler:
    """Estimates for recordings. One may serve several threads, unless it runs an encoder."""

    def __init__(self, model: Model) -> None:
        model.front_end.require_only_audio()
        model.front_end.load_encoder()
        self.model = model

    @classmethod
    def load(cls, model: str | Path = "base", device: str = "cpu", encoder: str = "") -> "Profiler":
        """`base`, `large` or a folder. `encoder` says where the model's own is, if it has moved."""
        return cls(Model(model, device, str(encoder)))

    def predict(self, audio: Audio, rate: int | None = None, sex: str | None = None) -> Profile:
        """For one person, in a file or in samples of shape (T,) or (T, channels).

        Audio with no speech gives a profile of None, with the reason in `note`. Audio that cannot
        be read, or whose channels hold different voices, raises UserError.
        """
        first, *others = self.predict_each(audio, rate, sex)
        if others:
            raise UserError(
                f"{first.id.rpartition('#')[0]}: its channels differ. predict_each gives a profile"
                " for each."
            )
        return first

    def predict_each(
        self,
        audio: Audio,
        rate: int | None = None,
        sex: str | None = None,
        segments: str | Path | None = None,
        tier: str | None = None,
    ) -> list[Profile]:
        """A profile for each channel that differs, or for each speaker in `segments`."""
        if sex is not None and not (sex := parse_sex(sex)):
            raise UserError("sex must be 'm', 'f' or None.")
        is_file = isinstance(audio, str | os.PathLike)
        if is_file and rate is not None:
            raise UserError("A file has its own rate. Give the sex as sex='f'.")
        turns = Segments.read(Path(segments), tier) if segments else None
        opened = open_file(audio) if is_file else nullcontext(Samples(audio, rate))  # type: ignore[arg-type]
        with opened as recording:
            everyone = turns.speakers_in(recording.name, is_only_input=True) if turns else None
            voices = hear(self.model.front_end, recording, recording.name, everyone)
        return self.model.profiles([replace(voice, sex=sex) for voice in voices])
