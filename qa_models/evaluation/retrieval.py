"""Answering from a long context by reading only the passages that are most like the question."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qa_models.data.corpus import NULL, Floats, Inputs, Split, Texts
from qa_models.data.text.passages import Index, Passages, is_long

# On each edge of an answer, the log-odds that a passage loses if it has nothing of the question.
# The best loses none, and the others in proportion.
PENALTY = 6.0
# The same for a whole span, among passages that a user gives. On SQuAD, twice this does no better.
HANDICAP = 6.0
_TINY = 1e-37


class _Part(NamedTuple):
    """Positions from `first` up to `stop` of a question's context, which count from 1."""

    question: int
    first: int
    stop: int
    penalty: float = 0


def read_passages(read: Callable[[Inputs], Floats], inputs: Inputs, most: int | None) -> Floats:
    """The probabilities of whole contexts, though `read` is given only the `most` likely passages
    of a long one, each as a context of its own.
    """
    split = inputs.split
    if most is None or not is_long(int(split.context_characters.max()), inputs.task.passage):
        return read(inputs)
    parts = list(_parts(inputs, most))
    sizes = [1 + part.stop - part.first for part in parts]
    found = np.split(read(_cut(inputs, parts)), np.cumsum(sizes)[:-1], axis=1)
    own: list[list[tuple[_Part, Floats]]] = [[] for _ in range(len(split))]
    for part, probabilities in zip(parts, found, strict=True):
        own[part.question].append((part, probabilities))
    return np.concatenate(list(map(_joined, own, split.context_lengths)), axis=1)


def handicaps(question: str, passages: Sequence[str]) -> Floats:
    """[passages], the log-odds that a span loses in each, when a user gives several."""
    if len(passages) == 1:
        return np.zeros(1)
    return HANDICAP * _lag(Index(passages).likeness(question))


def _lag(likeness: Floats) -> Floats:
    return 1 - likeness / likeness.max() if likeness.any() else likeness


def _parts(inputs: Inputs, most: int) -> Iterator[_Part]:
    split, texts, size = inputs.split, inputs.texts, inputs.task.passage
    passages_of = lru_cache(maxsize=16)(Passages)
    characters = split.context_characters
    for question in np.argsort(split.context_of, kind="stable").tolist():
        context = split.context_of[question]
        if not is_long(characters[question], size):
            yield _Part(question, 1, split.context_lengths[question])
            continue
        passages = passages_of(texts.contexts[context], size)
        starts = split.context_offsets[slice(*split.context_bounds[context : context + 2]), 0]
        places = np.searchsorted(starts[1:], passages.places) + 1
        likeness = passages.likeness(texts.questions[question])
        lag = _lag(likeness)
        ranked = np.argsort(lag, kind="stable")
        ranked = ranked[places[ranked, 0] < places[ranked, 1]]
        # If no word of the question is in the text, nothing speaks against any passage.
        for number in ranked[: most if likeness.any() else None]:
            first, stop = places[number]
            yield _Part(question, first, stop, PENALTY * lag[number])


def _cut(inputs: Inputs, parts: list[_Part]) -> Inputs:
    split, texts = inputs.split, inputs.texts
    numbers: dict[tuple[int, int, int], int] = {}
    context_of = [
        numbers.setdefault((split.context_of[p.question], p.first, p.stop), len(numbers))
        for p in parts
    ]
    words, offsets, contexts = [], [], []
    for context, first, stop in numbers:
        kept = split.context_bounds[context] + np.arange(first, stop)
        places, text = split.context_offsets[kept], texts.contexts[context]
        if len(kept) + 1 < split.context_bounds[context + 1] - split.context_bounds[context]:
            text, places = text[places[0, 0] : places[-1, 1]], places - places[0, 0]
        words += [[NULL], split.context_words[kept]]
        offsets += [[[0, 0]], places]
        contexts.append(text)
    questions = np.array([part.question for part in parts])
    shorter = replace(
        split.only(questions),
        context_words=np.concatenate(words),
        context_offsets=np.concatenate(offsets),
        context_bounds=np.cumsum([0, *(1 + stop - first for _, first, stop in numbers)]),
        context_of=np.array(context_of),
        span=np.full((len(parts), 2), Split.UNKNOWN),
    )
    asked = [texts.questions[number] for number in questions]
    cut = Texts(ids=[], questions=asked, contexts=contexts, answers=[])
    return replace(inputs, split=shorter, read_texts=lambda: cut)


def _joined(parts: list[tuple[_Part, Floats]], length: int) -> Floats:
    """Each position keeps its odds against no answer from the passage in which it lies deepest.
    What was not read is as unlikely as anything that was.
    """
    if parts[0][1].shape[1] == length:
        return parts[0][1]
    log_odds, depth = np.zeros((2, length)), np.zeros(length, int)
    for (_, first, stop, penalty), probabilities in parts:
        logs, places = np.log(np.maximum(probabilities, _TINY)), np.arange(first, stop)
        own = 1 + np.minimum(places - first, stop - 1 - places)
        deeper = own > depth[places]
        log_odds[:, places[deeper]] = (logs[:, 1:] - logs[:, :1] - penalty)[:, deeper]
        depth[places[deeper]] = own[deeper]
    lowest = log_odds[:, depth > 0].min(axis=1, keepdims=True)
    log_odds[:, 1:] = np.where(depth[1:] > 0, log_odds[:, 1:], lowest)
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)
