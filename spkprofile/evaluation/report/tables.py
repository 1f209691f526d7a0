"""A table's cells as text, and the table as TSV and as LaTeX."""

import io
import math
import re
import textwrap
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from tabulate import tabulate

from spkprofile.evaluation.bootstrap import Interval
from spkprofile.evaluation.report.parts import SYNTHETIC, Cell, Column, Row, Table
from spkprofile.evaluation.tsv import tsv_writer

PUBLISHED = "Published, not measured here"
NO_VALUE = "–"
WRAPPED_OVER = 45  # characters
LATEX_ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    # These would be read as options at the start of a row.
    **{character: f"{{{character}}}" for character in "[*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
}
LATEX_HEADING = r"% Needs \usepackage{booktabs} and \usepackage[T1]{fontenc}."


class Shown(NamedTuple):
    text: str
    interval: str = ""


def shown(row: Row, columns: Sequence[Column]) -> list[Shown]:
    return [_shown(cell, column.decimals) for cell, column in zip(row, columns, strict=True)]


def _shown(cell: Cell, decimals: int) -> Shown:
    if isinstance(cell, Interval):
        value, low, high = (_shown(number, decimals).text for number in cell)
        return Shown(value, "" if math.isnan(cell.low) else f"[{low}, {high}]")
    if isinstance(cell, float):
        return Shown(NO_VALUE if math.isnan(cell) else f"{cell:z.{decimals}f}")
    if isinstance(cell, int):
        return Shown(f"{cell:,}")
    return Shown(NO_VALUE if cell is None else cell)


def groups(table: Table) -> list[tuple[str, int]]:
    """The upper row of headings, each with its span. Empty if there is none."""
    spans = [(name, len(list(run))) for name, run in groupby(c.group for c in table.columns)]
    return spans if any(name for name, _ in spans) else []


def text_widths(table: Table) -> list[int]:
    """The longest text in each column: 0 for a column of numbers."""
    columns = zip(*table.rows, *table.published, strict=True)
    return [max(len(cell) if isinstance(cell, str) else 0 for cell in cells) for cells in columns]


def _caption(table: Table, synthetic: bool) -> str:
    return f"{table.caption} {SYNTHETIC}" if synthetic else table.caption


def as_text(table: Table, synthetic: bool) -> str:
    header = [f"{column.group} {column.name}".strip() for column in table.columns]
    rows = [[" ".join(cell).strip() for cell in shown(row, table.columns)] for row in table.rows]
    grid = tabulate(rows, header, "simple", disable_numparse=True)
    return f"{textwrap.fill(_caption(table, synthetic), 100)}\n\n{grid}\n"


def as_tsv(table: Table, synthetic: bool) -> str:
    """An interval takes three columns. A last one marks rows that are synthetic or published."""
    rows = [*table.rows, *table.published]
    header: list[str] = []
    columns: list[Sequence[object]] = []
    for column, cells in zip(table.columns, zip(*rows, strict=True), strict=True):
        name = f"{column.group} {column.name}".strip()
        if any(isinstance(cell, Interval) for cell in cells):
            header += [name, f"{name} lo", f"{name} hi"]
            triples = (cell if isinstance(cell, Interval) else (cell, None, None) for cell in cells)
            columns += zip(*triples, strict=True)
        else:
            header.append(name)
            columns.append(cells)
    if synthetic or table.published:
        ours = "synthetic" if synthetic else "measured"
        header.append("origin")
        columns.append([ours] * len(table.rows) + ["published"] * len(table.published))
    text = io.StringIO()
    tsv_writer(text, header)(zip(*columns, strict=True))
    return text.getvalue()


def latex_escaped(text: str) -> str:
    escaped = "".join(LATEX_ESCAPES.get(character, character) for character in text)
    return re.sub(r"([-,])(?=\1)", r"\1{}", escaped)  # -- and ,, are ligatures


def as_latex(table: Table, synthetic: bool) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    def body(rows: Sequence[Row]) -> list[str]:
        return [line([_latex_cell(cell) for cell in shown(row, table.columns)]) for row in rows]

    layout = "".join(
        r"p{0.5\linewidth}" if width > WRAPPED_OVER else "l" if width else "r"
        for width in text_widths(table)
    )
    lines = [
        LATEX_HEADING,
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{latex_escaped(_caption(table, synthetic))}}}",
        rf"\label{{tab:{re.sub(r'[^A-Za-z0-9]', '-', table.name)}}}",
        rf"\begin{{tabular}}{{{layout}}}",
        r"\toprule",
    ]
    if spans := groups(table):
        lines.append(line([rf"\multicolumn{{{n}}}{{c}}{{{latex_escaped(g)}}}" for g, n in spans]))
        lines.append(_rules_under(spans))
    lines += [line([latex_escaped(c.name) for c in table.columns]), r"\midrule", *body(table.rows)]
    if table.published:
        heading = rf"\multicolumn{{{len(table.columns)}}}{{l}}{{\emph{{{PUBLISHED}}}}}"
        lines += [r"\midrule", line([heading]), *body(table.published)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table*}", ""])


def _rules_under(spans: Sequence[tuple[str, int]]) -> str:
    rules, last = [], 0
    for name, span in spans:
        first, last = last + 1, last + span
        rules += [rf"\cmidrule(lr){{{first}-{last}}}"] if name else []
    return " ".join(rules)


def _latex_cell(cell: Shown) -> str:
    if not cell.interval:
        return latex_escaped(cell.text)
    return (
        rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{cell.text}\\{{\tiny {cell.interval}}}\end{{tabular}}"
    )


FORMATS = {"text": as_text, "tsv": as_tsv, "latex": as_latex}
