"""What `RUN/ensemble` holds, besides the submissions."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from qa_models.checkpoint import Checkpoint
from qa_models.config import Config
from qa_models.data.corpus import Corpus
from qa_models.storage import Stored, whole_folder

MODEL = "model.json"


class Member(BaseModel):
    checkpoint: str  # relative to the first run
    weight: float
    epochs: float
    tuned_f1: float  # on its own
    config: Config


class Summary(Stored):
    """`ensemble.json`: what was chosen, and what it scores."""

    demo: bool
    fingerprint: str
    candidates: int
    members: list[Member]
    threshold: float
    questions: int
    dev: dict[str, float]  # on the questions that it was chosen on
    cross_fitted: dict[str, float] | None
    best_single_cross_fitted: dict[str, float] | None


class SavedModel(Stored):
    """`model/model.json`"""

    weights: dict[str, float]  # by the name of a checkpoint beside this file
    threshold: float


def save_model(
    folder: Path, members: Sequence[tuple[float, Checkpoint]], threshold: float, corpus: Corpus
) -> None:
    """Copies of the members and of the vocabulary, so that the model does not need its runs."""
    with whole_folder(folder) as new:
        weights = {}
        for number, (weight, checkpoint) in enumerate(members, 1):
            name = f"member-{number}.safetensors"
            checkpoint.write(new / name)
            weights[name] = weight
        for file in corpus.folder.glob("vocabulary.*"):
            shutil.copyfile(file, new / file.name)
        SavedModel(weights=weights, threshold=threshold).write(new / MODEL)
