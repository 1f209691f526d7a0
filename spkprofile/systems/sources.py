"""Where a recipe keeps the inputs of a system that shares other systems' extractors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from spkprofile.arrays import Array
from spkprofile.errors import NotApplicable
from spkprofile.extractors.base import SHARED_FOLDER
from spkprofile.extractors.embedding import Embedding
from spkprofile.extractors.run import EMBEDDING
from spkprofile.kaldi.datadir import DataDir
from spkprofile.systems.base import System
from spkprofile.systems.driver import Inputs
from spkprofile.systems.kernel import Kernel, KernelLayout, KernelOptions
from spkprofile.systems.registry import extractor_of, reads


class _Joined(Mapping[str, Array]):
    def __init__(self, kind: type[System], tables: Sequence[Mapping[str, Array]]) -> None:
        self._kind, self._tables = kind, tables

    def __getitem__(self, utt: str) -> Array:
        return self._kind.input_of([table[utt] for table in self._tables])

    def __contains__(self, utt: object) -> bool:
        return all(utt in table for table in self._tables)

    def __iter__(self) -> Iterator[str]:
        return (utt for utt in self._tables[0] if utt in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(frozen=True)
class Sources:
    exp: Path
    sources: Sequence[str]

    def _each(self) -> list[Inputs]:
        return [
            Inputs.scp(self.exp / name, f"{EMBEDDING}.scp")
            if extractor_of(name) is Embedding
            else Inputs.scp(self.exp / SHARED_FOLDER, f"{reads(name)}.scp")
            for name in self.sources
        ]

    def inputs(self, kind: type[System]) -> Inputs:
        return Inputs(
            lambda data: [path for each in self._each() for path in each.files(data)],
            lambda data: _Joined(kind, [each.read(data) for each in self._each()]),
        )

    def facts(self) -> Inputs:
        return Inputs.scp(self.exp / SHARED_FOLDER, "facts.scp")

    def examples(self, train: DataDir) -> list[Array]:
        """One output of each extractor."""
        tables = [each.read(train) for each in self._each()]
        if not all(tables):
            raise NotApplicable(f"no speech was found in {train.path}.")
        return [next(iter(table.values())) for table in tables]

    def kernel_layout(self, train: DataDir, options: KernelOptions) -> KernelLayout:
        return KernelLayout(
            **asdict(options),
            sources=tuple(self.sources),
            sizes=tuple(len(Kernel.input_of([output])) for output in self.examples(train)),
            embeddings=tuple(extractor_of(name) is Embedding for name in self.sources),
        )
