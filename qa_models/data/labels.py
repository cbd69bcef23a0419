"""Finding a question's answer in its context, when `answer_start` cannot be trusted."""

import re
from itertools import islice
from typing import NamedTuple

from qa_models.data.squad import Question


class Place(NamedTuple):
    start: int
    end: int
    repaired: bool


def place_answer(question: Question) -> Place | None:
    """The first answer that is where the file says, or else the first that occurs just once."""
    context, answers = question.context, question.answers
    for answer in answers:
        start = answer.answer_start
        if start is not None and start >= 0 and context.startswith(answer.text, start):
            return Place(start, start + len(answer.text), repaired=False)
    for answer in answers:
        if found := _only_occurrence(answer.text, context):
            return Place(*found.span(), repaired=True)
    return None


def _only_occurrence(text: str, context: str) -> re.Match[str] | None:
    """Whole words count before parts of words. Any white space matches any other."""
    pattern = r"\s+".join(map(re.escape, text.split()))
    for each in (rf"(?<!\w){pattern}(?!\w)", pattern):
        if found := list(islice(re.finditer(each, context), 2)):
            return found[0] if len(found) == 1 else None
    return None
