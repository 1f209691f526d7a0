"""Profiles on the standard output: for a person, a spreadsheet or a program."""

import json
import sys
from collections.abc import Iterable
from typing import Any

from spkprofile.evaluation.tsv import tsv_writer
from spkprofile.profiler.model import Model
from spkprofile.profiler.profile import Profile
from spkprofile.targets import with_unit


def _rounded(row: Profile) -> dict[str, Any]:
    return {name: round(x, 3) if isinstance(x, float) else x for name, x in row.items()}


def write_tsv(model: Model, rows: Iterable[Profile]) -> None:
    tsv_writer(sys.stdout, model.columns)(list(_rounded(row).values()) for row in rows)


def write_json(_: Model, rows: Iterable[Profile]) -> None:
    print(json.dumps(list(map(_rounded, rows)), indent=1))


def write_table(model: Model, rows: Iterable[Profile]) -> None:
    from tabulate import tabulate

    def cells(row: Profile) -> list[str]:
        female = row.p_female
        sure = "" if female is None else f" ({female if row.sex == 'f' else 1 - female:.0%})"
        ranges = (
            "-" if row[t] is None else f"{row[t]:.3g} [{row[t + '_lo']:.3g}, {row[t + '_hi']:.3g}]"
            for t in model.targets
        )
        name = row.id if row.id.isprintable() else ascii(row.id)
        seconds = "-" if row.speech_s is None else f"{row.speech_s:.1f} s"
        return [name, seconds, (row.sex or "-") + sure, *ranges, row.note]

    units = (with_unit(t, model.manifest.units[t]) for t in model.targets)
    header = ["id", "speech", "sex", *(f"{unit} [90%]" for unit in units), "note"]
    print(tabulate(list(map(cells, rows)), header, "plain", disable_numparse=True))


WRITERS = {"table": write_table, "tsv": write_tsv, "json": write_json}
