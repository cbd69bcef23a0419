"""From probabilities to each question's best answers, among all of its passages."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count, islice, tee
from typing import NamedTuple

import numpy as np

from ensemble.answering.calibration import Calibration
from qa_models.data.corpus import Floats, Inputs
from qa_models.data.text.normalization import normalize
from qa_models.evaluation.decoding import Spans, spans_in_order, total_margin
from qa_models.evaluation.retrieval import handicaps

_TRIES = 10  # spans to look at for each that is wanted, as many may repeat a better one's words


class Answer(NamedTuple):
    """`text` is `context[start:end]`. No answer is the empty text, with no start or end."""

    text: str
    start: int | None
    end: int | None
    confidence: float  # the chance that this is exactly right, be it a span or no answer


class PassageAnswer(NamedTuple):
    """An `Answer` from one of several passages: `text` is `passages[passage][start:end]`."""

    text: str
    start: int | None
    end: int | None
    confidence: float
    passage: int | None


class Asked(NamedTuple):
    question: str
    passages: Sequence[str]


class _Span(NamedTuple):
    margin: float
    passage: int
    text: str
    start: int
    end: int


class Decoder(NamedTuple):
    threshold: float
    longest: int  # answer, in tokens
    calibration: Calibration

    def ranked(
        self, asked: Sequence[Asked], inputs: Inputs, probabilities: Floats, top: int
    ) -> Iterator[list[PassageAnswer]]:
        """`inputs` has a row for each passage. No answer comes first, or not at all."""
        split, reach = inputs.split, inputs.reach(self.longest)
        totals = total_margin(probabilities, split.context_lengths, reach)
        rounds = islice(spans_in_order(probabilities, split.context_lengths, reach), _TRIES * top)
        rows = zip(count(), tee(rounds, len(split)))

        def within(
            passage: int, text: str, lag: float, row: int, rounds: Iterator[Spans]
        ) -> Iterator[_Span]:
            for spans in rounds:
                if not spans.first[row]:
                    return
                start, end = split.characters_of(row, spans.first[row], spans.last[row])
                yield _Span(spans.margin[row] - lag, passage, text[start:end], start, end)

        for question, passages in asked:
            own, lags = list(islice(rows, len(passages))), handicaps(question, passages)
            each = (within(n, passages[n], lags[n], *own[n]) for n in range(len(passages)))
            spans = heapq.merge(*each, key=lambda span: -span.margin)
            total = np.logaddexp.reduce(totals[[row for row, _ in own]] - lags)
            yield self._answers(list(islice(_distinct(spans), top)), float(total))[:top]

    def _answers(self, spans: list[_Span], total: float) -> list[PassageAnswer]:
        none = PassageAnswer("", None, None, float(self.calibration.of_no_answer(total)), None)
        if not spans:
            return [none._replace(confidence=1.0)]
        chances = self.calibration.of_ranked(np.array([span.margin for span in spans]), total)
        answers = [
            PassageAnswer(span.text, span.start, span.end, chance, span.passage)
            for span, chance in zip(spans, chances.tolist(), strict=True)
        ]
        return answers if spans[0].margin >= self.threshold else [none, *answers]


def _distinct(spans: Iterator[_Span]) -> Iterator[_Span]:
    """Without those that would score as a better one does or, like "the", as no answer."""
    seen: set[tuple[str, ...]] = set()
    for span in spans:
        if (words := tuple(normalize(span.text))) not in seen:
            seen |= {words, ()}
            yield span
