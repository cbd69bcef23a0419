"""An encoder's batches: a question and a part of its context, as one text.

Shapes: B texts, T tokens.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from qa_models.data.batches.excerpts import priorities
from qa_models.data.batches.ordering import rounded, word_ids
from qa_models.data.batches.windows import windows
from qa_models.data.corpus import NULL, Ints
from qa_models.models.family import BatchSpec
from qa_models.models.pretrained.edges import SLOTS
from qa_models.models.pretrained.huggingface.subwords import Context, Frame, Subwords
from qa_models.runtime.tensors import Tensors

USUAL_QUESTION = 16  # tokens, with the special ones
_Span = tuple[int, int] | None


@dataclass(frozen=True)
class Batch(Tensors):
    ids: Tensor  # [B, T]
    types: Tensor  # [B, T]
    mask: Tensor  # [B, T]
    pointable: Tensor  # [B, T], the context and the first token, which stands for no answer
    widths: Tensor  # [B, T], as in `Context`
    span: Tensor  # [B, 2]
    slots: Tensor  # [B, 2], where in those two tokens the answer's edges are


class Row(NamedTuple):
    question: Ints
    context: Context
    span: _Span = None  # within `context`
    words: _Span = None  # the same answer's, as positions of the split

    def part(self, tokens: slice | Ints, span: _Span = None) -> "Row":
        return self._replace(context=self.context.part(tokens), span=span)

    def slots(self, span: tuple[int, int]) -> Ints:
        """The usual ones, if none has the answer's edge."""
        edges = self.context.part(np.array(span)).edges(SLOTS)[[0, 1], [0, 1]]
        return (edges == np.array(self.words)[:, None]).argmax(axis=1)

    def first(self, frame: Frame) -> int:
        """Where the context begins."""
        return len(frame.opening) + len(self.question) + len(frame.between)


def make_batch(frame: Frame, rows: Sequence[Row]) -> Batch:
    texts = [
        np.concatenate([frame.opening, row.question, frame.between, row.context.ids, frame.closing])
        for row in rows
    ]
    ids, types = np.zeros((2, len(rows), rounded(max(map(len, texts)))), np.int64)
    mask, pointable = np.zeros((2, *ids.shape), bool)
    widths, (span, slots) = np.ones_like(ids), np.zeros((2, len(rows), 2), np.int64)
    for number, (row, text) in enumerate(zip(rows, texts, strict=True)):
        first = row.first(frame)
        ids[number, : len(text)], mask[number, : len(text)] = text, True
        types[number, first : len(text)] = frame.context_type
        context = slice(first, first + len(row.context.ids))
        pointable[number, 0] = pointable[number, context] = True
        widths[number, context] = row.context.widths
        if row.span:
            span[number], slots[number] = np.add(row.span, first), row.slots(row.span)
    return Batch(*map(torch.from_numpy, (ids, types, mask, pointable, widths, span, slots)))


def training_rows(subwords: Subwords, spec: BatchSpec, contexts: Sequence[Context]) -> list[Row]:
    """`contexts` are those of the spec's questions."""
    inputs, numbers, excerpt, rng = spec
    questions = subwords.questions([inputs.texts.questions[n] for n in numbers])
    answers = [(first, last) for first, last in inputs.split.span[numbers].tolist()]
    spans = [c.tokens_of(*a) if a[0] else None for c, a in zip(contexts, answers, strict=True)]
    rows = list(map(Row, questions, contexts, spans, answers))
    if not excerpt:
        return [_in_a_window(row, subwords.room(row.question), rng) for row in rows]

    # A short question leaves more for its context, so that the rows come out of one length.
    total = min(excerpt + USUAL_QUESTION, subwords.longest) - subwords.framing
    sizes = [min(max(total - len(q), excerpt // 2), subwords.room(q)) for q in questions]
    return list(map(_excerpt, rows, _priorities(spec, contexts, spans), sizes))


def _priorities(spec: BatchSpec, contexts: Sequence[Context], spans: Sequence[_Span]) -> np.ndarray:
    """Each token stands as the word that it is part of."""
    words, asked = word_ids(spec.inputs.split, spec.questions)
    tokens = np.zeros((len(contexts), 1 + max(len(c.ids) for c in contexts)), words.dtype)
    for row, own, context in zip(tokens, words, contexts, strict=True):
        row[0], row[1 : 1 + len(context.ids)] = NULL, own[context.starts]
    places = np.array([span or (-1, -1) for span in spans]) + 1
    return priorities(spec.inputs.vocabulary, tokens, asked, places, spec.rng)[:, 1:]


def _excerpt(row: Row, priority: np.ndarray, size: int) -> Row:
    kept = np.sort(np.argsort(-priority[: len(row.context.ids)], kind="stable")[:size])
    if row.span is None:
        return row.part(kept)
    first, last = (np.searchsorted(kept, row.span, side="right") - 1).tolist()
    return row.part(kept, (first, last))


def _in_a_window(row: Row, room: int, rng: np.random.Generator) -> Row:
    """Mostly the one that holds the answer. Prediction reads every window, so at times it is one
    with no part of the answer, in which there is then nothing to find.
    """
    layout = [window.read for window in windows(len(row.context.ids), room)]
    first, last = row.span or (-1, -1)
    empty = [read for read in layout if last < read.start or read.stop <= first]
    if empty and (row.span is None or rng.random() < 1 / 3):
        read = empty[rng.integers(len(empty))]
        return row.part(slice(read.start, read.stop))
    holding = [read.start for read in layout if read.start <= first and last < read.stop]
    start = int(rng.choice(holding)) if holding else first  # one too long for any is cut short
    span = first - start, min(last - start, room - 1)
    return row.part(slice(start, start + room), span)
