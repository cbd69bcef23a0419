"""Answering new questions with a saved ensemble, or with one trained model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from numbers import Integral
from os import PathLike, fspath
from typing import Any, Literal, overload

import numpy as np

from ensemble.answering.answers import Answer, Asked, Decoder, PassageAnswer
from ensemble.answering.calibration import Calibration
from ensemble.answering.members import average
from ensemble.answering.opening import open_model
from qa_models.calls.options import threshold_of
from qa_models.config.code import Code, Files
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
from qa_models.data.readers.questions import checked_pair
from qa_models.data.sources.in_memory import Rows, contents_of
from qa_models.data.text.tokens import Tokenizer
from qa_models.environment import without_collecting
from qa_models.errors import InputError
from qa_models.evaluation.inference import predict

__all__ = ["Answer", "PassageAnswer", "Predictor"]

CHUNK_CHARACTERS = 1_000_000  # read at a time, which keeps memory flat
MOST_ANSWERS = 100
type Passages = list[str] | tuple[str, ...]
type Pairs = Iterable[tuple[str, str | Passages]] | Rows


class Predictor:
    """`folder` is an ensemble's `model/`, a search, one of its trials or a folder of `qa-train`; or
    the name or folder of a Hugging Face encoder that has an answering head.

    `code` names the files of any layers of your own. `int8` makes encoders faster on a CPU, as
    `bfloat16` does where the hardware has it; their rounding changes a few close answers.
    `threshold` or `always_answer` overrides when the model abstains, and `passages` how much it
    reads of a long context.
    """

    @without_collecting()
    def __init__(
        self,
        folder: str | PathLike[str],
        *,
        code: Files | None = None,
        int8: bool = False,
        bfloat16: bool = False,
        threshold: float | None = None,
        always_answer: bool = False,
        passages: int | Literal["all"] | None = None,
    ) -> None:
        threshold = threshold_of(threshold, always_answer)
        if passages not in (None, "all") and not (isinstance(passages, int) and passages > 0):
            raise InputError(f'passages must be a whole number above 0 or "all", not {passages!r}')
        if int8 and bfloat16:
            raise InputError("give either --int8 or --bfloat16")
        with Code.read(code).in_use():
            opened = open_model(fspath(folder), int8=int8)
        self.name, self.scores = fspath(folder), opened.scores
        self._members, self._task, self._bfloat16 = opened.members, opened.task, bfloat16
        threshold = opened.threshold if threshold is None else threshold
        calibration = opened.calibration or Calibration.none(threshold)
        self._decoder = Decoder(threshold, opened.longest, calibration)
        for member in self._members if passages else ():
            member.model.passages = None if passages == "all" else passages
        self._lexicons = {m.lexicon: load_lexicon(m.lexicon) for m in self._members if m.lexicon}
        self._tokenizer = Tokenizer(self._task.cutting)

    def __repr__(self) -> str:
        return f"Predictor({self.name!r})"

    @overload
    def answer(self, question: str, context: str) -> Answer: ...
    @overload
    def answer(self, question: str, context: Passages) -> PassageAnswer: ...
    @overload
    def answer(self, question: str, context: str, *, top: int) -> list[Answer]: ...
    @overload
    def answer(self, question: str, context: Passages, *, top: int) -> list[PassageAnswer]: ...
    def answer(self, question: str, context: str | Passages, *, top: int | None = None) -> Any:
        """From a list of passages, the answer says which one held it. With `top`, it is a list of
        up to so many distinct answers, best first.
        """
        return next(self.answers([(question, context)], top=top))

    def answers(self, pairs: Pairs, *, top: int | None = None) -> Iterator[Any]:
        """What `answer` gives for each (question, context), or for each row of a file, a DataFrame
        or a list, in order. Batching makes it faster.
        """
        if top is not None and not (isinstance(top, Integral) and 0 < top <= MOST_ANSWERS):
            raise InputError(f"--top: expected a number from 1 to {MOST_ANSWERS}, not {top!r}")
        return (each for chunk in _chunks(pairs) for each in self._together(chunk, top))

    def _together(
        self, pairs: Sequence[tuple[str, str | Passages]], top: int | None
    ) -> Iterator[object]:
        asked = [Asked(q, [c] if isinstance(c, str) else c) for q, c in pairs]
        tokens = cache(self._tokenizer)
        examples = [Example(tokens(q), tokens(text)) for q, passages in asked for text in passages]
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
        ranked = self._decoder.ranked(asked, bare, probabilities, top or 1)
        for (_, context), found in zip(pairs, ranked, strict=True):
            answers = [Answer(*each[:4]) for each in found] if isinstance(context, str) else found
            yield answers if top else answers[0]


def _chunks(pairs: Any) -> Iterator[Sequence[tuple[str, str | Passages]]]:
    if isinstance(pairs, str | PathLike | Mapping) or hasattr(pairs, "columns"):
        with contents_of(pairs) as contents:
            if contents.empty:  # the answers could not be matched with the rows
                raise InputError(f"{contents.path}: question {contents.empty[0]!r} is empty")
        pairs = [question.pair for question in contents.questions]
    chunk, size = [], 0
    for number, pair in enumerate(pairs, 1):
        question, context = checked_pair(pair, f"pair {number}")
        chunk.append((question, context))
        passages = [context] if isinstance(context, str) else context
        if (size := size + sum(len(question) + len(text) for text in passages)) >= CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
