"""A Kaldi data directory through an exported model, by utterance and by speaker."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from spkprofile.audio.recording import open_entry
from spkprofile.errors import UserError
from spkprofile.extractors.embedding import named_table
from spkprofile.kaldi.datadir import DataDir
from spkprofile.profiler.front_end import Measures
from spkprofile.profiler.model import Model, Voice
from spkprofile.profiler.profile import Profile
from spkprofile.profiler.speakers import Turns, failed, measure_turns

UTTS_AT_ONCE = 64


class Directory:
    def __init__(
        self, model: Model, data: DataDir, embeddings: Sequence[str] = (), use_sex: bool = True
    ) -> None:
        """Sex is as in spk2gender, where that gives it and `use_sex`."""
        self.model, self.path = model, data.path
        self._stored = model.front_end.stored(data, dict(map(named_table, embeddings)))
        self._sources = data.sources() if model.front_end.takes_audio else {}
        utts = self._sources or data.table("feats.scp")
        listed = data.utt2spk if data.has("utt2spk") else {}
        self.utt2spk = {**listed, **{utt: utt for utt in sorted(utts) if utt not in listed}}
        self._sexes = data.spk2gender if use_sex else {}

    def speaker_groups(self) -> list[list[str]]:
        """The utterances, in short runs of whole speakers."""
        spk2utt = defaultdict(list)
        for utt, speaker in self.utt2spk.items():
            spk2utt[speaker].append(utt)
        groups: list[list[str]] = []
        for utts in spk2utt.values():
            if not groups or len(groups[-1]) >= UTTS_AT_ONCE:
                groups.append([])
            groups[-1] += utts
        return groups

    def recording_of(self, utt: str) -> str:
        """Its wav.scp entry, or with no audio its own id."""
        return self._sources[utt].entry if utt in self._sources else utt

    def profiles(self, utts: Sequence[str]) -> tuple[list[Profile], list[Profile]]:
        """Of the utterances, and of their speakers."""
        voices, own = list(self.voices(utts)), defaultdict[str, list[Measures]](list)
        for voice in voices:
            own[self.utt2spk[voice.id]] += voice.measures
        speakers = [Voice(name, each, self._sexes.get(name)) for name, each in own.items()]
        return self.model.profiles(voices), self.model.profiles(speakers)

    def voices(self, utts: Sequence[str]) -> Iterator[Voice]:
        for voice in self._from_audio(utts):
            try:
                if voice.measures:
                    stored = self._stored(voice.id)
                    voice = replace(voice, measures=[each | stored for each in voice.measures])
            except UserError as error:
                voice = failed(voice.id, error)
            yield replace(voice, sex=self._sexes.get(self.utt2spk[voice.id]))

    def _from_audio(self, utts: Sequence[str]) -> Iterator[Voice]:
        front_end, sources = self.model.front_end, self._sources
        if not front_end.takes_audio:
            yield from (Voice(utt, [{}]) for utt in utts)
            return
        for entry, run in groupby(utts, self.recording_of):
            names = list(run)
            try:
                if names[0] not in sources:
                    raise UserError("it has no audio in wav.scp")
                with open_entry(entry) as recording:
                    for utt in names:
                        source = sources[utt]
                        turns = Turns(utt, [(source.start, source.end)], source.channel)
                        yield measure_turns(front_end, recording, turns).noted(*recording.notes)
            except UserError as error:  # only opening raises
                yield from (failed(utt, error) for utt in names)
