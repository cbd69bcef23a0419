"""Opening what a user names as a model: an ensemble, a checkpoint, or a Hugging Face encoder."""

from pathlib import Path
from typing import NamedTuple

from ensemble.answering.members import TrainedModel
from ensemble.answering.saved_model import MODEL, SavedModel
from qa_models.config.recipes import recipe
from qa_models.data.task import Task
from qa_models.errors import InputError
from qa_models.models.building import build
from qa_models.models.family import Model
from qa_models.runtime.hardware import best_device
from qa_models.training.checkpoints.files import CHECKPOINT, OpenCheckpoint
from qa_models.training.checkpoints.locating import MODEL_FOLDER, own_checkpoint
from qa_models.training.checkpoints.starts import fetch_start
from search.runs.folder import ENSEMBLE

# How a model that was trained elsewhere is taken: as one that learned from SQuAD.
_FOREIGN, _FOREIGN_LONGEST = Task(cutting="parts", token_width=5.3), 30


class _Member(NamedTuple):
    weight: float
    model: Model
    lexicon: Path | None  # the folder of a word model's vectors


class OpenModel(NamedTuple):
    members: list[_Member]
    task: Task
    threshold: float
    longest: int  # answer, in tokens


def open_model(name: str) -> OpenModel:
    folder = Path(name)
    for place in (folder, folder / MODEL_FOLDER, folder / ENSEMBLE / MODEL_FOLDER):
        if (place / MODEL).is_file() and not (folder / CHECKPOINT).is_file():
            saved = SavedModel.read(place / MODEL)
            found = [(w, OpenCheckpoint(place / file)) for file, w in saved.weights.items()]
            task = found[0][1].header.task
            return OpenModel(
                [_ours(*x) for x in found], task, saved.threshold, saved.longest_answer
            )
    if path := own_checkpoint(name):
        header = (checkpoint := OpenCheckpoint(path)).header
        longest = header.config.in_effect("longest_answer")
        return OpenModel([_ours(1, checkpoint)], header.task, header.task.threshold, longest)
    start = fetch_start(name)
    if not start.record.has_head:
        raise InputError(f"{name} has no answering head; train one with qa-train --from")
    model = build(recipe("pretrained").changed({"inner_edges": False}), 0, start).to(best_device())
    return OpenModel([_Member(1, model, None)], _FOREIGN, 0, _FOREIGN_LONGEST)


def _ours(weight: float, checkpoint: OpenCheckpoint) -> _Member:
    trained = TrainedModel.of(checkpoint)
    return _Member(weight, trained.model(), trained.lexicon)
