"""Writing one fine-tuned encoder as a folder that `transformers` loads."""

from pathlib import Path

from ensemble.answering.members import TrainedModel
from ensemble.answering.opening import find_model
from ensemble.calls.model_card import model_card
from qa_models.environment import without_trace
from qa_models.errors import InputError, writing
from qa_models.files.storage import staging
from qa_models.training.checkpoints.files import OpenCheckpoint

CARD = "README.md"


@without_trace()
def export(model: str, folder: Path) -> None:
    """The `folder` must be new or empty, and is filled whole or not at all."""
    with writing(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} already exists and is not empty; name a new folder")
    if (found := find_model(model)) is None:
        raise InputError(f"{model} is no model of spansearch's; name a run or its model folder")
    saved, members = found
    file, checkpoint = _only_encoder(model, members)

    from qa_models.models.pretrained.model import Encoder  # slow, and not needed to refuse

    encoder = TrainedModel.of(checkpoint).model()
    assert isinstance(encoder, Encoder)
    target = folder.resolve()
    with staging(target) as new, writing(folder):
        encoder.save_for_transformers(new)
        card = model_card(checkpoint.header, saved, saved.trained_on.get(file))
        (new / CARD).write_text(card, encoding="utf-8")
        new.rename(target)


def _only_encoder(model: str, members: dict[str, OpenCheckpoint]) -> tuple[str, OpenCheckpoint]:
    encoders = {file: m for file, m in members.items() if m.header.config.family == "pretrained"}
    if not encoders:
        what = "is a word model" if len(members) == 1 else "has only word models"
        raise InputError(
            f"{model} {what}, for which transformers has no architecture, so no member can be "
            "exported; use it with qa-predict, or fine-tune an encoder with --from"
        )
    file, best = max(encoders.items(), key=lambda each: each[1].header.evaluation.score)
    if len(members) > 1:
        raise InputError(
            f"{model} averages {len(members)} models, and transformers loads only one. The best "
            f"that can be exported, with dev F1 {best.header.evaluation.f1:.2f}, is {best.path}"
        )
    return file, best
