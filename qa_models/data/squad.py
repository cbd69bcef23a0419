"""Reading questions, in SQuAD's nested layout or as flat rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    field_validator,
)

from qa_models.data.documents import records
from qa_models.errors import InputError, reading, validated

# In characters. SQuAD's longest are about 4,000 and 270.
MAX_CONTEXT, MAX_QUESTION = 2_000_000, 5000


def _asks_something(question: str) -> str:
    if not (length := len(question.strip())):
        raise ValueError("the question is empty")
    if length > MAX_QUESTION:
        raise ValueError(f"the question has {length:,} characters; the limit is {MAX_QUESTION:,}")
    return question


def _whole(id: object) -> object:
    """pandas writes 7 as 7.0 once a column has had a gap."""
    return int(id) if isinstance(id, float) and id.is_integer() else id


def _can_be_read(context: str) -> str:
    if (length := len(context)) > MAX_CONTEXT:
        raise ValueError(f"the context has {length:,} characters; the limit is {MAX_CONTEXT:,}")
    return context


# With a constraint pydantic decodes the text, and so refuses half of a surrogate pair here
# rather than when a submission is written.
_Text = Annotated[str, StringConstraints(min_length=0)]
_Question = Annotated[_Text, AfterValidator(_asks_something)]
_Context = Annotated[_Text, AfterValidator(_can_be_read)]
Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(_whole)]


class _Node(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class Answer(_Node):
    text: _Text
    answer_start: int | None = None


class _Entry(_Node):
    id: Id | None = None
    question: _Question
    answers: tuple[Answer, ...] = ()
    is_impossible: bool | None = None

    @field_validator("answers", mode="before")
    @classmethod
    def _from_columns(cls, answers: Any) -> Any:
        """Hugging Face keeps a list of texts beside a list of starts."""
        if not isinstance(answers, dict) or "text" not in answers:
            return () if answers is None else answers
        texts = answers["text"] or []
        if not isinstance(texts, list):
            return [answers]
        starts = answers.get("answer_start") or [None] * len(texts)
        if not isinstance(starts, list) or len(starts) != len(texts):
            raise ValueError("text and answer_start must be lists of one length")
        return [{"text": t, "answer_start": s} for t, s in zip(texts, starts, strict=True)]


class _Row(_Entry):
    context: _Context
    title: str | None = None


class _Paragraph(_Node):
    context: _Context
    qas: list[_Entry]


class _Article(_Node):
    paragraphs: list[_Paragraph]
    title: str | None = None


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    article: int
    context: str
    text: str
    answers: tuple[Answer, ...]
    is_impossible: bool | None


def read_questions(*paths: Path) -> list[Question]:
    """Every question of a file, or of its shards, in order. One with no id gets its number."""
    questions: list[Question] = []
    places: dict[str, tuple[Path, str]] = {}
    articles: dict[object, int] = {}
    contexts: dict[str, str] = {}  # flat rows repeat each one
    for path in paths:
        with reading(path):
            for place, article, context, entry in _entries(path):
                id = entry.id or str(len(questions) + 1)
                if id in places:
                    raise InputError(
                        f"{path}, {place}: the id {id!r} is already used by "
                        f"{places[id][0].name}, {places[id][1]}"
                    )
                places[id] = path, place
                number = articles.setdefault(article, len(articles))
                context = contexts.setdefault(context, context)
                questions.append(
                    Question(
                        id, number, context, entry.question, entry.answers, entry.is_impossible
                    )
                )
    if not questions:
        raise InputError(f"{paths[0]} holds no questions")
    return questions


def read_labelled(*paths: Path) -> list[Question]:
    """The same, refusing a file such as a test split, whose empty answers mean "unknown"."""
    questions = read_questions(*paths)
    if not any(q.answers or q.is_impossible for q in questions):
        raise InputError(
            f"{paths[0]} is unlabelled: no question has an answer or is_impossible: true"
        )
    return questions


def check_pair(question: str, context: str, place: str) -> None:
    """Hold a question that came from no file to the same rules."""
    validated(_Row, {"question": question, "context": context}, place)


def _entries(path: Path) -> Iterator[tuple[str, object, str, _Entry]]:
    """With the place, the article and the context of each. A title, if any, names the article."""
    for place, record in records(path):
        if isinstance(record, dict) and "paragraphs" in record:
            article = validated(_Article, record, f"{path}, {place}")
            for p, paragraph in enumerate(article.paragraphs):
                for q, entry in enumerate(paragraph.qas):
                    within = f"{place}, paragraphs[{p}].qas[{q}]"
                    yield within, article.title or (path, place), paragraph.context, entry
        else:
            row = validated(_Row, record, f"{path}, {place}")
            yield place, row.title or row.context, row.context, row
