"""SQuAD's articles, and the bare paragraphs of simpletransformers."""

from collections.abc import Iterator
from typing import Any

from qa_models.data.readers.records import Record
from qa_models.errors import validated


class Paragraph(Record):
    context: Any
    qas: list[dict[str, Any]]
    title: Any = None

    synonyms = {"context": ("passage", "paragraph", "text")}


class _Article(Record):
    paragraphs: list[Paragraph]
    title: Any = None


def article(record: Any, place: str) -> Iterator[tuple[str, dict[str, Any]]]:
    found = validated(_Article, record, place)
    for number, paragraph in enumerate(found.paragraphs):
        yield from _questions(paragraph, found.title, f"{place}, paragraphs[{number}].")


def paragraph(record: Any, place: str) -> Iterator[tuple[str, dict[str, Any]]]:
    found = validated(Paragraph, record, place)
    return _questions(found, found.title, f"{place}, ")


def _questions(found: Paragraph, title: Any, place: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, entry in enumerate(found.qas):
        yield f"{place}qas[{number}]", entry | {"context": found.context, "title": title}
