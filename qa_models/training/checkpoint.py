"""A kept model: one safetensors file with its configuration, weights, scores and dev output."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from qa_models.config import Config
from qa_models.errors import InputError, reading
from qa_models.evaluation.decoding import Floats
from qa_models.evaluation.judge import Evaluation
from qa_models.files.storage import Stored, write_whole

CHECKPOINT = "checkpoint.safetensors"
_HEADER, _WEIGHTS, _DEV = "spansearch", "weights.", "dev_probabilities"


class Header(Stored):
    config: Config
    corpus: str  # its fingerprint
    vector_size: int
    evaluation: Evaluation


@dataclass(frozen=True)
class Checkpoint:
    header: Header
    weights: dict[str, Floats]  # the moving average
    dev_probabilities: Floats

    def write(self, path: Path) -> None:
        arrays = {_WEIGHTS + name: weight for name, weight in self.weights.items()}
        arrays[_DEV] = self.dev_probabilities
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        write_whole(path, save(contiguous, {_HEADER: self.header.model_dump_json()}))

    @staticmethod
    def read(path: Path) -> "Checkpoint":
        return OpenCheckpoint(path).load()


class OpenCheckpoint:
    """Mapped, not read. It stays as it was if a running search replaces or removes the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with _damage_named(path):
            self._file = safe_open(path, "numpy")
            self.header = _header(self._file)

    def dev_probabilities(self) -> Floats:
        return self._file.get_tensor(_DEV)

    def load(self) -> Checkpoint:
        names = [name for name in self._file.offset_keys() if name.startswith(_WEIGHTS)]
        weights = {name.removeprefix(_WEIGHTS): self._file.get_tensor(name) for name in names}
        return Checkpoint(self.header, weights, self.dev_probabilities())


def read_header(path: Path) -> Header:
    return OpenCheckpoint(path).header


def _header(file: Any) -> Header:
    return Header.model_validate(json.loads((file.metadata() or {}).get(_HEADER, "{}")))


@contextmanager
def opened(path: Path, framework: str = "numpy") -> Iterator[Any]:
    """A safetensors file, with damage reported as bad input."""
    with _damage_named(path), safe_open(path, framework) as file:
        yield file


@contextmanager
def _damage_named(path: Path) -> Iterator[None]:
    try:
        with reading(path):
            yield
    except SafetensorError as error:
        raise InputError(f"{path} is cut off or damaged: {error}") from error
