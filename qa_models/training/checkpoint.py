"""A kept model: one safetensors file with its configuration, weights, scores and dev output."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from qa_models.config import Config
from qa_models.config.start import Start
from qa_models.data.corpus import Floats
from qa_models.evaluation.judge import Evaluation
from qa_models.files.storage import Stored, write_whole
from qa_models.files.tensors import HEADER, damage_named

CHECKPOINT, TRIALS = "checkpoint.safetensors", "trials"
_WEIGHTS, _DEV = "weights.", "dev_probabilities"


class Header(Stored):
    config: Config
    corpus: str  # its fingerprint
    vector_size: int
    evaluation: Evaluation
    start: Start | None = None  # of an encoder, it holds the frozen weights and the tokenizer


@dataclass(frozen=True)
class Checkpoint:
    header: Header
    weights: dict[str, Floats]  # those that learned, averaged if the model was
    dev_probabilities: Floats

    def write(self, path: Path) -> None:
        arrays = {_WEIGHTS + name: weight for name, weight in self.weights.items()}
        arrays[_DEV] = self.dev_probabilities
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        write_whole(path, save(contiguous, {HEADER: self.header.model_dump_json()}))

    @staticmethod
    def read(path: Path) -> "Checkpoint":
        return OpenCheckpoint(path).load()


class OpenCheckpoint:
    """Mapped, not read. It stays as it was if a running search replaces or removes the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with damage_named(path):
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


def homes_of(path: Path) -> list[Path]:
    """The folders that may hold what a checkpoint needs: its own, and a trial's run."""
    folder = path.resolve().parent
    return [folder, folder.parents[1]] if folder.parent.name == TRIALS else [folder]


def vectors_folder(header: Header) -> str:
    """In a saved model whose members have different word vectors."""
    return f"vectors-{header.corpus}"


def _header(file: Any) -> Header:
    return Header.model_validate(json.loads((file.metadata() or {}).get(HEADER, "{}")))
