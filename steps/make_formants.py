#!/usr/bin/env python3
"""Track F1 to F4: frames x 4 in Hz, on the MFCC's frames, with 0 where there is no estimate.

steps/make_formants.py data/train data/test     writes formants.scp in each
steps/make_formants.py scp:wav.scp ark,t:-      from one table to another, every 10 ms
"""

from collections.abc import Sequence
from functools import partial

from spkprofile.arrays import Array
from spkprofile.audio.read import read_utterances
from spkprofile.audio.spectrum import is_narrowband
from spkprofile.audio.waves import read_waves
from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.cli.table_to_table import table_to_table
from spkprofile.corpora.framing import framing, framing_files
from spkprofile.errors import UserError
from spkprofile.features.formants import FormantOptions, track_formants
from spkprofile.features.mfcc import MfccOptions
from spkprofile.features.windows import frame_times
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.specifiers import is_specifier
from spkprofile.runner.extract import Rows, extract
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Runner


def formants_of(samples: Array, frames: MfccOptions, options: FormantOptions) -> Array:
    times = frame_times(frames, frames.num_frames(len(samples)))
    narrowband = bool(len(times)) and is_narrowband(samples, frames.rate)
    return track_formants(samples, frames.rate, times, options, narrowband)


def make_formants(data: DataDir, options: FormantOptions, jobs: Runner) -> None:
    files = [*data.audio_files(), *framing_files(data)]
    step = Step("formants", data.path, files, {"options": options}, ["formants.scp"])
    sources = {} if step.supplied() else data.sources()
    if not step.due():
        return
    frames = framing(data)

    def compute(utts: Sequence[str]) -> Rows:
        for utt, samples in read_utterances({utt: sources[utt] for utt in utts}, frames.rate):
            if isinstance(samples, UserError):
                yield utt, samples
            elif not len(formants := formants_of(samples, frames, options)):
                yield utt, UserError("it is shorter than one frame.")
            else:
                yield utt, [formants]

    with step.staging() as out:
        extract(step, out, jobs, list(sources), compute, ["formants"])


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", nargs="+", help="data directories, or two table specifiers")
    parser.add_jobs()
    parser.add_settings(FormantOptions())
    args = parser.parse_args()
    options = settings(args, FormantOptions())
    if not is_specifier(args.data[0]):
        for path in args.data:
            make_formants(DataDir(path), options, runner(args))
    else:
        frames = MfccOptions()
        read = partial(read_waves, rate=frames.rate)
        table_to_table(args.data, lambda _, samples: formants_of(samples, frames, options), read)


if __name__ == "__main__":
    run(main)
