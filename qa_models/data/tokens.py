"""Cutting text into tokens that remember where they came from."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import pairwise

# spaCy's time grows with the square of a run without spaces, so a longer one is cut into such.
_LONGEST_RUN = re.compile(r"\S{256}(?=\S)")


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
    """spaCy's rule-based English tokenizer, which needs no download."""

    def __init__(self) -> None:
        import spacy  # slow, and not needed to train from a prepared corpus

        self._split = spacy.blank("en").tokenizer

    def __call__(self, text: str) -> Tokens:
        cuts = [0, *(run.end() for run in _LONGEST_RUN.finditer(text)), len(text)]
        kept = [
            (token.text, start + token.idx)
            for start, stop in pairwise(cuts)
            for token in self._split(text[start:stop])
            if not token.is_space
        ]
        return Tokens(
            text=text,
            words=[word for word, _ in kept],
            starts=[start for _, start in kept],
            ends=[start + len(word) for word, start in kept],
        )
