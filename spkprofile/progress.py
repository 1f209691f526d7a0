"""Progress as a bar on a terminal, and as plain lines in a log."""

import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator

SECONDS_BETWEEN_LINES = 10
NO_BAR = "SPKPROFILE_NO_BAR"  # set in every job but the first, so that bars do not collide

log = logging.getLogger(__name__)


def progress[Item](items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    if sys.stderr.isatty() and NO_BAR not in os.environ:
        from tqdm import tqdm

        items = tqdm(items, label, total, leave=False, delay=0.3)
    last_line = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            log.debug("%s: %d of %d", label, done, total)
