"""Cutting a long text into passages, and rating them by how much of a question they have.

It goes by characters and by the text alone, so it serves any script and either family of models.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from qa_models.data.text.scripts import UNSPACED

PASSAGE = 850  # characters, unless answers are long
LONG = 5  # passages' worth; a context up to that is read whole, as all of SQuAD's are
_OVERLAP, _WHOLE, _SHORTEST = 0.35, 1.5, 0.3  # of a passage; the last two are for paragraphs
_K1, _B = 1.2, 0.5  # BM25's limit on repeats, and its correction for length

_TERM = re.compile(rf"(?=([{UNSPACED}]{{2}}))|([^\W{UNSPACED}]{{1,5}})[^\W{UNSPACED}]*")
_STOP = r"[.?!\u3002\uff01\uff1f]"
_PARAGRAPH = re.compile(rf"(?:{_STOP}\S{{0,8}}[^\S\n]*\n|\n[^\S\n]*\n)\s*")
_SENTENCE, _WORD = re.compile(rf"{_STOP}\s+|[\u3002\uff01\uff1f]|\n\s*"), re.compile(r"\s+")


def terms(text: str) -> list[str]:
    """The first five letters of each word and, where words have no spaces, each pair of letters."""
    return [pair or stem for pair, stem in _TERM.findall(text.lower())]


def is_long(characters: int, size: int) -> bool:
    return characters > LONG * size


class Index:
    """Some texts, to be ranked by the words that they share with a question."""

    def __init__(self, texts: Iterable[str]) -> None:
        counts = [Counter(terms(text)) for text in texts]
        lengths = np.array([each.total() for each in counts]) + 1
        self._saturation = _K1 * (1 - _B + _B * lengths / lengths.mean())
        self._found: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for number, each in enumerate(counts):
            for term, count in each.items():
                self._found[term].append((number, count))

    def likeness(self, question: str) -> NDArray[np.float64]:
        """[texts], by BM25. A word is rare if few of these texts have it."""
        scores = np.zeros(len(self._saturation))
        for term in sorted(self._found.keys() & terms(question)):
            numbers, counts = np.array(self._found[term]).T
            rarity = math.log((len(scores) + 1) / (len(numbers) + 0.5))
            scores[numbers] += rarity * counts * (_K1 + 1) / (counts + self._saturation[numbers])
        return scores

    def best_first(self, question: str) -> list[int]:
        return np.argsort(-self.likeness(question), kind="stable").tolist()


class Passages(Index):
    """A paragraph is one, or several that overlap if it is long. Short paragraphs are joined."""

    def __init__(self, text: str, size: int = PASSAGE) -> None:
        self.places = [
            (start + first, start + stop)
            for start, end in pairwise(_paragraphs(text, size))
            for first, stop in _overlapping(text[start:end], size)
        ]
        super().__init__(text[start:end] for start, end in self.places)


def _paragraphs(text: str, size: int) -> list[int]:
    """Their edges, from 0 to the end."""
    edges, shortest = [0], _SHORTEST * size
    for gap in _PARAGRAPH.finditer(text):
        if edges[-1] + shortest <= gap.end() <= len(text) - shortest:
            edges.append(gap.end())
    return [*edges, len(text)]


def _overlapping(text: str, size: int) -> Iterator[tuple[int, int]]:
    if len(text) <= _WHOLE * size:
        yield 0, len(text)
        return
    overlap = int(_OVERLAP * size)
    breaks = [[gap.end() for gap in kind.finditer(text)] for kind in (_SENTENCE, _WORD)]

    def tidy(place: int) -> int:
        """The start of a sentence nearby, or else of a word."""
        for edges in breaks:
            near = edges[
                bisect_left(edges, place - overlap // 2) : bisect_right(edges, place + overlap // 2)
            ]
            if near and 0 < place < len(text):
                return min(near, key=lambda edge: abs(edge - place))
        return place

    count = math.ceil((len(text) - overlap) / (size - overlap))
    for start in np.linspace(0, len(text) - size, count).round().astype(int).tolist():
        yield tidy(start), tidy(start + size)
