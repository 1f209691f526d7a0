"""What `summarise` and `adapt` add to `predict` on the same speakers. They have no Python call."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.bench import SPKPROFILE, Bench, output
from benchmarks.predict import ages
from benchmarks.race import Result
from spkprofile.kaldi.edit import Tables

SIZES = ((40, 1), (200, 2))  # the most speakers, and utterances of each
KEPT = ("wav.scp", "segments", "utt2spk", "spk2gender", "spk2age", "utt2age")


def _subset(bench: Bench, speakers: int, utts: int) -> Path:
    tables, folder = Tables.read(bench.data.path), bench.folder / f"speakers_{speakers}"
    chosen = list(tables.spk2utt().values())[:speakers]
    subset = tables.subset(utt for own in chosen for utt in own[:utts])
    for name in subset.keys() - KEPT:
        del subset[name]
    subset.write_new(folder)
    return folder


def _rows(bench: Bench, data: Path) -> Iterator[Result]:
    out = bench.folder / "adapted"

    def adapt() -> bool:
        shutil.rmtree(out, ignore_errors=True)
        output(*SPKPROFILE, "adapt", f"--nj={bench.cores}", "--model=base", data, out)
        return (out / "model.json").exists()

    rows, summary, adapted = bench.race(
        lambda: ages(bench.spkprofile("predict", "--model=base", "--per-speaker", data)),
        lambda: json.loads(bench.spkprofile("summarise", "--model=base", "--format=json", data)),
        adapt,
    )
    size, peer = f"{len(rows.answer)} speakers", "predict --per-speaker"
    gap = abs(summary.answer["age"]["mean_of_rows"] - np.nanmean(rows.answer))
    check = f"the rows' mean ages differ by {gap:.2f}"
    yield Result(f"summarise, {size}", peer, summary.seconds, rows.seconds, check, gap < 0.1)
    check = "a model was written"
    yield Result(f"adapt, {size}", peer, adapted.seconds, rows.seconds, check, adapted.answer)


def results(bench: Bench) -> Iterator[Result]:
    for speakers, utts in SIZES:
        yield from _rows(bench, _subset(bench, speakers, utts))
