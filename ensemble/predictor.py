"""Answering new questions with a saved ensemble, or with one trained model."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ensemble.members import Trained
from ensemble.methods import average
from ensemble.saved import MODEL, SavedModel
from qa_models.config.recipes import recipe
from qa_models.data.corpus import Inputs
from qa_models.data.encoding import (
    RESERVED,
    Example,
    make_split,
    make_texts,
    make_vocabulary,
    word_counts,
)
from qa_models.data.lexicon import load_lexicon, look_up
from qa_models.data.squad import check_pair
from qa_models.data.tokens import Tokenizer
from qa_models.errors import InputError
from qa_models.evaluation.decoding import best_spans, confidence
from qa_models.evaluation.inference import predict
from qa_models.models.building import build
from qa_models.models.family import Model
from qa_models.runtime.hardware import best_device
from qa_models.training.checkpoint import CHECKPOINT, OpenCheckpoint
from qa_models.training.locating import MODEL_FOLDER, own_checkpoint
from qa_models.training.starts import fetch_start
from search.records import ENSEMBLE

CHUNK_CHARACTERS = 1_000_000  # read at a time, which keeps memory flat


class Answer(NamedTuple):
    """`text` is `context[start:end]`. No answer is the empty text, with no start or end."""

    text: str
    start: int | None
    end: int | None
    confidence: float  # the model's probability for this outcome, be it a span or no answer


class _Member(NamedTuple):
    weight: float
    model: Model
    lexicon: Path | None  # the folder of a word model's vectors


class Predictor:
    """`folder` is an ensemble's `model/`, a search, one of its trials or a folder of `qa-train`; or
    the name or folder of a Hugging Face encoder that has an answering head.

    `bfloat16` is faster where the hardware has it, but its rounding changes a few close answers.
    """

    def __init__(self, folder: str | PathLike[str], *, bfloat16: bool = False) -> None:
        self._bfloat16 = bfloat16
        self._members, self._threshold = open_model(fspath(folder))
        self._lexicons = {m.lexicon: load_lexicon(m.lexicon) for m in self._members if m.lexicon}
        self._tokenizer = Tokenizer()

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
        bare = Inputs(split, vocabulary, lambda: make_texts(examples))
        inputs = {
            k: bare.with_vectors(look_up(known, words)) for k, known in self._lexicons.items()
        }
        probabilities = average(
            (weight, predict(model, inputs[lexicon] if lexicon else bare, bfloat16=self._bfloat16))
            for weight, model, lexicon in self._members
        )
        spans = best_spans(probabilities, split.context_lengths)
        places = spans.places(split, self._threshold)
        chances = confidence(probabilities, split.context_lengths, spans, self._threshold).tolist()
        for (_, context), place, chance in zip(pairs, places, chances, strict=True):
            start, end = place or (None, None)
            yield Answer(context[start:end] if place else "", start, end, chance)


def open_model(name: str) -> tuple[list[_Member], float]:
    """The members, and the threshold."""
    folder = Path(name)
    for place in (folder, folder / MODEL_FOLDER, folder / ENSEMBLE / MODEL_FOLDER):
        if (place / MODEL).is_file() and not (folder / CHECKPOINT).is_file():
            saved = SavedModel.read(place / MODEL)
            return [_ours(w, place / file) for file, w in saved.weights.items()], saved.threshold
    if path := own_checkpoint(name):
        return [_ours(1, path)], 0
    start = fetch_start(name)
    if not start.record.has_head:
        raise InputError(f"{name} has no answering head; train one with qa-train --from")
    model = build(recipe("pretrained"), 0, start).to(best_device())
    return [_Member(1, model, None)], 0


def _ours(weight: float, path: Path) -> _Member:
    trained = Trained.of(OpenCheckpoint(path))
    return _Member(weight, trained.model(), trained.lexicon)
