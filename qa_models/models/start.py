"""The one file that holds a start: its record, its weights and, of an encoder, its JSON files."""

import os
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import save
from torch import Tensor

from qa_models.config.start import Start, start_file
from qa_models.errors import writing
from qa_models.files.storage import cache_folder, copy_whole, write_whole
from qa_models.files.tensors import HEADER, opened

_WEIGHTS, _FILES = "weights.", "files."


@dataclass(frozen=True)
class StartFile:
    path: Path
    record: Start

    @classmethod
    def read(cls, path: Path) -> Self:
        with opened(path) as file:
            return cls(path, Start.model_validate_json((file.metadata() or {}).get(HEADER, "{}")))

    @classmethod
    def cached(cls, id: str) -> Self | None:
        path = cache_folder().absolute() / start_file(id)
        return cls.read(path) if path.exists() else None

    @classmethod
    def write(
        cls,
        record: Start,
        weights: Mapping[str, Tensor],
        files: Mapping[str, bytes],
        folder: Path | None = None,
    ) -> Self:
        """Into `folder`, or else into the cache."""
        tensors = {_WEIGHTS + name: weight.contiguous().clone() for name, weight in weights.items()}
        for name, content in files.items():
            tensors[_FILES + name] = torch.frombuffer(bytearray(content), dtype=torch.uint8)
        path = (folder or cache_folder()).absolute() / record.file
        with writing(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, save(tensors, {HEADER: record.model_dump_json()}), str(os.getpid()))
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
        with opened(self.path, "pt") as file:
            names = [name for name in file.offset_keys() if name.startswith(prefix)]
            return {name.removeprefix(prefix): file.get_tensor(name) for name in names}
