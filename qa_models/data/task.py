"""What a corpus settles about its kind of text and answers. A model keeps that, for new text.

The defaults are how text was treated before any of it was stored.
"""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from qa_models.config.options.answering import PAPERS_LONGEST, VERY_LONGEST
from qa_models.data.text.passages import PASSAGE

# spaCy's words; those cut at signs, units and the letters of unspaced scripts; or single letters.
Cutting = Literal["words", "parts", "letters"]
_COVERED, _HEADROOM = 0.995, 1.25
NEVER = -math.inf  # the threshold at which a model abstains, if it always answers


class Task(BaseModel, frozen=True):
    cutting: Cutting = "words"
    token_width: float = 0  # characters for each token of the training contexts; 0 if not known
    passage: int = PASSAGE  # characters
    by_characters: bool = False  # whether scores count the letters of unspaced scripts
    always_answers: bool = False  # as no question was unanswerable

    @property
    def threshold(self) -> float:
        return NEVER if self.always_answers else 0.0

    def reach(self, longest: int, characters: NDArray[Any], tokens: NDArray[Any]) -> NDArray[Any]:
        """The `longest` answer in contexts of these sizes. It has several times the tokens where
        they are that much smaller than in training, as Chinese ones are than English.
        """
        finer = (self.token_width * tokens / np.maximum(characters, 1)).astype(int)
        return longest * np.maximum(finer, 1)

    def notes(self) -> list[str]:
        letters = (
            "Many answers start or end inside a word, so an encoder answers by the letter. A word "
            "model needs whole words, and cannot give those answers."
        )
        said = {
            letters: self.cutting == "letters",
            "No question is unanswerable, so models will always answer.": self.always_answers,
            "Spaces do not set words apart here, so scores are by characters.": self.by_characters,
        }
        return [note for note, holds in said.items() if holds]


def covering(lengths: NDArray[Any] | list[int]) -> int:
    """A length that all but the oddest of these are well within."""
    return (
        math.ceil(_HEADROOM * np.quantile(lengths, _COVERED, method="higher"))
        if len(lengths)
        else 0
    )


def longest_answer(spans: NDArray[Any]) -> int:
    """In tokens, to suit training answers with these first and last ones [questions, 2]."""
    first, last = spans[spans[:, 0] > 0].T
    return min(max(PAPERS_LONGEST, covering(last - first + 1)), VERY_LONGEST)
