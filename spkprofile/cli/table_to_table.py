"""A step as one of Kaldi's programs: from a table specifier to another, in one process."""

from collections.abc import Callable, Iterable, Sequence

from spkprofile.arrays import Array
from spkprofile.errors import UserError
from spkprofile.kaldi.archives import Entry
from spkprofile.kaldi.specifiers import read_arrays, table_writer
from spkprofile.runner.processes import keep_freed_memory, use_threads


def table_to_table(
    specifiers: Sequence[str],
    compute: Callable[[str, Array], Entry],
    read: Callable[[str], Iterable[tuple[str, Array]]] = read_arrays,
) -> None:
    if len(specifiers) != 2:
        raise UserError("give one table to read and one to write.")
    use_threads(1)  # a Kaldi script starts a process a core
    keep_freed_memory()
    with table_writer(specifiers[1]) as write:
        for key, value in read(specifiers[0]):
            write(key, compute(key, value))
