"""Cutting text into tokens that remember where they came from."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Tokens:
    """`words[i]` is `text[starts[i]:ends[i]]`. White space is never a token."""

    words: list[str]
    starts: list[int]
    ends: list[int]

    def overlapping(self, start: int, end: int) -> range:
        """The tokens that share a character with `text[start:end]`."""
        if start >= end:
            return range(0)
        return range(bisect_right(self.ends, start), bisect_left(self.starts, end))


class Tokenizer:
    """spaCy's rule-based English tokenizer, which needs no download."""

    def __init__(self) -> None:
        import spacy  # slow, and not needed to train from a prepared corpus

        self._split = spacy.blank("en").tokenizer

    def __call__(self, text: str) -> Tokens:
        kept = [(token.text, token.idx) for token in self._split(text) if not token.is_space]
        return Tokens(
            words=[word for word, _ in kept],
            starts=[start for _, start in kept],
            ends=[start + len(word) for word, start in kept],
        )
