"""How a model erred on its own training speakers, each estimated without them."""

from typing import NamedTuple

from spkprofile.arrays import Array

ERRORS, LEFT_OUT_ERRORS = "errors", "left_out_errors"  # folders, with a file a target


class FoldErrors(NamedTuple):
    """A row for each speaker, and each degraded copy of one. They are in order of estimate."""

    truth: Array
    estimate: Array
    low: Array
    high: Array
    seconds: Array  # of speech
    corpus: Array  # a number
    is_copy: Array
    sign: Array  # of the sex: -1 for a man, 1 for a woman, and otherwise 0
