"""The voices in a recording, the main one of them, and one voice from many recordings."""

from collections.abc import Sequence
from dataclasses import replace

from spkprofile.audio.base import Recording
from spkprofile.profiler.front_end import FrontEnd
from spkprofile.profiler.model import Voice
from spkprofile.profiler.segments import Annotation
from spkprofile.profiler.speakers import measure_speakers
from spkprofile.text import some_of

MOST_NOTES = 3  # on one speaker's recordings


def voices_in(
    front_end: FrontEnd,
    recording: Recording,
    name: str,
    annotation: Annotation | None,
    speakers: int | None,
) -> list[Voice]:
    """Those that the annotation names, or else those found. `speakers` is their count, if known."""
    everyone = annotation.speakers(name) if annotation else None
    voices = measure_speakers(front_end, recording, name, everyone, speakers)
    notes = recording.notes + (annotation.notes(name) if annotation else [])
    return [voice.noted(*notes) for voice in voices]


def main_voice(name: str, voices: Sequence[Voice]) -> Voice:
    """The one with the most speech, under the recording's name."""
    main = max(voices, key=lambda voice: voice.seconds_spoken)
    others = [voice.seconds_spoken for voice in voices if voice is not main and voice.measures]
    who = "another voice" if len(others) == 1 else f"{len(others)} other voices"
    note = f"this is the main voice: {sum(others):.0f} s of {who} were left out"
    return replace(main.noted(note) if others else main, id=name)


def pooled(name: str, voices: Sequence[Voice]) -> Voice:
    """One speaker, with the measures of all of their recordings."""
    ids: dict[str, list[str]] = {}
    for voice in voices:
        for note in voice.notes:
            ids.setdefault(note if voice.measures else f"not used: {note}", []).append(voice.id)
    notes = [f"{some_of(each, 2)}: {note}" for note, each in ids.items()]
    if len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [f"and {len(notes) - MOST_NOTES} more: run without --per-speaker"]
    measures = [each for voice in voices for each in voice.measures]
    unmeasured = sum(voice.unmeasured_seconds for voice in voices)
    return Voice(name, measures, voices[0].sex, notes, unmeasured_seconds=unmeasured)
