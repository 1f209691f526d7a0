#!/usr/bin/env python3
"""Measure `summarise` and `adapt` on collections drawn from a model's stored errors.

  utils/evaluate_collections.py medium

No correction is given the errors of a speaker that it is scored on. The settings are:
  known     the errors of half of the corpus's speakers are given, and the other half are drawn
  new       none of the corpus's errors are given, though the model trained on its other speakers
  left out  none are given, and the estimates are from a model that never met the corpus
  adapted   as `left out`, but 30 other speakers of the same population are labelled
"""

from collections.abc import Iterator

import numpy as np
from tabulate import tabulate

from spkprofile.arrays import Array
from spkprofile.cli.step import Parser, run
from spkprofile.cli.values import at_least
from spkprofile.errors import UserError
from spkprofile.evaluation.collection import Summariser
from spkprofile.export.adapt import ENOUGH_SPEAKERS
from spkprofile.models.correction import Labelled, choose_correction
from spkprofile.profiler.fold_errors import FoldErrors
from spkprofile.profiler.model import Model

SPEAKERS = 50
YOUNG, OLD = 0.6, 0.8  # quantiles of everyone's truth
SHIFTS = (0, 5, -5)  # biases to impose on the estimates

Line = list[object]


def where(errors: FoldErrors, rows: Array) -> FoldErrors:
    return FoldErrors._make(column[rows] for column in errors)


def populations(errors: FoldErrors, corpus: int) -> Iterator[tuple[str, Array]]:
    young, old = np.quantile(errors.truth[~errors.is_copy], [YOUNG, OLD])
    kinds = {f"up to {young:g}": errors.truth <= young, f"from {old:g}": errors.truth >= old}
    for name, rows in (kinds | {"mixed": True}).items():
        if len(found := np.flatnonzero(rows & (errors.corpus == corpus) & ~errors.is_copy)) >= 90:
            yield name, found


def summarised(summariser: Summariser, drawn: FoldErrors, edge: float) -> list[float]:
    summary = summariser.summary(drawn.estimate, drawn.seconds, drawn.sign, [edge])
    (value, low, high), over = summary.mean, summary.bands[1]
    mean, share = drawn.truth.mean(), (drawn.truth >= edge).mean()
    shares = (100 * abs(each - share) for each in (over.share.value, over.share_of_rows))
    errors = abs(value - mean), abs(summary.mean_of_rows - mean)
    no_audio = abs(summariser.response.centres[drawn.sign + 1].mean() - mean)
    return [mean, 100 * (low <= mean <= high), high - low, *errors, no_audio, *shares]


def summarise_lines(
    own: FoldErrors, left_out: FoldErrors, edge: float, draws: int
) -> Iterator[Line]:
    random = np.random.default_rng(0)

    def scores(setting: str, corpus: int, source: FoldErrors, rows: Array) -> list[float]:
        rows, hidden = random.permutation(rows), [each.corpus == corpus for each in (own, left_out)]
        drawn = where(source, rows[:SPEAKERS])
        if setting == "known":
            # Rows have no ids: a speaker goes by their seconds, and no copy can be traced.
            seconds = source.seconds[rows[: max(SPEAKERS, len(rows) // 2)]]
            for each, errors in zip(hidden, (own, left_out), strict=True):
                each &= errors.is_copy | np.isin(errors.seconds, seconds)
        labelled = where(source, rows[-ENOUGH_SPEAKERS:]) if setting == "adapted" else None
        given = where(own, ~hidden[0]), where(left_out, ~hidden[1]), labelled
        return summarised(Summariser(*given), drawn, edge)

    for setting in ("known", "new", "left out", "adapted"):
        source, means = own if setting in ("known", "new") else left_out, []
        for corpus in np.unique(own.corpus).tolist():
            for name, rows in populations(source, corpus):
                means.append(
                    np.mean([scores(setting, corpus, source, rows) for _ in range(draws)], 0)
                )
                yield [setting, corpus, name, *means[-1]]
        yield [setting, "all", "", *np.mean(means, axis=0)]


def adapted(errors: FoldErrors, shift: float, draws: int) -> Line:
    random, count = np.random.default_rng(0), len(errors.truth)
    ranges = np.array([errors.estimate, errors.low, errors.high], float) + shift
    everyone, found = Labelled(errors.truth, ranges, np.arange(count), np.ones(count)), []
    for _ in range(draws):
        given, rest = map(everyone.where, np.split(random.permutation(count), [ENOUGH_SPEAKERS]))
        correction, _ = choose_correction(given._replace(speakers=np.arange(ENOUGH_SPEAKERS)))
        found.append(
            [
                (
                    abs(rest.mean(x[0] - rest.truth)),
                    rest.mean(abs(x[0] - rest.truth)),
                    100 * rest.covered(x),
                )
                for x in (rest.ranges, correction.apply(rest.ranges))
            ]
        )
    (bias, mae, covered), (bias_after, mae_after, covered_after) = np.mean(found, axis=0)
    no_audio = np.abs(errors.truth - errors.truth.mean()).mean()
    return [bias, bias_after, mae, mae_after, no_audio, covered, covered_after]


def adapt_lines(own: FoldErrors, left_out: FoldErrors, draws: int) -> Iterator[Line]:
    for corpus in np.unique(own.corpus).tolist():
        for setting, source in (("known", own), ("left out", left_out)):
            for name, rows in populations(source, corpus):
                yield [setting, corpus, name, *adapted(where(source, rows), 0, draws)]
        errors = where(own, (own.corpus == corpus) & ~own.is_copy)
        for bias in SHIFTS:
            shift = bias - (errors.estimate - errors.truth).mean()
            yield [f"bias set to {bias}", corpus, "mixed", *adapted(errors, shift, draws)]


def show(own: FoldErrors, left_out: FoldErrors, edge: float, draws: int) -> None:
    for corpus, count in zip(*np.unique(own.corpus[~own.is_copy], return_counts=True), strict=True):
        print(f"corpus {corpus}: {count} speakers")
    where_from = ["setting", "corpus", "population"]
    means = ["true mean", "holds %", "width", "error", "of rows", "of `mean`"]
    lines = summarise_lines(own, left_out, edge, draws)
    print(tabulate(lines, [*where_from, *means, "share's error %", "of rows"], floatfmt=".1f"))
    scores = ["|bias|", "after", "MAE", "after", "`mean`", "covered %", "after"]
    print(tabulate(adapt_lines(own, left_out, 2 * draws), where_from + scores, floatfmt=".2f"))


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("model", help="one that was exported with --left-out")
    parser.add_argument("--target", default="age", help="(default: %(default)s)")
    parser.add_argument("--edge", type=float, default=50, help="of the share (default: 50)")
    parser.add_argument("--draws", type=at_least(1), default=100, help="a line (default: 100)")
    args = parser.parse_args()
    model = Model(args.model)
    if args.target not in model.left_out_errors:
        raise UserError(f"{args.model} has no errors in {args.target} from corpora left out.")
    show(model.errors[args.target], model.left_out_errors[args.target], args.edge, args.draws)


if __name__ == "__main__":
    run(main)
