"""Who a data directory's speakers are: their sex, their corpus, and which are degraded copies."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from spkprofile.kaldi.copies import Copies
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.edit import Tables

CORPORA = "spk2corpus"  # optional: where each speaker is from, when corpora are pooled
COPIES = "utt2copy"  # the condition of each degraded copy


@dataclass(frozen=True)
class Origins:
    sexes: Mapping[str, str] = field(default_factory=dict)  # given or estimated
    corpora: Mapping[str, str] = field(default_factory=dict)
    copies: Collection[str] = ()  # the speakers that degraded copies pose as
    people: Mapping[str, str] = field(default_factory=dict)  # whom each of those really is

    @classmethod
    def of(cls, data: DataDir) -> Origins:
        copies = {data.utt2spk[utt] for utt in data.table(COPIES)}
        tables = Tables()
        tables.update(utt2spk=data.utt2spk, utt2uniq=data.table("utt2uniq"))
        return cls(data.spk2cohort, data.table(CORPORA), copies, Copies(tables).person)
