"""Opening what a user names as a model: an ensemble, a checkpoint, or a Hugging Face encoder."""

from pathlib import Path
from typing import NamedTuple

from ensemble.answering.calibration import Calibration
from ensemble.answering.members import TrainedModel
from ensemble.answering.saved_model import MODEL, SavedModel
from qa_models.config.recipes import recipe
from qa_models.data.task import Task
from qa_models.environment import without_trace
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
    calibration: Calibration | None
    scores: dict[str, float]


def find_model(name: str) -> tuple[SavedModel, dict[str, OpenCheckpoint]] | None:
    """One of ours, with its members by their files' names. A checkpoint is an ensemble of one."""
    folder = Path(name)
    for place in (folder, folder / MODEL_FOLDER, folder / ENSEMBLE / MODEL_FOLDER):
        if (place / MODEL).is_file() and not (folder / CHECKPOINT).is_file():
            saved = SavedModel.read(place / MODEL)
            return saved, {file: OpenCheckpoint(place / file) for file in saved.weights}
    if path := own_checkpoint(name):
        checkpoint = OpenCheckpoint(path)
        return SavedModel.of_one(checkpoint), {path.name: checkpoint}
    return None


def open_model(name: str, *, int8: bool = False) -> OpenModel:
    with without_trace():
        opened = _ours(*found) if (found := find_model(name)) else _foreign(name)
        if int8 and all(member.lexicon for member in opened.members):
            raise InputError(f"--int8 is for encoders, and {name} has only word models")
        for member in opened.members if int8 else ():
            member.model.quantize()
    return opened


def _ours(saved: SavedModel, checkpoints: dict[str, OpenCheckpoint]) -> OpenModel:
    trained = {file: TrainedModel.of(checkpoint) for file, checkpoint in checkpoints.items()}
    members = [_Member(saved.weights[file], m.model(), m.lexicon) for file, m in trained.items()]
    task = next(iter(checkpoints.values())).header.task
    return OpenModel(
        members, task, saved.threshold, saved.longest_answer, saved.calibration, saved.scores
    )


def _foreign(name: str) -> OpenModel:
    start = fetch_start(name)
    if not start.record.has_head:
        raise InputError(f"{name} has no answering head; train one with qa-train --from")
    model = build(recipe("pretrained").changed({"inner_edges": False}), 0, start).to(best_device())
    return OpenModel([_Member(1, model, None)], _FOREIGN, 0, _FOREIGN_LONGEST, None, {})
