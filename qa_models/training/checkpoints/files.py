"""A kept model: one safetensors file with its configuration, weights, scores and dev output."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from qa_models.config import Config
from qa_models.config.start import Start
from qa_models.data.corpus import Floats
from qa_models.data.task import Task
from qa_models.evaluation.evaluator import Evaluation
from qa_models.files.storage import Stored
from qa_models.files.tensors import TensorFile, write_tensors

CHECKPOINT, TRIALS = "checkpoint.safetensors", "trials"
_WEIGHTS, _DEV = "weights.", "dev_probabilities"


class Header(Stored):
    config: Config
    corpus: str  # its fingerprint
    vector_size: int
    evaluation: Evaluation
    start: Start | None = None  # of an encoder, it holds the frozen weights and the tokenizer
    task: Task = Task()  # its corpus's
    code: dict[str, str] = Field(default_factory=dict)  # digests of its own layers' files, by name


@dataclass(frozen=True)
class Checkpoint:
    header: Header
    weights: dict[str, Floats]  # those that learned, averaged if the model was
    dev_probabilities: Floats

    def write(self, path: Path) -> None:
        arrays = {_WEIGHTS + name: weight for name, weight in self.weights.items()}
        write_tensors(path, arrays | {_DEV: self.dev_probabilities}, self.header)

    @staticmethod
    def read(path: Path) -> "Checkpoint":
        return OpenCheckpoint(path).load()


class OpenCheckpoint:
    """Read as needed. It stays as it was if a running search replaces or removes the file."""

    def __init__(self, path: Path) -> None:
        self.path, self._file = path, TensorFile(path)
        self.header = self._file.header(Header)

    def dev_probabilities(self) -> Floats:
        return self._file.tensor(_DEV)

    def load(self) -> Checkpoint:
        return Checkpoint(self.header, self._file.tensors(_WEIGHTS), self.dev_probabilities())


def read_header(path: Path) -> Header:
    return OpenCheckpoint(path).header


def homes_of(path: Path) -> list[Path]:
    """The folders that may hold what a checkpoint needs: its own, and a trial's run."""
    folder = path.resolve().parent
    return [folder, folder.parents[1]] if folder.parent.name == TRIALS else [folder]


def vectors_folder(header: Header) -> str:
    """In a saved model whose members have different word vectors."""
    return f"vectors-{header.corpus}"
