"""SQuAD 2.0's exact match and F1, as its official script computes them, and AvNA.

By characters, each letter of a script without spaces counts as a word, as MLQA scores Chinese.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from qa_models.data.text.normalization import characters, normalize
from qa_models.data.text.scripts import is_unspaced


class Scores(NamedTuple):
    """Percentages. AvNA is how often the choice between answering and abstaining is right."""

    em: float
    f1: float
    avna: float

    def __str__(self) -> str:
        return f"F1 {self.f1:.2f}, EM {self.em:.2f}, AvNA {self.avna:.2f}"


class Gold:
    """One question's answers, ready to score many predictions. An unanswerable one has none."""

    def __init__(self, answers: Sequence[str], *, by_characters: bool = False) -> None:
        self._units, self._answerable = characters if by_characters else normalize, bool(answers)
        # The official script discards gold answers, such as ".", that normalise to nothing.
        self._golds = [gold for gold in map(self._units, dict.fromkeys(answers)) if gold] or [[]]
        self._words = set(chain(*self._golds))

    def scores(self, prediction: str) -> Scores:
        """Against the answer that suits it best."""
        predicted = self._units(prediction)
        exact = f1 = float(predicted in self._golds)
        if not exact and not self._words.isdisjoint(predicted):
            f1 = max(_f1(predicted, gold) for gold in self._golds)
        return Scores(100 * exact, 100 * f1, 100.0 * (bool(prediction.strip()) == self._answerable))


def score_answer(prediction: str, answers: Sequence[str], *, by_characters: bool = False) -> Scores:
    return Gold(answers, by_characters=by_characters).scores(prediction)


def score_all(
    predictions: Sequence[str], answers: Sequence[Sequence[str]], *, by_characters: bool = False
) -> Scores:
    pairs = zip(predictions, answers, strict=True)
    rows = [score_answer(*pair, by_characters=by_characters) for pair in pairs]
    return Scores(*(sum(column) / len(rows) for column in zip(*rows, strict=True)))


def all_scores(predictions: Sequence[str], answers: Sequence[Sequence[str]]) -> dict[str, float]:
    """SQuAD's and, if any answer is in a script without spaces, those by characters beside them."""
    scores = score_all(predictions, answers)._asdict()
    if any(is_unspaced(answer) for gold in answers for answer in gold):
        em, f1, _ = score_all(predictions, answers, by_characters=True)
        scores |= {"character_em": em, "character_f1": f1}
    return scores


def described(scores: Mapping[str, float], digits: int = 2) -> str:
    """What `all_scores` gave."""
    shown = {name: f"{value:.{digits}f}" for name, value in scores.items()}
    finer = " (by characters: EM {character_em}, F1 {character_f1})" * ("character_f1" in shown)
    return ("EM {em}, F1 {f1}, AvNA {avna}" + finer).format_map(shown)


def _f1(predicted: list[str], gold: list[str]) -> float:
    shared = (Counter(predicted) & Counter(gold)).total()
    return 2 * shared / (len(predicted) + len(gold))
