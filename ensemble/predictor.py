"""Answering new questions with a saved ensemble, or with one trained model."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from ensemble.methods import average
from ensemble.saved import MODEL, MODEL_FOLDER, SavedModel
from qa_models.data.corpus import CORPUS
from qa_models.data.encoding import RESERVED, Example, make_split, make_vocabulary, word_counts
from qa_models.data.lexicon import load_lexicon, look_up
from qa_models.data.squad import check_pair
from qa_models.data.tokens import Tokenizer
from qa_models.errors import InputError
from qa_models.evaluation.decoding import best_spans, confidence
from qa_models.evaluation.inference import predict
from qa_models.training.checkpoint import CHECKPOINT, Checkpoint
from qa_models.training.restoring import restore
from search.records import ENSEMBLE

CHUNK_CHARACTERS = 1_000_000  # read at a time, which keeps memory flat


class Answer(NamedTuple):
    """`text` is `context[start:end]`. No answer is the empty text, with no start or end."""

    text: str
    start: int | None
    end: int | None
    confidence: float  # the model's probability for this outcome, be it a span or no answer


class Predictor:
    """`folder` is an ensemble's `model/`, the run that holds it, or a folder of `qa-train`.

    `bfloat16` is faster where the hardware has it, but its rounding changes a few close answers.
    """

    def __init__(self, folder: str | PathLike[str], *, bfloat16: bool = False) -> None:
        self._bfloat16 = bfloat16
        folder, saved, vectors = _locate(Path(folder))
        self._threshold = saved.threshold
        self._lexicon = load_lexicon(vectors)
        self._members = [
            (weight, restore(Checkpoint.read(folder / name)))
            for name, weight in saved.weights.items()
        ]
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
        examples = [Example(tokens(question).words, tokens(context)) for question, context in pairs]
        words = [*RESERVED, *word_counts(examples)]
        vocabulary = make_vocabulary(words, look_up(self._lexicon, words))
        split = make_split(examples, words)
        probabilities = average(
            (weight, predict(model, vocabulary, split, bfloat16=self._bfloat16))
            for weight, model in self._members
        )
        spans = best_spans(probabilities, split.context_lengths)
        places = spans.places(split, self._threshold)
        chances = confidence(probabilities, split.context_lengths, spans, self._threshold).tolist()
        for (_, context), place, chance in zip(pairs, places, chances, strict=True):
            start, end = place or (None, None)
            yield Answer(context[start:end] if place else "", start, end, chance)


def _locate(folder: Path) -> tuple[Path, SavedModel, Path]:
    """Where the members are, how they are combined, and where the word vectors are."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if (folder / CHECKPOINT).is_file() and (folder / CORPUS).is_dir():
        return folder, SavedModel(weights={CHECKPOINT: 1}, threshold=0), folder / CORPUS
    for model in (folder, folder / MODEL_FOLDER, folder / ENSEMBLE / MODEL_FOLDER):
        if (model / MODEL).is_file():
            return model, SavedModel.read(model / MODEL), model
    raise InputError(
        f"{folder} holds no model; name a folder of qa-train, or run qa-ensemble on a search"
    )
