"""Putting a finished model to use."""

from __future__ import annotations  # so that help can show names that are imported late

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from qa_models.config.code import Files
from qa_models.environment import without_collecting

if TYPE_CHECKING:
    from ensemble.predictor import Predictor


@without_collecting()
def load(
    model: str | os.PathLike[str],
    *,
    code: Files | None = None,
    int8: bool = False,
    bfloat16: bool = False,
    threshold: float | None = None,
    always_answer: bool = False,
    passages: int | Literal["all"] | None = None,
) -> Predictor:
    """As `qa-predict` opens it: a run, its `model/`, a trial, or a Hugging Face model."""
    from ensemble.predictor import Predictor

    return Predictor(
        model,
        code=code,
        int8=int8,
        bfloat16=bfloat16,
        threshold=threshold,
        always_answer=always_answer,
        passages=passages,
    )


def export(model: str | os.PathLike[str], folder: str | os.PathLike[str]) -> None:
    """As `qa-export`: one fine-tuned encoder, into a new folder that `transformers` loads."""
    from ensemble.calls.export import export

    export(os.fspath(model), Path(folder))
