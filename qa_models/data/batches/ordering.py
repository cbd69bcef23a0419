"""Putting questions of similar length together, and padding them to one."""

import numpy as np

from qa_models.data.corpus import PADDING, Ints, Split

LENGTH_STEP = 8  # few distinct shapes let oneDNN and cuDNN reuse their kernels
# Sorting this many batches together leaves little padding and still mixes the data.
POOL_BATCHES = 64


def training_order(split: Split, batch_size: int, seed: int, epoch: int) -> list[Ints]:
    """One epoch's batches. They depend on nothing else, so a resumed run finds its place."""
    rng = np.random.default_rng([seed, epoch])
    shuffled = rng.permutation(len(split))
    batches = []
    for pool in _chunks(shuffled, POOL_BATCHES * batch_size):
        batches += _chunks(pool[np.argsort(split.context_lengths[pool], kind="stable")], batch_size)
    return [batches[number] for number in rng.permutation(len(batches))]


def prediction_order(lengths: Ints, tokens: int) -> list[Ints]:
    """Each of these texts once, longest first, in batches of at most about so many tokens."""
    waiting: Ints = np.argsort(-lengths, kind="stable")
    batches = []
    while len(waiting):
        size = max(1, tokens // rounded(int(lengths[waiting[0]])))
        batches.append(waiting[:size])
        waiting = waiting[size:]
    return batches


def word_ids(split: Split, questions: Ints) -> tuple[Ints, Ints]:
    """The padded contexts [B, C] and questions [B, Q]."""
    return (
        _padded(split.context_words, split.context_bounds, split.context_of[questions]),
        _padded(split.question_words, split.question_bounds, questions),
    )


def _padded(words: Ints, bounds: Ints, texts: Ints) -> Ints:
    starts, lengths = bounds[texts, None], (bounds[texts + 1] - bounds[texts])[:, None]
    positions = np.arange(rounded(int(lengths.max())))
    return np.where(positions < lengths, words.take(starts + positions, mode="clip"), PADDING)


def rounded(length: int) -> int:
    return length + -length % LENGTH_STEP


def _chunks(items: Ints, size: int) -> list[Ints]:
    return [items[start : start + size] for start in range(0, len(items), size)]
