"""Every system, in the order of the stages. Nothing else lists them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spkprofile.extractors.base import Extractor
from spkprofile.extractors.embedding import Embedding
from spkprofile.extractors.mfcc import FirstOrderStats, Frames, StaticFrames
from spkprofile.extractors.supervector import Supervector
from spkprofile.extractors.voice import SpottedVowels, VoiceStatistics
from spkprofile.systems.base import Mean, System
from spkprofile.systems.combined import Combined
from spkprofile.systems.fusion import Fusion
from spkprofile.systems.gmm_hdbc import GmmHdbc
from spkprofile.systems.joint import Joint
from spkprofile.systems.kernel import Kernel
from spkprofile.systems.mftr import Mftr
from spkprofile.systems.ridge import Ridge, Voice
from spkprofile.systems.svr import Svr
from spkprofile.systems.vowel_ridge import VowelRidge


class Method(NamedTuple):
    system: type[System]
    # With one, the system can be run on new audio, so it is stacked and exported.
    extractor: type[Extractor] | None = None


SYSTEMS = {
    "mean": Method(Mean),
    "gmm_ubm_svr": Method(Svr, FirstOrderStats),
    "dnn_postr_svr": Method(Svr),  # it only repeats the one above, and would bring in torch
    "dnn_var_pred": Method(Joint, Frames),
    "dnn_seg_pred": Method(Joint),
    "dnn_random_start": Method(Joint),
    "mftr": Method(Mftr),  # it rests on phone times, as fusion does
    "vowel_ridge": Method(VowelRidge, SpottedVowels),
    "gmm_hdbc": Method(GmmHdbc, StaticFrames),
    "fusion": Method(Fusion),
    "encoder": Method(Ridge, Embedding),
    "voice": Method(Voice, VoiceStatistics),
    "supervector": Method(Ridge, Supervector),
    "spotted_vowels": Method(VowelRidge, SpottedVowels),
    "kernel": Method(Kernel),  # it shares the extractors of its `sources`
    "combined": Method(Combined),
}
BASELINE, KERNEL, COMBINED, SEX = "mean", "kernel", "combined", "sex"
# Stage 7 trains this one, perhaps on phone times. It is stacked only where there is nothing else.
FROM_VOWEL_TABLE = "vowel_ridge"


def system_of(name: str) -> type[System]:
    """A name that is not listed is that of further embeddings."""
    return SYSTEMS.get(name, SYSTEMS["encoder"]).system


def extractor_of(name: str) -> type[Extractor]:
    extractor = SYSTEMS.get(name, SYSTEMS["encoder"]).extractor
    assert extractor
    return extractor


def reads(name: str) -> str:
    """The name of the system's extractor."""
    return name if extractor_of(name) is Embedding else extractor_of(name).name


def sources_of(name: str, models: Mapping[str, System]) -> Sequence[str]:
    """The systems whose extractors feed this one: as a rule, just itself."""
    return next((model.sources for model in models.values() if model.sources), [name])


def stackable() -> list[str]:
    return [name for name, method in SYSTEMS.items() if method.extractor or name == KERNEL]


def of_shared_pass() -> list[str]:
    """Those that steps/make_voice.py extracts for, and steps/run_voice.py trains."""
    shared = (name for name, m in SYSTEMS.items() if m.extractor and not m.extractor.has_own_step)
    return [name for name in shared if name != FROM_VOWEL_TABLE]
