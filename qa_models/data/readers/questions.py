"""A file's questions, whatever its shape, each with an id of its own."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from qa_models.data.readers.rows import Answer, Unlabelled, needs, passages_of, row_of
from qa_models.data.readers.shapes.detection import entries
from qa_models.data.text.folding import folded
from qa_models.environment import without_collecting
from qa_models.errors import InputError, reading


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    article: int
    context: str
    text: str
    answers: tuple[Answer, ...]
    is_impossible: bool | None
    contradiction: str | None = None  # between its labels
    title: str | None = None
    passages: tuple[str, ...] | None = None  # if the context was given as several

    @property
    def pair(self) -> tuple[str, str | tuple[str, ...]]:
        return self.text, self.passages or self.context


@dataclass(frozen=True)
class Contents:
    """Of a file, or of its shards. The lists of text are ids."""

    path: Path
    questions: list[Question]  # in order
    keys: list[str]  # of its first record
    empty: list[str]  # entries that ask nothing, and are not among the questions
    undone: list[str]  # tasks that nobody labelled
    renamed: list[str]  # because an earlier question has the same id

    @classmethod
    @without_collecting()
    def read(cls, *paths: Path) -> Self:
        found, undone, keys = list[Question](), list[int](), list[str]()
        articles: dict[object, int] = {}
        contexts: dict[str, str] = {}  # flat rows repeat each one
        fold = cache(folded)
        for path in paths:
            with reading(path):
                for row, record, nest in entries(path):
                    keys = keys or list(record)
                    undone += [len(found)] * isinstance(row, Unlabelled)
                    context = contexts.setdefault(row.context or "", row.context or "")
                    article = articles.setdefault(row.title or nest or fold(context), len(articles))
                    labels = row.answers, row.is_impossible, row.contradiction, row.title
                    texts = row.id or "", article, context, row.question or ""
                    found.append(Question(*texts, *labels, passages_of(record)))
        ids = _distinct([question.id for question in found])
        renamed = [id for q, id in zip(found, ids, strict=True) if q.id not in ("", id)]
        found = [q if q.id == id else replace(q, id=id) for q, id in zip(found, ids, strict=True)]
        asked = [question for question in found if question.text.strip()]
        empty = [question.id for question in found if not question.text.strip()]
        if len(empty) > len(asked):
            raise InputError(
                f"{paths[0]}: the question is empty in {len(empty):,} of {len(found):,} entries, "
                f"such as {empty[0]!r}"
            )
        if not asked:
            raise InputError(f"{paths[0]} holds no questions")
        waiting = [found[number].id for number in undone if found[number].text.strip()]
        return cls(paths[0], asked, keys, empty, waiting, renamed)

    @property
    def is_labelled(self) -> bool:
        """Otherwise, as in a test split, an empty answer means "unknown"."""
        return any(question.answers or question.is_impossible for question in self.questions)

    def labelled(self, *, for_training: bool = False) -> Self:
        """Without the tasks that nobody did. A file that cannot be scored is refused, though
        training can do without a few questions whose labels contradict each other.
        """
        undone = set(self.undone)
        questions = [question for question in self.questions if question.id not in undone]
        doubtful = [question for question in questions if question.contradiction]
        answered = sum(bool(q.answers) and not q.contradiction for q in questions)
        hint = f"; {needs(['answer'], self.keys)}" * (not any(q.answers for q in questions))
        if len(doubtful) > (answered if for_training else 0):
            raise InputError(
                f"{self.path}: the labels of {len(doubtful):,} of {len(questions):,} questions "
                f"contradict each other; {doubtful[0].id!r} {doubtful[0].contradiction}{hint}"
            )
        if not self.is_labelled:
            raise InputError(
                f"{self.path} is unlabelled: no question has an answer or is_impossible: true{hint}"
            )
        return replace(self, questions=questions)

    @property
    def left_out(self) -> dict[str, list[str]]:
        """The entries that are not among the questions, by reason."""
        kept = {question.id for question in self.questions} if self.undone else set()
        reasons = {
            "the question is empty": self.empty,
            "the task was skipped or not yet labelled": [x for x in self.undone if x not in kept],
        }
        return {reason: ids for reason, ids in reasons.items() if ids}

    def notes(self) -> list[str]:
        changes = {f"Left out, as {reason}": ids for reason, ids in self.left_out.items()}
        changes["Given a new id, as theirs was taken"] = self.renamed
        return [counted(change, ids) for change, ids in changes.items() if ids]


def counted(finding: str, ids: Sequence[str]) -> str:
    return f"{finding}: {len(ids):,}, such as {ids[0]!r}."


def _distinct(given: Sequence[str]) -> list[str]:
    """A question with no id gets its number. An id that is taken gets `#2`, `#3` and so on."""
    reserved, used, ids = set(given), set[str](), []
    copies = Counter[str]()
    for number, own in enumerate(given, 1):
        id = stem = own or str(number)
        while id in used or (id != own and id in reserved):
            copies[stem] += 1
            id = f"{stem}#{copies[stem] + 1}"
        used.add(id)
        ids.append(id)
    return ids


def read_questions(*paths: Path) -> list[Question]:
    return Contents.read(*paths).questions


def read_labelled(*paths: Path) -> list[Question]:
    return Contents.read(*paths).labelled().questions


def checked_pair(pair: Any, place: str) -> tuple[str, str | tuple[str, ...]]:
    """From (question, context) or a row, which is held to the limits of a file's."""
    if isinstance(pair, Mapping):
        record = dict(pair)
    elif isinstance(pair, Iterable) and not isinstance(pair, str) and len(both := [*pair]) == 2:
        if not isinstance(both[0], str) or not isinstance(both[1], str | list | tuple):
            raise InputError(f"{place}: the question and the context must be text")
        record = {"question": both[0], "context": both[1]}
    else:
        raise InputError(f"{place}: expected a question and a context")
    row = row_of(record, place)
    if not row.question or not row.question.strip():
        raise InputError(f"{place}, question: the question is empty")
    return row.question, passages_of(record) or row.context or ""
