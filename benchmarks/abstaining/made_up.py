"""Training questions that had an answer, changed so that they have none."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qa_models.data.batches.sentences import sentence_numbers
from qa_models.data.corpus import Ints, Split, Vocabulary

_COMMON = 300  # words are numbered from the commonest, and these say little
Change = Callable[[Split, Vocabulary, Ints], Split]


def with_copies(split: Split, vocabulary: Vocabulary, change: Change, share: float) -> Split:
    """Every question, then changed copies of up to this share of those with an answer."""
    everything = np.arange(len(split))
    drawn = (np.random.default_rng(0).random(len(split)) < share) & (split.span[:, 0] > 0)
    both = split.only(np.concatenate([everything, everything[drawn]]))
    copies = np.arange(len(split), len(both))
    both = change(both, vocabulary, copies)
    return both.only(np.concatenate([everything, copies[both.span[copies, 0] == 0]]))


def with_neighbours(split: Split, _: Vocabulary, chosen: Ints) -> Split:
    """Each is asked of its article's next paragraph."""
    article = np.full(len(split.context_bounds), -1)
    article[split.context_of] = split.article_of
    chosen = chosen[article[split.context_of[chosen] + 1] == split.article_of[chosen]]
    context_of, span = split.context_of.copy(), split.span.copy()
    context_of[chosen] += 1
    span[chosen] = 0
    return replace(split, context_of=context_of, span=span)


def with_swapped_words(split: Split, vocabulary: Vocabulary, chosen: Ints) -> Split:
    """A word that each shares with its answer's sentence gives way to a like one from another."""
    words, span, stem = split.question_words.copy(), split.span.copy(), vocabulary.stem
    for number in chosen:
        paragraph = split.context_of[number]
        context = split.context_words[slice(*split.context_bounds[paragraph : paragraph + 2])]
        question = words[slice(*split.question_bounds[number : number + 2])]
        sentence = sentence_numbers(vocabulary.characters[context])
        own = sentence[span[number, 0]]  # apart, as mypy is slow on deeply nested indexing
        in_own = sentence == own
        near = stem[context[in_own]]
        shared = np.flatnonzero((question > _COMMON) & np.isin(stem[question], near))
        others = context[(context > _COMMON) & ~np.isin(stem[context], [*near, *stem[question]])]
        if len(shared) and len(others):
            likeness = _unit(vocabulary, question[shared]) @ _unit(vocabulary, others).T
            old, new = np.unravel_index(likeness.argmax(), likeness.shape)
            question[shared[old]], span[number] = others[new], 0
    return replace(split, question_words=words, span=span)


def _unit(vocabulary: Vocabulary, words: Ints) -> np.ndarray:
    vectors = vocabulary.vectors[words].astype(np.float32)
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)
