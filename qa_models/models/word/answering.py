"""A word model's probabilities over a whole split: in batches, or for a long context in windows."""

import numpy as np
import torch

from qa_models.data.batches.ordering import prediction_order, word_ids
from qa_models.data.batches.windows import LONGEST_WHOLE, WINDOW, windows
from qa_models.data.corpus import NULL, Floats, Ints, Split, Vocabulary
from qa_models.models.family import Read
from qa_models.models.word.batches import look_up, make_batch


def in_batches(read: Read, vocabulary: Vocabulary, split: Split, tokens: int) -> Floats:
    lengths = split.context_lengths
    stops = np.cumsum(lengths)
    firsts, whole = stops - lengths, lengths - 1 <= LONGEST_WHOLE
    probabilities = np.empty((2, lengths.sum()), np.float32)
    short = np.flatnonzero(whole)
    for places in prediction_order(np.maximum(lengths, split.question_lengths)[short], tokens):
        questions = short[places]
        rows = read(make_batch(vocabulary, split, questions)).exp().numpy()
        for row, question in zip(rows, questions, strict=True):
            probabilities[:, firsts[question] : stops[question]] = row[:, : lengths[question]]
    for question in np.flatnonzero(~whole):
        context, asked = (ids[0] for ids in word_ids(split, np.array([question])))
        row = _in_windows(read, vocabulary, context[: lengths[question]], asked, tokens)
        probabilities[:, firsts[question] : stops[question]] = row
    return probabilities


def _in_windows(
    read: Read, vocabulary: Vocabulary, context: Ints, question: Ints, tokens: int
) -> Floats:
    """One distribution over a long context, in which each word keeps its window's odds against
    no answer. Probabilities could not be compared, since those of every window sum to one.
    """
    words, layout = context[1:], windows(len(context) - 1)
    log_odds = torch.zeros(2, len(context))
    size = max(1, tokens // (WINDOW + 1))
    for some in (layout[start : start + size] for start in range(0, len(layout), size)):
        texts = np.array([[NULL, *words[window.read]] for window in some])
        asked, no_spans = np.tile(question, (len(some), 1)), np.zeros((len(some), 2), int)
        rows = read(look_up(vocabulary, texts, asked, no_spans))
        for row, (seen, core) in zip(rows[..., 1:] - rows[..., :1], some, strict=True):
            skipped = core.start - seen.start
            log_odds[:, 1 + core.start : 1 + core.stop] = row[:, skipped : skipped + len(core)]
    return log_odds.softmax(dim=1).numpy()
