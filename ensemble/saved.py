"""What `RUN/ensemble` holds, besides the submissions."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, Field

from ensemble.crossfit import Unit
from ensemble.methods import Method
from ensemble.results import Result
from qa_models.config import Config
from qa_models.data.corpus import Corpus
from qa_models.data.lexicon import copy_lexicon
from qa_models.files.storage import Stored, whole_folder
from qa_models.training.checkpoint import Checkpoint

MODEL_FOLDER, MODEL = "model", "model.json"


class Member(BaseModel):
    checkpoint: str  # relative to the first run, unless one of the two is in a bucket
    weight: float
    epochs: float
    tuned_f1: float  # on its own
    config: Config


class Summary(Stored):
    """`ensemble.json`: what was submitted, and what it and the other methods score."""

    demo: bool
    fingerprint: str
    candidates: int
    method: Method = "greedy"
    members: list[Member]
    threshold: float
    questions: int
    dev: dict[str, float]  # on the questions that it was chosen on
    cross_fitted: dict[str, float] | None
    best_single_cross_fitted: dict[str, float] | None
    cross_fitted_by: Unit | None = "article"
    methods: dict[Method, Result] = Field(default_factory=dict)


class SavedModel(Stored):
    """`model/model.json`"""

    weights: dict[str, float] = Field(min_length=1)  # by the name of a checkpoint beside this file
    threshold: float


def save_model(
    folder: Path, members: Iterable[tuple[float, Checkpoint]], threshold: float, corpus: Corpus
) -> None:
    """Copies of the members and of the word vectors, so that the model does not need its runs."""
    with whole_folder(folder) as new:
        weights = {}
        for number, (weight, checkpoint) in enumerate(members, 1):
            name = f"member-{number}.safetensors"
            checkpoint.write(new / name)
            weights[name] = weight
        copy_lexicon(corpus.folder, new)
        SavedModel(weights=weights, threshold=threshold).write(new / MODEL)
