"""Label Studio's JSON export of its question answering template."""

import re
from typing import Any

from qa_models.data.readers.records import Record, Text
from qa_models.data.readers.rows import Answer, Row, Unlabelled, key_of, row_of
from qa_models.errors import InputError, validated

_LINK = re.compile(r"(/data/|(https?|s3|gs|azure-blob)://)\S+")


class _Value(Record):
    """Of a marked span. A choice or a rating has none of these."""

    start: int | None = None
    end: int | None = None
    text: Text | list[Text] | None = None


class _Result(Record):
    value: _Value = _Value()


class _Annotation(Record):
    result: tuple[_Result, ...] = ()
    was_cancelled: bool = False


class _Task(Record):
    data: dict[str, Any]
    annotations: tuple[_Annotation, ...] = ()

    synonyms = {"annotations": ("completions",)}


def is_task(record: Any) -> bool:
    has_data = isinstance(record, dict) and isinstance(record.get("data"), dict)
    return has_data and not any(key_of(record, key) for key in ("question", "qas", "paragraphs"))


def task(record: dict[str, Any], place: str) -> Row:
    """A task that was done with nothing marked is unanswerable. Each person's span counts."""
    found = validated(_Task, record, place)
    done = [annotation for annotation in found.annotations if not annotation.was_cancelled]
    own = {"id": record["id"]} if "id" in record else {}
    row = row_of(found.data | own, f"{place}, data", Row if done else Unlabelled)
    context = row.context or ""
    if _LINK.fullmatch(context):
        key = next(key for key, value in found.data.items() if value == context)
        raise InputError(
            f"{place}: data.{key} of task {row.id} is a link to an uploaded file, {context}, and "
            "not the passage; import the passages into Label Studio as text, and export again"
        )
    values = (result.value for annotation in done for result in annotation.result)
    answers = {
        Answer(
            text=v.text if isinstance(v.text, str) else context[v.start : v.end],
            answer_start=v.start,
        ): None
        for v in values
        if v.start is not None
    }
    labels = {"answers": tuple(answers), "is_impossible": not answers if done else None}
    return row.model_copy(update=labels)
