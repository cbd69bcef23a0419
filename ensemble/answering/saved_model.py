"""`RUN/ensemble/model`: the members with all that they need, in a folder that stands alone."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field
from torch import Tensor

from ensemble.answering.calibration import Calibration
from ensemble.answering.members import TrainedModel, TrainingData
from qa_models.config.options.answering import PAPERS_LONGEST
from qa_models.data.lexicon import export_lexicon
from qa_models.data.task import NEVER
from qa_models.evaluation.scoring import Scores
from qa_models.files.storage import Stored
from qa_models.models.start import StartFile
from qa_models.training.checkpoints.files import OpenCheckpoint, vectors_folder

MODEL = "model.json"
# JSON has no infinity, so that of a model that always answers is stored as null.
Threshold = Annotated[float, BeforeValidator(lambda stored: NEVER if stored is None else stored)]


class SavedModel(Stored):
    """`model/model.json`"""

    weights: dict[str, float] = Field(min_length=1)  # by the name of a checkpoint beside this file
    threshold: Threshold
    longest_answer: int = PAPERS_LONGEST  # tokens
    calibration: Calibration | None = None
    scores: dict[str, float] = Field(default_factory=dict)  # on dev
    cross_fitted: bool = False  # whether those are
    test_scores: dict[str, float] | None = None
    trained_on: dict[str, TrainingData] = Field(default_factory=dict)  # as in `weights`

    @classmethod
    def of_one(cls, checkpoint: OpenCheckpoint) -> Self:
        """As it was trained, with no threshold or calibration fitted."""
        header, file = checkpoint.header, checkpoint.path.name
        if (ensemble := checkpoint.path.with_name(MODEL)).is_file():
            data = cls.read(ensemble).trained_on.get(file)
        else:
            data = TrainingData.of(checkpoint)
        return cls(
            weights={file: 1},
            threshold=header.task.threshold,
            longest_answer=header.config.in_effect("longest_answer"),
            scores=header.evaluation.model_dump(include=set(Scores._fields)),
            trained_on={file: data} if data else {},
        )


def save_model(folder: Path, members: Iterable[tuple[float, TrainedModel]], **fields: Any) -> None:
    """Copies of the members and of what they need, so that the model stands alone. `fields` are
    the rest of `SavedModel`'s.
    """
    folder.mkdir()
    weights: dict[str, float] = {}
    trained_on: dict[str, TrainingData] = {}
    corpora: list[str] = []
    frozen: dict[str, tuple[StartFile, dict[str, Tensor]]] = {}
    for number, (weight, member) in enumerate(members, 1):
        name, checkpoint = f"member-{number}.safetensors", member.checkpoint.load()
        checkpoint.write(folder / name)
        weights[name] = weight
        if data := TrainingData.of(member.checkpoint):
            trained_on[name] = data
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
    SavedModel(weights=weights, trained_on=trained_on, **fields).write(folder / MODEL)
