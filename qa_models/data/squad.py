"""Reading questions, in SQuAD's nested layout or as flat rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, StringConstraints, field_validator

from qa_models.data.documents import records
from qa_models.data.folding import folded
from qa_models.data.records import Id, Record, bare
from qa_models.errors import InputError, reading, validated

# In characters. SQuAD's longest are about 4,000 and 270.
MAX_CONTEXT, MAX_QUESTION = 2_000_000, 5000


def _asks_something(question: str) -> str:
    if not (length := len(question.strip())):
        raise ValueError("the question is empty")
    if length > MAX_QUESTION:
        raise ValueError(f"the question has {length:,} characters; the limit is {MAX_QUESTION:,}")
    return question


def _can_be_read(context: str) -> str:
    if (length := len(context)) > MAX_CONTEXT:
        raise ValueError(f"the context has {length:,} characters; the limit is {MAX_CONTEXT:,}")
    return context


# With a constraint pydantic decodes the text, and so refuses half of a surrogate pair here
# rather than when a submission is written.
_Text = Annotated[str, StringConstraints(min_length=0)]
_Question = Annotated[_Text, AfterValidator(_asks_something)]
_Context = Annotated[_Text, AfterValidator(_can_be_read)]


class Answer(Record):
    text: _Text
    answer_start: int | None = None


class _Entry(Record):
    id: Id | None = None
    question: _Question
    answers: tuple[Answer, ...] = ()
    is_impossible: bool | None = None
    answer: Any = None  # not read, but it keeps the question from passing as unanswerable

    synonyms = Record.synonyms | {
        "answer": ("answer_text", "answer_texts", "gold_answer", "gold_answers", "detected_answers")
    }

    @field_validator("answers", mode="before")
    @classmethod
    def _from_columns(cls, answers: Any) -> Any:
        """Hugging Face keeps a list of texts beside a list of starts."""
        if not isinstance(answers, dict):
            return () if answers is None else answers
        columns = {bare(key): column for key, column in answers.items()}
        if "text" not in columns:
            return answers
        texts = columns["text"] or []
        if not isinstance(texts, list):
            return [answers]
        starts = columns.get("answerstart") or [None] * len(texts)
        if not isinstance(starts, list) or len(starts) != len(texts):
            raise ValueError("text and answer_start must be lists of one length")
        return [{"text": t, "answer_start": s} for t, s in zip(texts, starts, strict=True)]

    @field_validator("answers")
    @classmethod
    def _without_blanks(cls, answers: tuple[Answer, ...]) -> tuple[Answer, ...]:
        """Some tools write an unanswerable question with one empty answer."""
        return tuple(answer for answer in answers if answer.text.strip())

    @property
    def contradiction(self) -> str | None:
        if self.answers:
            return "has an answer, but is_impossible is true" if self.is_impossible else None
        if self.is_impossible is False:
            return "has nothing under answers, but is_impossible is false"
        if self.answer not in (None, "", []) and not self.is_impossible:
            return "has nothing under answers, but has an answer under a key that is not read"
        return None


class _Row(_Entry):
    context: _Context
    title: str | None = None


class _Paragraph(Record):
    context: _Context
    qas: list[_Entry]


class _Article(Record):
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
    contradiction: str | None = None  # between its labels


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
                labels = entry.answers, entry.is_impossible, entry.contradiction
                questions.append(Question(id, number, context, entry.question, *labels))
    if not questions:
        raise InputError(f"{paths[0]} holds no questions")
    return questions


def read_labelled(*paths: Path, for_training: bool = False) -> list[Question]:
    """The same, refusing a file such as a test split, whose empty answers mean "unknown".

    A question whose labels contradict each other cannot be scored. Training can do without some.
    """
    questions = read_questions(*paths)
    doubtful = [question for question in questions if question.contradiction]
    answered = sum(bool(q.answers) and not q.contradiction for q in questions)
    if len(doubtful) > (answered if for_training else 0):
        raise InputError(
            f"{paths[0]}: the labels of {len(doubtful):,} of {len(questions):,} questions "
            f"contradict each other; {doubtful[0].id!r} {doubtful[0].contradiction}"
        )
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
    fold = cache(folded)
    for place, record in records(path):
        if isinstance(record, dict) and "paragraphs" in map(str.lower, record):
            article = validated(_Article, record, f"{path}, {place}")
            for p, paragraph in enumerate(article.paragraphs):
                for q, entry in enumerate(paragraph.qas):
                    within = f"{place}, paragraphs[{p}].qas[{q}]"
                    yield within, article.title or (path, place), paragraph.context, entry
        else:
            row = validated(_Row, record, f"{path}, {place}")
            yield place, row.title or fold(row.context), row.context, row
