"""From tokens to the arrays that a model reads."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from qa_models.data.corpus import ALPHABET, NULL, WORD_CHARACTERS, Ints, Split, Texts, Vocabulary
from qa_models.data.text.tokens import Tokens

STEM_LETTERS = 5
RESERVED = ("", "")  # the words of PADDING and NULL


@dataclass(frozen=True, slots=True)
class Example:
    question: Tokens
    context: Tokens
    span: tuple[int, int] | None = None  # as in `Split`; None if unknown
    article: int = 0


def contexts_of(examples: Sequence[Example]) -> dict[str, Tokens]:
    """Each distinct context, by its text, in the order of `Split.context_of`."""
    return {example.context.text: example.context for example in examples}


def word_counts(examples: Sequence[Example]) -> Counter[str]:
    texts = [c.words for c in contexts_of(examples).values()] + [e.question.words for e in examples]
    return Counter(chain.from_iterable(texts))


def make_vocabulary(words: Sequence[str], vectors: NDArray[np.float16]) -> Vocabulary:
    """`words` starts with RESERVED."""
    lower = [word.lower() for word in words]
    characters = np.zeros((len(words), WORD_CHARACTERS), np.int16)
    for row, word in zip(characters, words, strict=True):
        row[: len(word)] = [_character_id(c) for c in word[:WORD_CHARACTERS]]
    characters[NULL, 0] = NULL
    return Vocabulary(
        vectors=vectors,
        characters=characters,
        lower=_groups(lower),
        stem=_groups([word[:STEM_LETTERS] for word in lower]),
    )


def make_split(examples: Sequence[Example], words: Sequence[str]) -> Split:
    ids = {word: number for number, word in enumerate(words)}
    contexts = contexts_of(examples)
    numbers = {text: number for number, text in enumerate(contexts)}
    context_words, context_bounds = _end_to_end([c.words for c in contexts.values()], ids)
    question_words, question_bounds = _end_to_end([e.question.words for e in examples], ids)
    starts = chain.from_iterable([0, *context.starts] for context in contexts.values())
    ends = chain.from_iterable([0, *context.ends] for context in contexts.values())
    spans = [example.span or (Split.UNKNOWN, Split.UNKNOWN) for example in examples]
    return Split(
        context_words=context_words,
        context_offsets=np.column_stack([np.fromiter(x, np.int32) for x in (starts, ends)]),
        context_bounds=context_bounds,
        question_words=question_words,
        question_bounds=question_bounds,
        context_of=np.array([numbers[example.context.text] for example in examples], np.int32),
        article_of=np.array([example.article for example in examples], np.int32),
        span=np.array(spans, np.int32).reshape(-1, 2),
    )


def make_texts(examples: Sequence[Example]) -> Texts:
    questions = [example.question.text for example in examples]
    return Texts(ids=[], questions=questions, contexts=list(contexts_of(examples)), answers=[])


def _character_id(character: str) -> int:
    """The same in every corpus: Latin-1 as it is, and the rest of Unicode folded above it."""
    code = ord(character)
    return code if code < 256 else 256 + code % (ALPHABET - 256)


def _groups(keys: list[str]) -> Ints:
    """For each key, the first position that holds it."""
    first: dict[str, int] = {}
    return np.array([first.setdefault(key, n) for n, key in enumerate(keys)], np.int32)


def _end_to_end(texts: Sequence[list[str]], ids: dict[str, int]) -> tuple[Ints, Ints]:
    words = chain.from_iterable([NULL, *(ids[word] for word in text)] for text in texts)
    return np.fromiter(words, np.int32), np.cumsum([0, *(len(text) + 1 for text in texts)])
