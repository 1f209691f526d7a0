"""Correct a model's estimates and intervals for your own population and recordings.

  spkprofile adapt labelled/ my_model
  spkprofile predict --model my_model recordings/

Give 30 or more labelled speakers, drawn at random from the people that you will ask about. The
cross-validated errors are printed, and a correction that does not help is not made.
"""

import logging
from pathlib import Path

from spkprofile.cli.prepare import add_table_options, sheet_options_for, table_options
from spkprofile.cli.profiling import add_directory_options, directory_of, model_of
from spkprofile.cli.step import Parser, runner
from spkprofile.corpora.labelled import labelled_data
from spkprofile.errors import UserError
from spkprofile.evaluation.decoding import decode
from spkprofile.export.adapt import Adaptation, TooFewSpeakers, report, require_new, write_adapted
from spkprofile.profiler.manifest import DEFAULT_MODEL
from spkprofile.profiler.model import SYNTHETIC
from spkprofile.targets import targets_beside

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    parser = Parser(__doc__, prog="spkprofile adapt")
    add = parser.add_argument
    add("corpus", type=Path, help="a folder of recordings with a label sheet, or a data directory")
    add("out", type=Path, help="a new folder, for the adapted model")
    add("--model", default=DEFAULT_MODEL, help="a shipped one, or a folder (default: %(default)s)")
    add_directory_options(parser)
    add_table_options(parser)
    parser.add_jobs()
    args = parser.parse_intermixed_args(arguments)
    out = args.out.expanduser().resolve()
    require_new(out)
    model, adaptations, refusals = model_of(args), [], []
    options = sheet_options_for(args, targets_beside(args.corpus, model.targets))
    # Jobs on other machines must see the folder.
    scratch = Path() if args.cmd else None
    with labelled_data(args.corpus, options, table_options(args), scratch) as data:
        profiles = decode(lambda: directory_of(args, data), runner(args), data / "adapt.log")
        for target in filter(data.labels, model.targets):
            try:
                adaptations.append(Adaptation.of(target, data, profiles))
            except TooFewSpeakers as error:
                refusals.append(str(error))
            if data.ranges(target):
                log.info("Errors in %s are against the midpoints of ranges.", target)
    if not adaptations:
        raise UserError(" ".join(refusals))
    write_adapted(model, adaptations, args.corpus.resolve().name, out)
    print(report(adaptations), flush=True)
    for refusal in refusals:
        log.warning("%s It is unchanged.", refusal)
    if model.manifest.synthetic:
        log.warning("Note: %s.", SYNTHETIC)
    log.info("Wrote %s. Give it to predict, summarise or evaluate as --model.", args.out)
