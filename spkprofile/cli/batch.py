"""Many recordings through one model, in several processes, with the rows in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

from spkprofile.cli.inputs import Speaker, Task
from spkprofile.cli.rttm import turns_of
from spkprofile.profiler.api import AT_ONCE
from spkprofile.profiler.model import Model, Voice
from spkprofile.profiler.profile import Profile
from spkprofile.profiler.turn_files import Turn
from spkprofile.profiler.voices import main_voice, pooled
from spkprofile.progress import progress
from spkprofile.runner.processes import ForkedPool, keep_freed_memory, use_threads


@dataclass(frozen=True)
class Batch:
    model: Model
    nj: int
    sex: str | None  # of everyone, if it is given
    write_turns: Callable[[list[Turn]], None]

    def by_voice(self, tasks: Sequence[Task]) -> Iterator[Profile]:
        def work(group: Sequence[Task]) -> tuple[list[Profile], list[Turn]]:
            found = [(task.name, list(task.voices())) for task in group]
            turns = [turn for name, voices in found for turn in turns_of(name, voices)]
            return self._profiles(voice for _, voices in found for voice in voices), turns

        for profiles, turns in self._run(work, tasks):
            self.write_turns(turns)
            yield from profiles

    def by_speaker(self, tasks: Sequence[Task]) -> Iterator[Profile]:
        speakers = self._speakers(tasks)
        while group := list(islice(speakers, AT_ONCE)):
            yield from self._profiles(group)

    def _speakers(self, tasks: Sequence[Task]) -> Iterator[Voice]:
        """Pooled here, so that one speaker's recordings are shared among the processes too."""
        own: dict[Speaker, list[Task]] = {}
        for task in tasks:
            own.setdefault(task.speaker, []).append(task)
        in_order = [task for each in own.values() for task in each]
        with closing(
            self._run(lambda group: [list(x.voices()) for x in group], in_order)
        ) as groups:
            results = (voices for group in groups for voices in group)
            for speaker, each in own.items():
                kept = []
                for task, voices in zip(each, results, strict=False):
                    self.write_turns(turns_of(task.name, voices))
                    kept += voices if task.are_utterances else [main_voice(task.name, voices)]
                yield pooled(speaker.name, kept)

    def _profiles(self, voices: Iterable[Voice]) -> list[Profile]:
        return self.model.profiles([replace(voice, sex=self.sex or voice.sex) for voice in voices])

    def _run[Result](
        self, work: Callable[[Sequence[Task]], Result], tasks: Sequence[Task]
    ) -> Generator[Result]:
        """The result of `work` on each group of the tasks, in order."""
        size = max(1, min(AT_ONCE, len(tasks) // (4 * self.nj)))
        count = -(-len(tasks) // size)

        def run_group(group: int) -> Result:
            return work(tasks[group * size : (group + 1) * size])

        workers, front_end = min(self.nj, count), self.model.front_end
        use_threads(self.nj if workers == 1 and front_end.runs_encoder else 1)
        front_end.load_encoder()
        keep_freed_memory()
        if workers <= 1:
            yield from map(run_group, progress(range(count), count, "predict"))
            return
        pool = ForkedPool(workers, run_group)
        try:
            waiting = deque(map(pool.start, range(count)))
            for _ in progress(range(count), count, "predict"):
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
