"""What `RUN/ensemble` holds, besides the submissions."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field
from torch import Tensor

from ensemble.groups import Unit
from ensemble.members import Trained
from ensemble.methods import Method
from ensemble.results import HeldOut, Result
from qa_models.config import Config
from qa_models.config.answering import PAPERS_LONGEST
from qa_models.data.corpus import SplitName
from qa_models.data.lexicon import export_lexicon
from qa_models.data.overlap import Overlap
from qa_models.data.task import NEVER
from qa_models.files.storage import Stored
from qa_models.models.start import StartFile
from qa_models.training.checkpoint import vectors_folder

MODEL = "model.json"
# JSON has no infinity, so that of a model that always answers is stored as null.
Threshold = Annotated[float, BeforeValidator(lambda stored: NEVER if stored is None else stored)]


class Member(BaseModel):
    checkpoint: str  # relative to the first run, unless one of the two is in a bucket
    weight: float
    epochs: float
    tuned_f1: float  # on its own
    config: Config
    revision: str | None = None  # of `start_from`, if that came from the hub


class Summary(Stored):
    """`ensemble.json`: what was submitted, and what it and the other methods score."""

    demo: bool
    fingerprint: str
    candidates: int
    method: Method = "greedy"
    members: list[Member]
    threshold: Threshold
    longest_answer: int = PAPERS_LONGEST
    questions: int
    dev: dict[str, float]  # on the questions that it was chosen on
    by_characters: bool = False  # whether those scores and the cross-fitted ones are
    dev_submission: dict[str, float] | None = None  # as `qa-score` gives them
    test: HeldOut | None = None
    cross_fitted: dict[str, float] | None
    best_single_cross_fitted: dict[str, float] | None
    cross_fitted_by: Unit | None = "article"
    methods: dict[Method, Result] = Field(default_factory=dict)
    overlap: dict[SplitName, Overlap] = Field(default_factory=dict)  # with the members' training
    cautions: list[str] = Field(default_factory=list)


class SavedModel(Stored):
    """`model/model.json`"""

    weights: dict[str, float] = Field(min_length=1)  # by the name of a checkpoint beside this file
    threshold: Threshold
    longest_answer: int = PAPERS_LONGEST  # tokens


def save_model(
    folder: Path, members: Iterable[tuple[float, Trained]], threshold: float, longest: int
) -> None:
    """Copies of the members and of what they need, so that the model stands alone."""
    folder.mkdir()
    weights: dict[str, float] = {}
    corpora: list[str] = []
    frozen: dict[str, tuple[StartFile, dict[str, Tensor]]] = {}
    for number, (weight, member) in enumerate(members, 1):
        name, checkpoint = f"member-{number}.safetensors", member.checkpoint.load()
        checkpoint.write(folder / name)
        weights[name] = weight
        if member.start:
            _, kept = frozen.setdefault(member.start.record.id, (member.start, {}))
            kept |= member.start.weights(besides=checkpoint.weights)
        if member.lexicon and checkpoint.header.corpus not in corpora:
            export_lexicon(
                member.lexicon, folder / vectors_folder(checkpoint.header) if corpora else folder
            )
            corpora.append(checkpoint.header.corpus)
    for start, kept in frozen.values():
        StartFile.write(start.record, kept, start.files(), folder)
    SavedModel(weights=weights, threshold=threshold, longest_answer=longest).write(folder / MODEL)
