"""Cutting a training context down to its answer and the sentences most like its question.

Most of a paragraph is plainly beside the point, so an excerpt teaches nearly as much for far less.

Shapes: B questions, C context positions, Q question positions.
"""

import numpy as np

from qa_models.data.batches.sentences import sentence_numbers
from qa_models.data.corpus import PADDING, Floats, Ints, Vocabulary

_NOISE = 2  # on a sentence's likeness, so that each epoch sees other excerpts
_CERTAIN = 1e6


def excerpts(
    vocabulary: Vocabulary,
    context: Ints,
    question: Ints,
    span: Ints,
    tokens: int,
    rng: np.random.Generator,
) -> tuple[Ints, Ints]:
    """Contexts [B, tokens] with their words in order, and where the answers [B, 2] now lie."""
    if context.shape[1] <= tokens:
        return context, span
    order = np.argpartition(
        -priorities(vocabulary, context, question, span, rng), tokens - 1, axis=1
    )
    kept = np.sort(order[:, :tokens], axis=1)
    moved = (kept[:, None] <= span[..., None]).sum(axis=2) - 1
    return np.take_along_axis(context, kept, axis=1), moved


def priorities(
    vocabulary: Vocabulary, context: Ints, question: Ints, span: Ints, rng: np.random.Generator
) -> Floats:
    """[B, C]. An excerpt of any length keeps the positions with the highest."""
    length = context.shape[1]
    sentence = sentence_numbers(vocabulary.characters[:, :2][context])  # [B, C]
    likeness = _likeness(vocabulary, context, question, sentence)
    likeness += _NOISE * rng.random(likeness.shape)
    places = np.arange(length)
    # A sentence that does not fit whole keeps its end, so that it does not run into the next.
    priority = np.take_along_axis(likeness, sentence, axis=1) + places / _CERTAIN

    first, last = np.take_along_axis(sentence, span, axis=1).T[..., None]
    # Of a sentence that is too long, the answer should not always be the middle.
    before = rng.uniform(0.1, 0.9, (len(span), 1))
    distance = np.maximum(span[:, :1] - places, 0) / before
    distance += np.maximum(places - span[:, 1:], 0) / (1 - before)
    around = (first <= sentence) & (sentence <= last)
    priority = np.where(around, _CERTAIN - distance - places / length, priority)
    priority[:, 0], priority[context == PADDING] = np.inf, -np.inf
    return priority


def _likeness(vocabulary: Vocabulary, context: Ints, question: Ints, sentence: Ints) -> np.ndarray:
    """[B, sentences]: the rarity of the question's stems that each sentence has, summed."""
    asked = np.where(question == PADDING, -1, vocabulary.stem[question])
    rows, words, places = np.nonzero(asked[:, :, None] == vocabulary.stem[context][:, None])
    rarity = np.zeros((len(context), sentence.max() + 1, question.shape[1]))
    # Words are numbered from the commonest, so by Zipf's law this is an inverse frequency.
    rarity[rows, sentence[rows, places], words] = np.log(asked[rows, words] + 1)
    return rarity.sum(axis=2)
