"""Where the frames of a data directory's features lie in its audio."""

from pathlib import Path

from spkprofile.audio.read import read_utterances
from spkprofile.errors import UserError
from spkprofile.features.mfcc import MfccOptions
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.settings import read_settings


def framing(data: DataDir) -> MfccOptions:
    """The frames of the directory's MFCCs. Someone's own are taken to be 25 ms every 10 ms."""
    if data.has("mfcc.conf"):
        return read_settings(MfccOptions(), data / "mfcc.conf")
    if data.has("feats.scp") and data.has("wav.scp"):
        features, unsnipped = ScpTable(data / "feats.scp"), MfccOptions(snip_edges=False)
        for utt, samples in read_utterances(data.sources(), unsnipped.rate):
            if utt in features and not isinstance(samples, UserError):
                snipped = len(features[utt]) != unsnipped.num_frames(len(samples))
                return MfccOptions(snip_edges=snipped)
    return MfccOptions()


def framing_files(data: DataDir) -> list[Path]:
    return [data / ("mfcc.conf" if data.has("mfcc.conf") else "feats.scp")]
