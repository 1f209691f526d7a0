#!/usr/bin/env python3
"""Frame posteriors and first-order statistics, from the mixture or the posterior network.

  steps/make_posteriors.py exp/ubm/final.dubm data/train    writes exp/ubm/train/{post,stats}.scp
  steps/make_posteriors.py final.dubm ark:- ark:post.ark    as Kaldi's gmm-global-get-post

From a data directory, frames are prepared as the frames.conf beside the model says, and only
voiced ones are kept. From a table, they are taken as they are. Statistics use every component.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

from spkprofile.arrays import Array
from spkprofile.cli.step import Parser, run, runner
from spkprofile.cli.table_to_table import table_to_table
from spkprofile.cli.values import at_least
from spkprofile.errors import UserError
from spkprofile.extractors.frame_table import FrameTable
from spkprofile.extractors.ubm import FRAME_OPTIONS, check_dimension
from spkprofile.features.frames import FrameOptions, runs_of
from spkprofile.features.softmax import softmax
from spkprofile.kaldi.archives import Entry
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.diag_gmm import read_diag_gmm
from spkprofile.kaldi.posterior import Posterior
from spkprofile.kaldi.specifiers import is_specifier
from spkprofile.models.gmm import DiagGmm, first_order_stats
from spkprofile.runner.extract import Rows, extract, reusable
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Needs, Runner
from spkprofile.settings import read_settings

TABLES = ("post", "stats")
FRAMES_AT_ONCE = 4096
NETWORK_MODULE = "spkprofile.models.posterior_net"


def is_network(model: Path) -> bool:
    return model.suffix == ".safetensors"


def load_scorer(model: Path, device: str) -> Callable[[str, Array], Array]:
    if is_network(model):
        from spkprofile.models.posterior_net import PosteriorNet

        network = PosteriorNet.load(model, device)
        posteriors, dim = (lambda frames: softmax(network.logits(frames))), network.sizes[0]
    else:
        gmm = DiagGmm(*read_diag_gmm(model))
        posteriors, dim = gmm.posteriors, gmm.means.shape[1]

    def score(utt: str, frames: Array) -> Array:
        check_dimension(frames, dim, utt)
        return posteriors(frames)

    return score


def step_for(model: Path, data: DataDir, top: int, also: Sequence[Path] = ()) -> Step:
    files = [model, model.with_name(FRAME_OPTIONS), *FrameTable.files(data), *also]
    products = [f"{name}.scp" for name in TABLES]
    return Step("posteriors", model.parent / data.name, files, {"n": top}, products)


def from_directory(model: Path, data: DataDir, top: int, device: str, jobs: Runner) -> None:
    # A shortened copy points at its original's results for the utterances that it keeps whole.
    original, whole = FrameTable.shared_with_original(data)
    source = step_for(model, original, top)
    ready = [source.home / name for name in source.products] if whole else []
    step = step_for(model, data, top, ready)
    if not step.due():
        return
    table = FrameTable(data, read_settings(FrameOptions(), model.with_name(FRAME_OPTIONS)))
    reused = reusable(source, ready, whole)

    def compute(utts: Sequence[str]) -> Rows:
        score, names = load_scorer(model, device), iter(utts)

        def row(utt: str, frames: Array | UserError) -> tuple[str, Sequence[Entry] | UserError]:
            if isinstance(frames, UserError):
                return utt, frames
            posteriors = score(utt, frames)
            return utt, (Posterior.top(posteriors, top), first_order_stats(frames, posteriors))

        # Scoring flushes the cache, so reading and writing are quicker done in runs.
        for run_of_frames in runs_of(map(table.attempt, utts), FRAMES_AT_ONCE):
            yield from [row(next(names), frames) for frames in run_of_frames]

    needs = Needs(modules=("onnxruntime", "kaldiio"))
    if is_network(model):
        needs = Needs(gpu=device != "cpu", modules=(*needs.modules, NETWORK_MODULE))
    with step.staging() as out:
        extract(step, out, jobs, list(table), compute, TABLES, needs, reused)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("model", type=Path, help="a final.dubm, or a network's final.safetensors")
    parser.add_argument("data", nargs="+", help="data directories, or two table specifiers")
    parser.add_argument("--n", type=at_least(1), default=20, help="kept a frame (default: 20)")
    parser.add_jobs()
    parser.add_device()
    args = parser.parse_args()
    if not is_specifier(args.data[0]):
        for path in args.data:
            from_directory(args.model, DataDir(path), args.n, args.device, runner(args))
    else:
        score = load_scorer(args.model, args.device)
        table_to_table(args.data, lambda utt, frames: Posterior.top(score(utt, frames), args.n))


if __name__ == "__main__":
    run(main)
