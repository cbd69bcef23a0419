"""MRQA's files: a header, then paragraphs whose answers are placed under `detected_answers`."""

from typing import Any

from qa_models.data.readers.records import Record, Text
from qa_models.errors import validated


class _Detected(Record):
    text: Text
    char_spans: list[tuple[int, int]] = []


class _Entry(Record):
    context: Text
    detected_answers: list[_Detected]
    answers: list[Text] = []


def is_header(record: Any) -> bool:
    return isinstance(record, dict) and record.keys() == {"header"}


def with_answers(record: dict[str, Any], place: str) -> dict[str, Any]:
    """Those that were found in the context come first, as it spells them. All count in scoring."""
    entry, places = validated(_Entry, record, place), list[tuple[str, int | None]]()
    for found in entry.detected_answers:
        for first, last in found.char_spans:
            written = entry.context[first : last + 1]
            places.append((written if written.lower() == found.text.lower() else found.text, first))
    texts = dict.fromkeys([*(found.text for found in entry.detected_answers), *entry.answers])
    places += [(text, None) for text in texts if text not in dict(places)]
    return record | {"answers": [{"text": text, "answer_start": start} for text, start in places]}
