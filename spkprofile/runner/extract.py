"""Computing something for every utterance, in jobs, into Kaldi archives."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from spkprofile.errors import UserError
from spkprofile.kaldi.archives import Entry, write_entry
from spkprofile.kaldi.tables import read_table, write_table
from spkprofile.progress import progress
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import MODEST, Needs, Runner

# Jobs are cut at multiples of this, so batches of a size that divides it do not depend on --nj.
BLOCK = 32
BUFFER = 1 << 18  # bytes: with more or fewer, writing costs the kernel more
LARGEST_LOST_SHARE = 0.1
MOST_NAMED = 20

Rows = Iterable[tuple[str, Sequence[Entry] | UserError]]
log = logging.getLogger(__name__)


def extract(
    step: Step,
    out: Path,
    runner: Runner,
    utts: Sequence[str],
    compute: Callable[[Sequence[str]], Rows],
    tables: Sequence[str],
    needs: Needs = MODEST,
    reused: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Write `<table>.scp` and its archives under `out`, the step's staging folder.

    `compute` takes a job's utterances. For each it yields a value a table, or what went wrong.
    `reused` gives, for utterances that need no computing, an scp entry a table.
    """
    folder = out / "archives"
    folder.mkdir(exist_ok=True)
    final_folder, label = step.home.resolve() / folder.name, str(step)

    def run_job(job: tuple[int, Sequence[str]]) -> tuple[list[dict[str, str]], dict[str, str]]:
        number, keys = job
        names = [f"{table}.{number}.ark" for table in tables]
        final_paths = [str(final_folder / name) for name in names]
        scps: list[dict[str, str]] = [{} for _ in tables]
        lost = {}
        with ExitStack() as stack:
            arks = [stack.enter_context(open(folder / name, "wb", BUFFER)) for name in names]
            for utt, values in progress(compute(keys), len(keys), label):
                if isinstance(values, UserError):
                    lost[utt] = str(values)
                    continue
                for ark, scp, path, value in zip(arks, scps, final_paths, values, strict=True):
                    scp[utt] = f"{path}:{write_entry(ark, utt, value)}"
        return scps, lost

    reused = reused or {}
    jobs = list(enumerate(runner.split([utt for utt in utts if utt not in reused], BLOCK), 1))
    results = runner.map(run_job, jobs, step.log_path, needs)
    account_for({u: why for _, lost in results for u, why in lost.items()}, len(utts), step.home)
    for index, table in enumerate(tables):
        scp = {utt: entry for scps, _ in results for utt, entry in scps[index].items()}
        write_table(out / f"{table}.scp", scp | {utt: row[index] for utt, row in reused.items()})


def reusable(step: Step, scps: Sequence[Path], utts: Sequence[str]) -> dict[str, list[str]]:
    """For `extract`: the entries that another step made for these utterances, if it is current."""
    tables = list(map(read_table, scps)) if utts and step.is_current() else [{}]
    return {utt: [table[utt] for table in tables] for utt in utts if utt in tables[0]}


def require_most(lost: Mapping[str, str], total: int, where: Path) -> None:
    """Too many utterances left out are an error: a score would hide them."""
    if len(lost) == total or len(lost) > max(1, LARGEST_LOST_SHARE * total):
        summary = f"{where}: {len(lost)} of {total} utterances are unusable. Mend or remove them."
        lines = (f"{utt}: {why}" for utt, why in islice(lost.items(), MOST_NAMED))
        raise UserError("\n  ".join([summary, *lines]))


def account_for(lost: Mapping[str, str], total: int, where: Path) -> None:
    """Name and count the utterances left out, if they are few enough."""
    require_most(lost, total, where)
    for number, (utt, why) in enumerate(lost.items()):
        level = logging.WARNING if number < MOST_NAMED else logging.DEBUG
        log.log(level, "Left out %s: %s", utt, why)
    if lost:
        log.warning("%s: %d of %d utterances are unusable, and left out.", where, len(lost), total)
