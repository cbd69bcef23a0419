"""Which reader a record goes to."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from qa_models.data.readers.formats.documents import records
from qa_models.data.readers.rows import Row, key_of, row_of
from qa_models.data.readers.shapes import label_studio, mrqa, squad


class Entry(NamedTuple):
    row: Row
    record: Any  # as the file has it
    article: str | None  # the place of the one that it is nested in


def entries(path: Path) -> Iterator[Entry]:
    for where, record in records(path):
        place = f"{path}, {where}"
        if label_studio.is_task(record):
            yield Entry(label_studio.task(record, place), record, None)
        elif not mrqa.is_header(record):
            article = place if key_of(record, "paragraphs") else None
            for within, flat in _flattened(record, place):
                detected = isinstance(flat, dict) and "detected_answers" in flat
                row = row_of(mrqa.with_answers(flat, within) if detected else flat, within)
                yield Entry(row, flat, article)


def _flattened(record: Any, place: str) -> Iterator[tuple[str, Any]]:
    if key_of(record, "paragraphs"):
        return squad.article(record, place)
    return squad.paragraph(record, place) if key_of(record, "qas") else iter([(place, record)])
