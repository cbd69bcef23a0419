"""Finding a model of ours, with the word vectors or the start that it needs, and rebuilding it."""

from collections.abc import Iterable
from pathlib import Path

import torch

from qa_models.config.code import named_code
from qa_models.console import say
from qa_models.data.corpus import CORPUS, OWN
from qa_models.errors import InputError
from qa_models.models.building import build
from qa_models.models.family import Model
from qa_models.models.start import StartFile
from qa_models.runtime.hardware import best_device
from qa_models.training.checkpoints.files import Checkpoint, Header, homes_of, vectors_folder


def restore(checkpoint: Checkpoint, start: StartFile | None = None) -> Model:
    header = checkpoint.header
    weights = {name: torch.tensor(weight) for name, weight in checkpoint.weights.items()}
    model = build(header.config, header.vector_size, start, weights)
    for name, _ in sorted(header.code.items() - named_code().digests.items()):
        say(f"{name}.py has changed since this model was trained, so its answers may have too.")
    return model.to(best_device())


def start_of(path: Path, header: Header) -> StartFile | None:
    """What the checkpoint at `path` lacks, if it is an encoder's."""
    if header.config.family == "word" or header.start is None:
        return None
    places = (home / header.start.file for home in homes_of(path))
    return StartFile.read(_first(places, f"{path} needs its run's {header.start.file}"))


def lexicon_of(path: Path, header: Header) -> Path:
    """The folder with the word vectors of the checkpoint at `path`."""
    names = (vectors_folder(header), CORPUS, ".")
    places = (home / name / f"{OWN}.json" for home in homes_of(path) for name in names)
    return _first(places, f"{path} needs its run's word vectors, {OWN}.json").parent


def _first(places: Iterable[Path], lack: str) -> Path:
    if found := next(filter(Path.is_file, places), None):
        return found
    raise InputError(f"{lack}, which is not there")
