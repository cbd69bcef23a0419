"""Answering new questions with a saved ensemble, or with one trained model."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from os import PathLike, fspath
from typing import Literal, NamedTuple

import numpy as np

from ensemble.answering.members import average
from ensemble.answering.opening import open_model
from qa_models.data.corpus import Inputs
from qa_models.data.lexicon import load_lexicon, look_up
from qa_models.data.preparation.encoding import (
    RESERVED,
    Example,
    make_split,
    make_texts,
    make_vocabulary,
    word_counts,
)
from qa_models.data.readers.questions import check_pair
from qa_models.data.task import NEVER
from qa_models.data.text.tokens import Tokenizer
from qa_models.errors import InputError
from qa_models.evaluation.decoding import best_spans, confidence
from qa_models.evaluation.inference import predict

CHUNK_CHARACTERS = 1_000_000  # read at a time, which keeps memory flat


class Answer(NamedTuple):
    """`text` is `context[start:end]`. No answer is the empty text, with no start or end."""

    text: str
    start: int | None
    end: int | None
    confidence: float  # the model's probability for this outcome, be it a span or no answer


class Predictor:
    """`folder` is an ensemble's `model/`, a search, one of its trials or a folder of `qa-train`; or
    the name or folder of a Hugging Face encoder that has an answering head.

    `bfloat16` is faster where the hardware has it, but its rounding changes a few close answers.
    `threshold` or `always_answer` overrides when the model abstains, and `passages` how much it
    reads of a long context.
    """

    def __init__(
        self,
        folder: str | PathLike[str],
        *,
        bfloat16: bool = False,
        threshold: float | None = None,
        always_answer: bool = False,
        passages: int | Literal["all"] | None = None,
    ) -> None:
        if threshold is not None and (always_answer or math.isnan(threshold)):
            raise InputError("give either a number as threshold, or always_answer")
        if passages not in (None, "all") and not (isinstance(passages, int) and passages > 0):
            raise InputError(f'passages must be a whole number above 0 or "all", not {passages!r}')
        self._bfloat16 = bfloat16
        self._members, self._task, own, self._longest = open_model(fspath(folder))
        self._threshold = NEVER if always_answer else own if threshold is None else threshold
        for member in self._members if passages else ():
            member.model.passages = None if passages == "all" else passages
        self._lexicons = {m.lexicon: load_lexicon(m.lexicon) for m in self._members if m.lexicon}
        self._tokenizer = Tokenizer(self._task.cutting)

    def answer(self, question: str, context: str) -> Answer:
        return next(self.answers([(question, context)]))

    def answers(self, pairs: Iterable[tuple[str, str]]) -> Iterator[Answer]:
        """For each (question, context), in order. Batching makes it faster than `answer`."""
        chunk, size = [], 0
        for number, (question, context) in enumerate(pairs, 1):
            check_pair(question, context, f"pair {number}")
            chunk.append((question, context))
            if (size := size + len(question) + len(context)) >= CHUNK_CHARACTERS:
                yield from self._answer_together(chunk)
                chunk, size = [], 0
        if chunk:
            yield from self._answer_together(chunk)

    def _answer_together(self, pairs: Sequence[tuple[str, str]]) -> Iterator[Answer]:
        tokens = cache(self._tokenizer)
        examples = [Example(tokens(question), tokens(context)) for question, context in pairs]
        words = [*RESERVED, *word_counts(examples)]
        split = make_split(examples, words)
        vocabulary = make_vocabulary(words, np.zeros((len(words), 0), np.float16))
        bare = Inputs(split, vocabulary, lambda: make_texts(examples), self._task)
        inputs = {
            k: bare.with_vectors(look_up(known, words)) for k, known in self._lexicons.items()
        }
        probabilities = average(
            (weight, predict(model, inputs[lexicon] if lexicon else bare, bfloat16=self._bfloat16))
            for weight, model, lexicon in self._members
        )
        lengths, reach = split.context_lengths, bare.reach(self._longest)
        spans = best_spans(probabilities, lengths, reach)
        places = spans.places(split, self._threshold)
        chances = confidence(probabilities, lengths, spans, self._threshold, reach).tolist()
        for (_, context), place, chance in zip(pairs, places, chances, strict=True):
            start, end = place or (None, None)
            yield Answer(context[start:end] if place else "", start, end, chance)
