"""What a section is made of. Each part is described once, and written in several formats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from spkprofile.evaluation.bootstrap import Interval
from spkprofile.evaluation.experiment import OUT_OF_FOLD

Cell = str | int | float | Interval | None
Row = Sequence[Cell]

SEX_NAMES = {"m": "men", "f": "women", "all": "all"}
LEVEL_NAMES = {"utt": "utterances", "spk": "speakers"}
SYNTHETIC = "Synthetic speech: this shows that the code works, and nothing about real voices."


class Column(NamedTuple):
    name: str
    group: str = ""  # a heading over neighbouring columns
    decimals: int = 2


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    published: Sequence[Row] = ()  # other people's figures, which are set apart
    folded: bool = False  # on the page, behind its caption


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    draw: Callable[..., Any]  # takes one Axes a panel, and may run in another process
    panels: tuple[int, int] = (1, 1)  # rows, columns
    height: float | None = None  # inches, if not the usual


@dataclass(frozen=True)
class Text:
    text: str
    style: str = ""  # a class of the page's: "answer", or "absent" for why a part does not apply


Part = Table | Figure | Text


def absent(what: str, why: str) -> Text:
    return Text(f"{what}: not shown, since {why}.", "absent")


def set_name(name: str) -> str:
    return "the training folds" if name == OUT_OF_FOLD else name
