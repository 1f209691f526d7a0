"""Williams and Hansen's Fig. 1: one vowel's formant tracks, raw, fitted and trimmed."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spkprofile.arrays import Array
from spkprofile.corpora.framing import framing
from spkprofile.evaluation.report.figures import SERIES
from spkprofile.evaluation.report.parts import Figure, Part, absent
from spkprofile.features.phones import vowel_of
from spkprofile.features.vowel_table import VOWEL_TABLE, number_in, read_vowel_rows
from spkprofile.features.vowels import PAPER_VOWELS, fitted_tracks, middle_half
from spkprofile.features.windows import frame_times
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOKENS_SEARCHED = 500
SHOWN_SECONDS = 0.2  # the token nearest to this length is drawn, whatever its tracks look like
LEAST_FRAMES = 5


def track_files(data: DataDir) -> list[Path]:
    return [data / "formants.scp", data / VOWEL_TABLE]


def track_figure(data: DataDir, is_current: Callable[[Path], bool]) -> Part:
    if not all(path.is_file() and is_current(path) for path in track_files(data)):
        return absent("Fig. 1", f"{data.path} has no current formant tracks (stage 7)")
    formants, frames, tokens = ScpTable(data / "formants.scp"), framing(data), []
    for number, row in islice(read_vowel_rows(data / VOWEL_TABLE), TOKENS_SEARCHED):
        where, vowel = f"{data / VOWEL_TABLE} line {number}", vowel_of(row.get("vowel", ""))
        start, end = (number_in(row, column, where) or 0 for column in ("start", "end"))
        if vowel in PAPER_VOWELS and row["utterance"] in formants:
            tokens.append((abs(end - start - SHOWN_SECONDS), row["utterance"], vowel, start, end))
    for _, utt, vowel, start, end in sorted(tokens):
        track = np.nan_to_num(formants[utt])
        first, stop = np.searchsorted(frame_times(frames, len(track)), [start, end])
        if stop - first >= LEAST_FRAMES:
            caption = (
                f"After Fig. 1: the formants of the {vowel} at {start:.2f} s in {utt}. Each track"
                " is replaced by its cubic, which is sorted, and cut to its middle half."
            )
            draw = partial(_draw, track[first:stop], frames.frame_shift)
            return Figure("williams_fig_1", caption, draw, (1, 3))
    return absent("Fig. 1", f"no {', '.join(PAPER_VOWELS)} of {data.path} is long enough to draw")


def _draw(raw: Array, shift_ms: float, measured: Axes, fitted: Axes, trimmed: Axes) -> None:
    cubics = fitted_tracks(raw)
    ranked, kept = np.sort(cubics, axis=0), middle_half(cubics)
    times = shift_ms * np.arange(len(raw))
    middle = times[(len(raw) - len(kept)) // 2 :][: len(kept)]
    for index, style in enumerate(SERIES):
        raw_hz, cubic_hz, ranked_hz, kept_hz = (
            np.where(hertz[:, index] > 0, hertz[:, index], np.nan)
            for hertz in (raw, cubics, ranked, kept)
        )
        measured.plot(times, raw_hz, ls="", ms=2, label=f"F{index + 1}", **style)
        fitted.plot(times, cubic_hz, color=style["color"])
        trimmed.plot(times, ranked_hz, ":", lw=0.8, color=style["color"])
        trimmed.plot(middle, kept_hz, lw=2, color=style["color"])
    measured.set(title="raw", xlabel="time (ms)", ylabel="frequency (Hz)", ylim=0)
    fitted.set(title="fitted", xlabel="time (ms)")
    trimmed.set(title="trimmed", xlabel="sorted (ms)")
