"""Reading questions, and scoring answers to them."""

from typing import Any

from qa_models.calls import score as scoring
from qa_models.calls.rows import flat_row, read_as_for_training
from qa_models.console import say
from qa_models.data.sources.in_memory import Rows, contents_of
from qa_models.environment import without_collecting


@without_collecting()
def read_questions(data: Rows) -> list[dict[str, Any]]:
    """A file, a DataFrame or rows of any shape, as the rows that `qa-check --out` writes."""
    with contents_of(data) as contents:
        file = read_as_for_training(contents)
    for note in file.contents.notes():
        say(note)
    return list(map(flat_row, file.questions))


def score(
    gold: Rows, predictions: scoring.Predictions, *, only_predicted: bool = False
) -> dict[str, float]:
    """What `qa-score --json` prints.

    `predictions` are a file; or texts or a model's answers, by id or in the order of `gold`.
    """
    return scoring.score(gold, predictions, only_predicted)
