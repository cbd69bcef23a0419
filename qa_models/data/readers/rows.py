"""The one row that every shape is read into, and the usual names of its fields."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from qa_models.data.readers.records import Id, MayBeBlank, Record, Text, bare, other_keys
from qa_models.errors import InputError, validated

# In characters. SQuAD's longest are about 4,000 and 270.
MAX_CONTEXT, MAX_QUESTION = 2_000_000, 5000
MAX_PASSAGES = 1000  # for one question; together they are a context
_STARTS = ("answer_starts", "answers.answer_start", "start", "start_char", "start_index")


def _short_enough(name: str, limit: int) -> AfterValidator:
    def check(text: str | None) -> str:
        if (length := len((text or "").strip() if name == "question" else text or "")) > limit:
            raise ValueError(f"the {name} has {length:,} characters; the limit is {limit:,}")
        return text or ""

    return AfterValidator(check)


def _as_number(start: object) -> object:
    """However a table spells it. R writes a gap as NA."""
    if isinstance(start, str):
        with suppress(ValueError):
            return None if start.strip().upper() in ("NA", "N/A", "NONE", "NULL") else float(start)
    return start


class Answer(Record):
    text: Text
    answer_start: Annotated[int | None, MayBeBlank, BeforeValidator(_as_number)] = None

    synonyms = {"text": ("answer_text", "answer"), "answer_start": _STARTS}


class Row(Record):
    """`answer` and `answer_start` are a table's way to give `answers`, and end up there."""

    id: Annotated[Id | None, MayBeBlank] = None
    title: Annotated[str | None, MayBeBlank] = None
    question: Annotated[Text | None, _short_enough("question", MAX_QUESTION)]
    context: Annotated[Text | None, _short_enough("context", MAX_CONTEXT)]
    is_impossible: Annotated[bool | None, MayBeBlank] = None
    answer: Any = None
    answer_start: Any = None
    answers: tuple[Answer, ...] = Field((), validate_default=True)

    synonyms = Record.synonyms | {
        "question": ("question_text", "questions", "query"),
        "context": (
            *("context_text", "contexts", "passage", "passage_text", "paragraph", "paragraph_text"),
            *("document_text", "text", "document", "content", "article", "story"),
            *("passages", "documents"),
        ),
        "answer": (
            *("answer_text", "answer_texts", "answers.text", "gold_answer", "gold_answers"),
            *("correct_answer", "ground_truth"),
        ),
        "answer_start": _STARTS,
        "is_impossible": ("impossible", "unanswerable", "is_unanswerable", "no_answer"),
    }

    @model_validator(mode="before")
    @classmethod
    def _text_beside_a_start(cls, row: Any) -> Any:
        """SQuAD's answers keep the name `text` when they are flattened into columns."""
        if isinstance(row, dict) and {"context", "text", "answer_start"} <= row.keys():
            return row if "answer" in other_keys(cls, tuple(row)) else {"answer": row["text"]} | row
        return row

    @field_validator("context", mode="before")
    @classmethod
    def _passages_joined(cls, context: Any) -> Any:
        if not isinstance(context, list | tuple):
            return context
        if not 0 < len(context) <= MAX_PASSAGES or not all(isinstance(x, str) for x in context):
            raise ValueError(f"a list of passages must have 1 to {MAX_PASSAGES:,} texts")
        return "\n\n".join(context)

    @field_validator("answers", mode="before")
    @classmethod
    def _in_any_form(cls, answers: Any, info: ValidationInfo) -> Any:
        starts = info.data.get("answer_start")
        listed = _listed(answers, starts) if answers else []
        # Beside the flag, a table has a word such as "none" there.
        flat = None if info.data.get("is_impossible") else info.data.get("answer")
        return listed or _listed(flat, starts)

    @field_validator("answers")
    @classmethod
    def _without_blanks(cls, answers: tuple[Answer, ...]) -> tuple[Answer, ...]:
        """Some tools write an unanswerable question with one empty answer."""
        return tuple(answer for answer in answers if answer.text.strip())

    @property
    def contradiction(self) -> str | None:
        if self.answers:
            return "has an answer, but is_impossible is true" if self.is_impossible else None
        return "has no answer, but is_impossible is false" if self.is_impossible is False else None


class Unlabelled(Row):
    """A task that nobody has done, in a file where others may be labelled."""


def _listed(answers: Any, starts: Any) -> list[Any]:
    """From one answer or several, each as a record or as bare text with its start apart."""
    if isinstance(answers, dict):  # Hugging Face keeps a list of texts beside a list of starts
        keys = {"text": "text", "answer_start": "answer_start"} | other_keys(Answer, tuple(answers))
        if keys["text"] not in answers:
            return [answers]
        answers, starts = answers[keys["text"]], answers.get(keys["answer_start"])
    if answers is None:
        return []
    answers = answers if isinstance(answers, list | tuple) else [answers]
    if not isinstance(starts, list | tuple) or not starts:
        starts = [None if starts == [] else starts, *[None] * len(answers)][: len(answers)]
    if len(starts) != len(answers):
        raise ValueError("text and answer_start must be lists of one length")
    return [
        text if isinstance(text, dict) else {"text": text, "answer_start": start}
        for text, start in zip(answers, starts, strict=True)
        if text is not None and text == text and text != ""  # NaN is unequal to itself
    ]


def key_of(record: Any, name: str) -> str | None:
    """The key of a JSON object that spells this name, if there is one."""
    keys = record if isinstance(record, dict) else ()
    return name if name in keys else next((key for key in keys if bare(key) == name), None)


def passages_of(record: dict[str, Any]) -> tuple[str, ...] | None:
    """Of a sound row, if it has a list of them as its context."""
    context = record.get(other_keys(Row, tuple(record)).get("context", "context"))
    return tuple(context) if isinstance(context, list | tuple) else None


def lacking(keys: Iterable[str]) -> list[str]:
    """The fields that every row needs, and that none of these keys can stand for."""
    keys = tuple(keys)
    there = {*keys, *other_keys(Row, keys)}
    return [field for field in ("question", "context") if field not in there]


def needs(fields: Iterable[str], keys: Iterable[str]) -> str:
    """For a message."""
    wanted = (f"the {x} (named {x}, {', '.join(Row.synonyms[x][:3])} or the like)" for x in fields)
    found = ", ".join(repr(key[:30]) for key in list(keys)[:20]) or "none"
    return f"it needs a column or key for {' and '.join(wanted)}, and has {found}"


def row_of(record: Any, place: str, kind: type[Row] = Row) -> Row:
    try:
        return validated(kind, record, place)
    except InputError as error:
        if str(error).endswith("Field required") and (fields := lacking(record)):
            raise InputError(f"{place}: {needs(fields, record)}") from None
        raise
