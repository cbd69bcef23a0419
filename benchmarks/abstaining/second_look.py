"""Judging an ensemble's best span again, with no more training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.stats import zscore

from ensemble.selection.groups import FOLDS
from qa_models.data.batches.sentences import sentence_numbers
from qa_models.data.corpus import Floats, Inputs, Ints, Split
from qa_models.evaluation.decoding import Spans

_PULL = 1e-3  # on the squares of the judge's weights


def own_sentences(inputs: Inputs, spans: Spans) -> tuple[Inputs, Spans]:
    """Each question with only the sentences of its span, and where the span now lies."""
    split, kept, cut = inputs.split, [], []
    for number, first, last in zip(split.context_of, spans.first, spans.last, strict=True):
        places = np.arange(*split.context_bounds[number : number + 2])
        sentence = sentence_numbers(inputs.vocabulary.characters[split.context_words[places]])
        inside = (sentence[first] <= sentence) & (sentence <= sentence[last])
        inside[0] = True
        kept.append(places[inside])
        cut.append(np.sum(~inside[:first]))
    places = np.concatenate(kept)
    short = replace(
        split,
        context_words=split.context_words[places],
        context_offsets=split.context_offsets[places],
        context_bounds=np.cumsum([0, *map(len, kept)]),
        context_of=np.arange(len(split)),
    )
    moved = replace(spans, first=spans.first - cut, last=spans.last - cut)
    return replace(inputs, split=short), moved


def margin_of(spans: Spans, probabilities: Floats, split: Split) -> Floats:
    """Of these spans over no answer, by probabilities that may prefer others."""
    nulls = np.cumsum(split.context_lengths) - split.context_lengths
    start, end = np.log(np.maximum(probabilities, 1e-30))
    return start[nulls + spans.first] + end[nulls + spans.last] - start[nulls] - end[nulls]


def judged(signs: Sequence[Floats], gain: Floats, group_of: Ints) -> Floats:
    """A logistic regression's odds that answering pays, each fitted on the other folds."""
    rows = np.column_stack([*np.nan_to_num(zscore(signs, axis=1)), np.ones(len(gain))])

    def loss(weights: Floats, among: Ints) -> float:
        wrong = np.logaddexp(0, -np.sign(gain[among]) * (rows[among] @ weights))
        return float(np.average(wrong, weights=abs(gain[among])) + _PULL * weights @ weights)

    odds = np.zeros(len(gain))
    for fold in range(FOLDS):
        own = group_of % FOLDS == fold
        odds[own] = rows[own] @ minimize(loss, np.zeros(rows.shape[1]), (np.flatnonzero(~own),)).x
    return odds
