"""Scoring predictions against labelled questions."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from unicodedata import normalize

from qa_models.console import say
from qa_models.data.readers.formats.documents import suffix_of
from qa_models.data.readers.questions import Question
from qa_models.data.sources.in_memory import Rows, contents_of
from qa_models.environment import without_collecting
from qa_models.errors import InputError
from qa_models.evaluation.predictions import RETYPED, read_predictions
from qa_models.evaluation.scoring import all_scores
from qa_models.files.spreadsheet import answer_was_retyped, retyped_id

# A file; or texts or answers, by id or in the order of the questions.
type Predictions = str | os.PathLike[str] | Mapping[Any, Any] | Iterable[Any]


@without_collecting()
def score(gold: Rows, predictions: Predictions, only_predicted: bool) -> dict[str, float]:
    """With the numbers of `questions` that were scored, and of `missing` predictions."""
    with contents_of(gold) as read:
        contents = read.labelled()
        questions = contents.questions
        if isinstance(predictions, str | os.PathLike):
            answers, giver = read_predictions(path := Path(predictions)), f"{path} has"
            if suffix_of(path) == ".csv":
                _refuse_retyped(path, answers, questions)
        else:
            answers, giver = _by_id(predictions, read.questions), "there is"
        if not (scored := [question for question in questions if question.id in answers]):
            raise InputError(
                f"{giver} a prediction for none of the {len(questions):,} questions of {read.path}"
            )
    missing = [question.id for question in questions if question.id not in answers]
    if missing and not only_predicted:
        raise InputError(
            f"{len(missing):,} of {len(questions):,} questions have no prediction, such as "
            f"{missing[0]!r}; --only-predicted scores the other {len(scored):,}"
        )
    for note in contents.notes():
        say(note)
    if unknown := len(answers) - len(scored):
        place = gold if isinstance(gold, str | os.PathLike) else "the data"
        say(f"Ignored {unknown:,} predictions whose ids are not in {place}.")
    scores = all_scores(
        [_as_in(question.context, answers[question.id]) for question in scored],
        [[_as_in(q.context, answer.text) for answer in q.answers] for q in scored],
    )
    return scores | {"questions": len(scored), "missing": len(missing)}


def _by_id(predictions: Any, questions: list[Question]) -> dict[str, str]:
    if hasattr(predictions, "columns") or not isinstance(predictions, Iterable):
        raise InputError("predictions must be a file, a dictionary by id, or a list of answers")
    if isinstance(predictions, Mapping):
        pairs = [(str(id).strip(), answer) for id, answer in predictions.items()]
    elif len(listed := list(predictions)) == len(questions):
        pairs = [(question.id, answer) for question, answer in zip(questions, listed, strict=True)]
    else:
        raise InputError(f"there are {len(listed):,} predictions for {len(questions):,} questions")
    texts: dict[str, Any] = {id: getattr(answer, "text", answer) for id, answer in pairs}
    for id in (id for id, text in texts.items() if not isinstance(text, str)):
        raise InputError(f'the answer to {id!r} must be text, or "" for none')
    return texts


def _as_in(context: str, answer: str) -> str:
    """Saving a file can compose or decompose its accents, and scoring compares code points."""
    forms = (answer, normalize("NFC", answer), normalize("NFD", answer))
    return next((form for form in forms if form in context), answer)


def _refuse_retyped(path: Path, predictions: dict[str, str], gold: list[Question]) -> None:
    contexts = {question.id: question.context for question in gold}
    unknown, missing = (
        [id for id in predictions if id not in contexts],
        contexts.keys() - predictions,
    )
    if missing and (id := retyped_id(unknown, missing)):
        raise InputError(f"{path}: no question has the id {id!r}; {RETYPED}")
    for id, answer in predictions.items():
        if id in contexts and answer_was_retyped(answer, contexts[id]):
            raise InputError(
                f"{path}: the answer {answer!r} to {id!r} is not in its context; {RETYPED}. "
                "A .json file is scored as it is"
            )
