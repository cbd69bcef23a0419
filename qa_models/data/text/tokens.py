"""Cutting text into tokens that remember where they came from."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from operator import add
from unicodedata import category

from qa_models.data.task import Cutting
from qa_models.data.text.scripts import is_unspaced

# spaCy's time grows with the square of a run without spaces, so a longer one is cut into such.
_LONGEST_RUN = re.compile(r"\S{256}(?=\S)")
_PLACE: list[int | str] = ["IDX", "LENGTH"]

# These match a word's shape, in which `|` is a letter of an unspaced script and `^` is an accent.
_PIECES = {
    "parts": re.compile(
        r"""(?: \d+ (?:[.,:]\d+)* (?:(?:st|nd|rd|th|'?s)(?![a-z]))?     # 1,200.5 and 19th
              | \A(?:n't|'[a-z]{1,2})\Z                                 # as spaCy cut them off
              | [a-z][a-z\d^]* (?:[.&][a-z][a-z^]*)* (?:\.\Z)?          # H1N1, AT&T and U.S.
              | -+ | \.+ | . ) \^*""",
        re.VERBOSE,
    ),
    "letters": re.compile(r".\^*"),
}


@dataclass(frozen=True, slots=True)
class Tokens:
    """`words[i]` is `text[starts[i]:ends[i]]`. White space is never a token."""

    text: str
    words: list[str]
    starts: list[int]
    ends: list[int]

    def overlapping(self, start: int, end: int) -> range:
        """The tokens that share a character with `text[start:end]`."""
        if start >= end:
            return range(0)
        return range(bisect_right(self.ends, start), bisect_left(self.starts, end))

    def between(self, first: int, last: int) -> str:
        """The text of a span, whose tokens count from 1. A span of zeros has none."""
        return self.text[self.starts[first - 1] : self.ends[last - 1]] if first else ""

    def part(self, tokens: range) -> "Tokens":
        """These tokens as a text of their own."""
        shift = self.starts[tokens[0]]
        return Tokens(
            text=self.text[shift : self.ends[tokens[-1]]],
            words=[self.words[n] for n in tokens],
            starts=[self.starts[n] - shift for n in tokens],
            ends=[self.ends[n] - shift for n in tokens],
        )


class Tokenizer:
    """spaCy's rule-based English tokenizer, which needs no download, and then any finer cuts."""

    def __init__(self, cutting: Cutting = "parts") -> None:
        import spacy  # slow, and not needed to train from a prepared corpus

        english = spacy.blank("en")
        # It would work out each new word's shape and the like, which nothing reads.
        english.vocab.lex_attr_getters = {}  # type: ignore[attr-defined]
        # By default it stops remembering how it cut a word after 10,000 of them.
        english.tokenizer.max_cache_size = 200_000  # type: ignore[union-attr]
        self._split, self._cutting = english.tokenizer, cutting

    def __call__(self, text: str) -> Tokens:
        cuts = [0, *(run.end() for run in _LONGEST_RUN.finditer(text)), len(text)]
        words, starts = [], []
        for start, stop in pairwise(cuts):
            # As an array, because spaCy's own objects for tokens take longer than cutting does.
            for first, length in self._split(text[start:stop]).to_array(_PLACE).tolist():
                first += start
                for piece, offset in _pieces(text[first : first + length], self._cutting):
                    words.append(piece)
                    starts.append(first + offset)
        return Tokens(text, words, starts, list(map(add, starts, map(len, words))))


@lru_cache(maxsize=2**16)
def _pieces(word: str, cutting: Cutting) -> list[tuple[str, int]]:
    """Each with its offset."""
    if word.isspace():
        return []
    if cutting == "words":
        return [(word, 0)]
    found = _PIECES[cutting].finditer("".join(map(_shape, word)))
    return [(word[slice(*piece.span())], piece.start()) for piece in found]


@lru_cache(maxsize=2**16)
def _shape(character: str) -> str:
    if character.isascii():
        return "#" if character == "^" else character.lower()
    if (kind := category(character)) in ("Mn", "Mc", "Me", "Cf"):
        return "^"
    if kind == "Nd":
        return "0"
    if kind[0] == "L":
        return "|" if is_unspaced(character) else "a"
    return "'" if character == "\u2019" else "#"
