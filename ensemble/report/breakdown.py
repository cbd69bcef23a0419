"""Where an ensemble and its members win and lose on dev."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qa_models.data.corpus import Floats, Texts
from qa_models.evaluation.evaluator import F1, mean_scores
from qa_models.evaluation.scoring import Scores

_QUESTION_WORD = re.compile(r"\b(how many|how much|how|what|when|where|which|why|who)(m|se)?\b")


class Group(NamedTuple):
    label: str
    questions: int
    scores: Scores  # of the ensemble
    members: list[float]  # F1


class Habits(NamedTuple):
    """Lengths are in words, and rates in percent. None where there is nothing to count."""

    mean_length: float | None
    mean_with_abstentions: float | None  # which count as no words
    longest: int
    abstains: float | None
    abstains_if_answerable: float | None
    abstains_if_unanswerable: float | None


def question_word(question: str) -> str:
    """The first one, wherever it stands: "In what year...?" is a what."""
    found = _QUESTION_WORD.search(question.lower())
    return found[1] if found else "other"


def groups(texts: Texts, ensemble: Floats, members: Sequence[Floats]) -> list[Group]:
    """From scores [questions, 3]: by answerable or not, then by question word."""
    answerable = np.array([bool(answers) for answers in texts.answers])
    words = np.array([question_word(question) for question in texts.questions])
    by_word = {str(word): words == word for word in np.unique(words)}
    masks = {"All": np.ones_like(answerable), "Answerable": answerable, "Unanswerable": ~answerable}
    masks |= sorted(by_word.items(), key=lambda pair: -pair[1].sum())
    return [
        Group(
            label,
            int(mask.sum()),
            mean_scores(ensemble[mask]),
            [float(member[mask, F1].mean()) for member in members],
        )
        for label, mask in masks.items()
        if mask.any()
    ]


def habits(answers: Sequence[str], texts: Texts) -> Habits:
    lengths = np.array([len(answer.split()) for answer in answers], float)
    answerable = np.array([bool(gold) for gold in texts.answers])
    abstains = 100.0 * (lengths == 0)
    return Habits(
        _mean(lengths[lengths > 0]),
        _mean(lengths),
        int(lengths.max()),
        _mean(abstains),
        _mean(abstains[answerable]),
        _mean(abstains[~answerable]),
    )


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None
