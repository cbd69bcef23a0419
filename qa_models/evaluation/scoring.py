"""SQuAD 2.0's exact match and F1, as its official script computes them, and AvNA."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")


class Scores(NamedTuple):
    """Percentages. AvNA is how often the choice between answering and abstaining is right."""

    em: float
    f1: float
    avna: float

    def __str__(self) -> str:
        return f"F1 {self.f1:.2f}, EM {self.em:.2f}, AvNA {self.avna:.2f}"


def normalize(text: str) -> list[str]:
    """The words that count: lower-cased, without ASCII punctuation or articles."""
    return _ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split()


def score_answer(prediction: str, answers: Sequence[str]) -> Scores:
    """One question's scores against its best gold answer. No answers means unanswerable."""
    predicted = normalize(prediction)
    # The official script discards gold answers, such as ".", that normalise to nothing.
    golds = [gold for gold in map(normalize, answers) if gold] or [[]]
    return Scores(
        em=100.0 * (predicted in golds),
        f1=100.0 * max(_f1(predicted, gold) for gold in golds),
        avna=100.0 * (bool(prediction.strip()) == bool(answers)),
    )


def score_all(predictions: Sequence[str], answers: Sequence[Sequence[str]]) -> Scores:
    rows = [score_answer(*pair) for pair in zip(predictions, answers, strict=True)]
    return Scores(*(sum(column) / len(rows) for column in zip(*rows, strict=True)))


def _f1(predicted: list[str], gold: list[str]) -> float:
    if not predicted or not gold:
        return float(predicted == gold)
    shared = (Counter(predicted) & Counter(gold)).total()
    return 2 * shared / (len(predicted) + len(gold))
