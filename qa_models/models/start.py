"""The one file that holds a start: its record, its weights and, of an encoder, its JSON files."""

import os
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from qa_models.config.start import Start, start_file
from qa_models.errors import InputError, writing
from qa_models.files.storage import cache_folder, copy_whole
from qa_models.files.tensors import TensorFile, write_tensors

_WEIGHTS, _FILES = "weights.", "files."


@dataclass(frozen=True)
class StartFile:
    path: Path
    record: Start
    sound: bool = False  # whether this process has checked all of the file

    @classmethod
    def read(cls, path: Path) -> Self:
        """All of it is checked now, so that damage is found before any training."""
        file = TensorFile(path, "pt")
        file.check()
        return cls(path, file.header(Start), sound=True)

    @classmethod
    def cached(cls, id: str) -> Self | None:
        """Only one that is known to be whole. Any other has to be made again."""
        path = cache_folder().absolute() / start_file(id)
        with suppress(InputError):
            if TensorFile(path).has_checksums:
                return cls.read(path)
        return None

    @classmethod
    def write(
        cls,
        record: Start,
        weights: Mapping[str, Tensor],
        files: Mapping[str, bytes],
        folder: Path | None = None,
    ) -> Self:
        """Into `folder`, or else into the cache."""
        tensors = {_WEIGHTS + name: weight for name, weight in weights.items()}
        for name, content in files.items():
            tensors[_FILES + name] = torch.frombuffer(bytearray(content), dtype=torch.uint8)
        path = (folder or cache_folder()).absolute() / record.file
        with writing(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_tensors(path, tensors, record, str(os.getpid()))
        return cls(path, record)

    def weights(self, besides: Container[str] = ()) -> dict[str, Tensor]:
        """By a model's own names for them."""
        return {name: w for name, w in self._part(_WEIGHTS).items() if name not in besides}

    def files(self) -> dict[str, bytes]:
        return {name: content.numpy().tobytes() for name, content in self._part(_FILES).items()}

    def kept_in(self, run: Path) -> "StartFile":
        """The run's own copy, so that it needs neither the hub nor the cache again."""
        copy_whole(self.path, run / self.record.file)
        return StartFile(run / self.record.file, self.record)

    def _part(self, prefix: str) -> dict[str, Tensor]:
        return TensorFile(self.path, "pt", trusted=self.sound).tensors(prefix)
