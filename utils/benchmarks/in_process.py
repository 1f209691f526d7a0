"""Library calls beside their peers', in one process on one core."""

import copy
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.bench import Bench, over
from benchmarks.race import Result
from spkprofile.arrays import Array
from spkprofile.audio.recording import FULL_SCALE
from spkprofile.features.formants import track_formants
from spkprofile.features.frames import FrameOptions, prepare_frames
from spkprofile.features.mfcc import Mfcc, MfccOptions
from spkprofile.features.vad import VadOptions, voice_activity
from spkprofile.models.network_options import JointNetOptions
from spkprofile.runner.layout import recipes_root
from spkprofile.settings import read_settings

MFCC = read_settings(MfccOptions(), recipes_root() / "conf/mfcc.conf")
VAD = read_settings(VadOptions(), recipes_root() / "conf/vad.conf")
RATE = MFCC.rate


def _mfcc_peers() -> dict[str, Callable[[Array], Array]]:
    import kaldi_native_fbank as knf
    import lhotse
    import torch
    import torchaudio

    shared = {"num_ceps": MFCC.num_ceps, "high_freq": MFCC.high_freq, "dither": 0.0}
    native = knf.MfccOptions()
    native.num_ceps, native.frame_opts.dither = MFCC.num_ceps, 0
    native.mel_opts.num_bins, native.mel_opts.high_freq = MFCC.num_mel_bins, MFCC.high_freq
    from_lhotse = lhotse.Mfcc(
        lhotse.MfccConfig(num_mel_bins=MFCC.num_mel_bins, snip_edges=True, **shared)
    )

    def from_native(samples: Array) -> Array:
        online = knf.OnlineMfcc(native)
        online.accept_waveform(RATE, samples.tolist())
        return np.array([online.get_frame(index) for index in range(online.num_frames_ready)])

    return {
        "torchaudio": lambda samples: torchaudio.compliance.kaldi.mfcc(
            torch.from_numpy(samples)[None], num_mel_bins=MFCC.num_mel_bins, **shared
        ).numpy(),
        "kaldi-native-fbank": from_native,
        "lhotse": lambda samples: from_lhotse.extract(samples, RATE),
    }


def mfcc(bench: Bench) -> Iterator[Result]:
    peers = _mfcc_peers()
    rivals = (over(bench.clips, peer) for peer in peers.values())
    ours, *others = bench.race(over(bench.clips, Mfcc(MFCC)), *rivals)
    for name, theirs in zip(peers, others, strict=True):
        gap = np.abs(ours.answer[0] - theirs.answer[0])[:, 1:].max()
        check = f"C1 upwards differ by at most {gap:.3f}"
        yield Result("MFCC in process", name, ours.seconds, theirs.seconds, check, gap < 0.05)


def _centres(samples: Array) -> Array:
    return (np.arange(MFCC.num_frames(len(samples))) * MFCC.shift + MFCC.length / 2) / RATE


def formants(bench: Bench) -> Iterator[Result]:
    import parselmouth

    def praat(samples: Array) -> parselmouth.Formant:
        return parselmouth.Sound(samples / FULL_SCALE, RATE).to_formant_burg(time_step=0.01)

    def ours(samples: Array) -> Array:
        return track_formants(samples, RATE, _centres(samples))

    times = [side.seconds for side in bench.race(over(bench.clips, ours), over(bench.clips, praat))]
    gaps = []
    for clip in bench.clips[:20]:
        energy, theirs, tracks = Mfcc(MFCC)(clip)[:, 0], praat(clip), ours(clip)
        for frame in np.argsort(energy)[-20:]:
            seconds = _centres(clip)[frame]
            gaps.append(abs(tracks[frame, 0] / theirs.get_value_at_time(1, seconds) - 1))
    gap = np.nanmedian(gaps)
    check = f"F1 of the loudest frames differs by {gap:.1%} (median)"
    yield Result("formants in process", "Praat", times[0], times[1], check, gap < 0.1)


def joint_network(bench: Bench) -> Iterator[Result]:
    """Forward and backward passes over the same utterances, with every frame used by both."""
    import torch

    from spkprofile.models.joint_net import JointNet, window_loss
    from spkprofile.models.posterior_net import PosteriorNet

    options = JointNetOptions(frame_stride=1)
    features = [Mfcc(MFCC)(clip) for clip in bench.clips[:32]]
    frames = [prepare_frames(f, voice_activity(f, VAD), FrameOptions()) for f in features]
    frames = [each for each in frames if len(each) >= options.window]
    batches = [frames[first : first + 8] for first in range(0, len(frames), 8)]
    network = JointNet(PosteriorNet([60, 256, 512, 256]), 1).eval()
    literal_network = copy.deepcopy(network)

    def ours(batch: list[Array]) -> torch.Tensor:
        return window_loss(network, batch, np.ones((len(batch), 1)), options)

    def literal(batch: list[Array]) -> torch.Tensor:
        cut = [torch.tensor(each).unfold(0, options.window, options.shift).mT for each in batch]
        windows = torch.cat(cut)
        posteriors = literal_network.posterior_net(windows.flatten(0, 1)).softmax(dim=1)
        stats = posteriors.unflatten(0, windows.shape[:2]).mT @ windows / options.window
        return (literal_network.output(stats.flatten(1)) - 1).square().mean()

    shared, apart = bench.race(
        lambda: [ours(batch).backward() for batch in batches],
        lambda: [literal(batch).backward() for batch in batches],
    )
    gap = abs(ours(batches[0]).item() / literal(batches[0]).item() - 1)
    check = f"the losses differ by {gap:.1e} of their size"
    yield Result(
        "joint network", "every window on its own", shared.seconds, apart.seconds, check, gap < 1e-3
    )
