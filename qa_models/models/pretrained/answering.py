"""An encoder's probabilities over a whole split, gathered onto its words."""

import numpy as np

from qa_models.data.batches.ordering import prediction_order
from qa_models.data.batches.windows import windows
from qa_models.data.corpus import Floats, Inputs
from qa_models.models.family import Read
from qa_models.models.pretrained.batches import Row, make_batch
from qa_models.models.pretrained.huggingface.subwords import Context, Subwords


def in_batches(
    read: Read, subwords: Subwords, inputs: Inputs, tokens: int, slots: int = 1
) -> Floats:
    """As in a word model, each token keeps the odds against no answer that it has in the window
    most centred on it. So a window that is sure of having no answer outvotes no other.
    """
    split, texts = inputs.split, inputs.texts
    distinct, copies = np.unique(split.context_of, return_inverse=True)
    cut = subwords.contexts(split, texts.contexts, distinct.tolist())
    contexts = [cut[number] for number in copies]
    log_odds = [np.empty((2, len(context.ids), slots), np.float32) for context in contexts]
    parts = [
        (Row(question, context.part(slice(seen.start, seen.stop))), seen, core, odds)
        for question, context, odds in zip(
            subwords.questions(texts.questions), contexts, log_odds, strict=True
        )
        for seen, core in windows(len(context.ids), subwords.room(question))
    ]
    lengths = [subwords.framing + len(row.question) + len(row.context.ids) for row, *_ in parts]
    for numbers in prediction_order(np.array(lengths, int), tokens):
        some = [parts[number] for number in numbers]
        found = read(make_batch(subwords.frame, [row for row, *_ in some])).numpy()
        for (row, seen, core, odds), own in zip(some, found - found[..., :1], strict=True):
            first = row.first(subwords.frame) + core.start - seen.start
            odds[:, core.start : core.stop] = own.reshape(2, -1, slots)[
                :, first : first + len(core)
            ]
    rows = map(_on_words, log_odds, contexts, split.context_lengths)
    return np.concatenate([np.empty((2, 0)), *rows], axis=1, dtype=np.float32)


def _on_words(log_odds: Floats, context: Context, length: int) -> Floats:
    """[2, tokens, slots] -> [2, 1 + words]. A word's chance is the sum of its tokens'."""
    edges, log_odds = context.edges(log_odds.shape[2]).reshape(2, -1), log_odds.reshape(2, -1)
    highest = log_odds.max(axis=1, keepdims=True, initial=0)
    sides = zip(edges, np.exp(log_odds - highest), strict=True)
    weights = np.array([np.bincount(words, odds, length) for words, odds in sides], float)
    weights[:, :1] = np.exp(-highest.astype(float))
    return weights / weights.sum(axis=1, keepdims=True)
