"""Types for argparse. Only the standard library is used."""

import argparse
import os
from collections.abc import Callable


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
        return int(text)

    return whole_number


def absolute(text: str) -> str:
    """An empty value stays empty."""
    return text and os.path.abspath(os.path.expanduser(text))


def existing(text: str) -> str:
    if text and not os.path.exists(absolute(text)):
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return absolute(text)


def names(text: str) -> list[str]:
    """Separated by spaces or commas."""
    return list(dict.fromkeys(text.replace(",", " ").split()))
