"""Finding each answer in its context, when `answer_start` is missing or cannot be trusted."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple
from unicodedata import normalize

from qa_models.data.readers.questions import Question
from qa_models.data.readers.rows import Answer
from qa_models.data.text.passages import terms
from qa_models.environment import without_collecting

_VOTERS = 2000  # answers, evenly spaced, that decide how a file counts
_MOST_OCCURRENCES, _AROUND = 1000, 100  # characters on each side, to compare with the question

Counting = Callable[[str, int], int]  # from a context and a given start to the true one


def _in_units(encoding: str, size: int) -> Counting:
    return lambda text, n: len(text[:n].encode(encoding)[: size * n].decode(encoding, "ignore"))


def _before_change(old: str, new: str) -> Counting:
    return lambda text, n: len(text[: 2 * n].replace(new, old)[:n].replace(old, new))


# On a tie, the earlier is taken.
COUNTINGS: dict[str, Counting] = {
    "from 0": lambda _, n: n,
    "in UTF-16 units": _in_units("utf-16-le", 2),
    "in UTF-8 bytes": _in_units("utf-8", 1),
    "with CRLF line ends": _before_change("\r\n", "\n"),
    "with LF line ends": _before_change("\n", "\r\n"),
    "from 1": lambda _, n: n - 1,
    "one too low": lambda _, n: n + 1,
}


class Placed(NamedTuple):
    """An answer's start is now true, or None if its text is not in the context."""

    questions: list[Question]
    counting: str
    repaired: list[str]  # the ids of questions with a start that was wrong
    chosen: list[str]  # of those with none, and a text that occurs several times


@without_collecting()
def place_answers(questions: Sequence[Question]) -> Placed:
    """A file counts in one way throughout, so the way that fits most answers is tried first."""
    name = _counting(questions)
    placed = Placed([], name, [], [])
    for question in questions:
        found = [_place(question, answer, COUNTINGS[name]) for answer in question.answers]
        answers = tuple(answer for answer, _ in found)
        placed.questions.append(
            question if answers == question.answers else replace(question, answers=answers)
        )
        for way, ids in (("repaired", placed.repaired), ("chosen", placed.chosen)):
            ids += [question.id] * any(way == each for _, each in found)
    return placed


def _counting(questions: Sequence[Question]) -> str:
    given = [(q.context, a) for q in questions for a in q.answers if _has_start(a)]
    voters, fits = given[:: 1 + len(given) // _VOTERS], dict[str, int]()
    for name, counting in COUNTINGS.items():
        fits[name] = sum(_at(context, answer, counting) is not None for context, answer in voters)
        if fits[name] == len(voters):
            break
    return max(fits, key=fits.__getitem__)


def _has_start(answer: Answer) -> bool:
    return answer.answer_start is not None and answer.answer_start >= 0


def _at(context: str, answer: Answer, counting: Counting) -> int | None:
    """Where its text starts without any white space in front, if that is where it should be."""
    text, start = answer.text.lstrip(), counting(context, answer.answer_start or 0)
    places = (start + len(answer.text) - len(text), start)
    return next((n for n in places if n >= 0 and context.startswith(text.rstrip(), n)), None)


def _place(question: Question, answer: Answer, counting: Counting) -> tuple[Answer, str | None]:
    context, text, given = question.context, answer.text.strip(), answer.answer_start or 0
    if _has_start(answer):
        as_given = _at(context, answer, COUNTINGS["from 0"])
        counted = _at(context, answer, counting)
        if (start := as_given if counted is None else counted) is not None:
            same = (text, start) == (answer.text, given)
            way = None if start == as_given else "repaired"
            return answer if same else Answer(text=text, answer_start=start), way
    if not (found := _occurrences(text, context)):
        return Answer(text=text), None
    if _has_start(answer):
        near = counting(context, given)
        best, way = min(found, key=lambda match: abs(match.start() - near)), "repaired"
    else:
        best, way = _most_like(question, found), "chosen" if found[1:] else None
    return Answer(text=best[0], answer_start=best.start()), way


def _occurrences(text: str, context: str) -> list[re.Match[str]]:
    """Whole words count before parts of words, and the same letter case before another. Any white
    space matches any other.
    """
    forms = dict.fromkeys([text, normalize("NFC", text), normalize("NFD", text)])
    pattern = "|".join(r"\s+".join(map(re.escape, form.split())) for form in forms)
    whole = rf"(?<!\w)(?:{pattern})(?!\w)"
    for each in (whole, f"(?i){whole}", pattern, f"(?i){pattern}"):
        if found := list(islice(re.finditer(each, context), _MOST_OCCURRENCES)):
            return found
    return []


def _most_like(question: Question, found: Sequence[re.Match[str]]) -> re.Match[str]:
    """The occurrence with the question's words nearest to it."""
    asked, context = set(terms(question.text)), question.context

    def shared(match: re.Match[str]) -> int:
        reaches = (_AROUND // 4, _AROUND // 2, _AROUND)
        around = (context[max(0, match.start() - n) : match.end() + n] for n in reaches)
        return sum(len(term) for text in around for term in asked.intersection(terms(text)))

    return max(found, key=shared) if found[1:] else found[0]
