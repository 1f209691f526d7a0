"""Where the frames of a data directory's features lie in its audio."""

from contextlib import suppress
from pathlib import Path

from spkprofile.audio.read import read_utterances
from spkprofile.errors import UserError
from spkprofile.features.mfcc import MfccOptions
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.settings import read_settings


def stated_settings(data: DataDir) -> Path | None:
    """The file that says how feats.scp was made: ours, or where Kaldi's make_mfcc.sh keeps it."""
    return next((data / name for name in ("mfcc.conf", "conf/mfcc.conf") if data.has(name)), None)


def framing(data: DataDir) -> MfccOptions:
    """The frames of the directory's MFCCs. Unless stated, they are 25 ms every 10 ms."""
    if path := stated_settings(data):
        with suppress(UserError):  # Kaldi has options that are not implemented here
            return read_settings(MfccOptions(), path)
    if data.has("feats.scp") and data.has("wav.scp"):
        features, unsnipped = ScpTable(data / "feats.scp"), MfccOptions(snip_edges=False)
        for utt, samples in read_utterances(data.sources(), unsnipped.rate):
            if utt in features and not isinstance(samples, UserError):
                snipped = len(features[utt]) != unsnipped.num_frames(len(samples))
                return MfccOptions(snip_edges=snipped)
    return MfccOptions()


def framing_files(data: DataDir) -> list[Path]:
    return [stated_settings(data) or data / "feats.scp"]
