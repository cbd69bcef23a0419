"""Reading SQuAD's JSON."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from qa_models.errors import InputError, reading

# With a constraint pydantic decodes the text, and so refuses half of a surrogate pair here
# rather than when a submission is written.
_Text = Annotated[str, StringConstraints(min_length=0)]


class _Node(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class Answer(_Node):
    text: _Text
    answer_start: int


class _Entry(_Node):
    id: _Text
    question: _Text
    answers: tuple[Answer, ...] = ()
    is_impossible: bool | None = None


class _Paragraph(_Node):
    context: _Text
    qas: list[_Entry]


class _Article(_Node):
    paragraphs: list[_Paragraph]


class _File(_Node):
    data: list[_Article]


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    article: int
    context: str
    text: str
    answers: tuple[Answer, ...]
    is_impossible: bool | None


def read_questions(path: Path) -> list[Question]:
    """Every question of a file, in its order."""
    with reading(path):
        file = _File.model_validate(json.loads(path.read_bytes()))
    questions = [
        Question(qa.id, number, paragraph.context, qa.question, qa.answers, qa.is_impossible)
        for number, article in enumerate(file.data)
        for paragraph in article.paragraphs
        for qa in paragraph.qas
    ]
    if not questions:
        raise InputError(f"{path} holds no questions")
    commonest, count = Counter(q.id for q in questions).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path}: the id {commonest!r} is used by {count} questions")
    return questions


def read_labelled(path: Path) -> list[Question]:
    """The same, refusing a file such as a test split, whose empty answers mean "unknown"."""
    questions = read_questions(path)
    if not any(q.answers or q.is_impossible for q in questions):
        raise InputError(f"{path} is unlabelled: no question has an answer or is_impossible: true")
    return questions
