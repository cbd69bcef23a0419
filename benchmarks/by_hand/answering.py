"""The usual windows of 384 tokens, and the usual search for the best span in them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from qa_models.data.readers.questions import Question
from qa_models.evaluation.decoding import best_threshold
from qa_models.evaluation.scoring import score_all, score_answer

WINDOW, STRIDE, LONGEST_ANSWER, BATCH = 384, 128, 30, 16


class Window(NamedTuple):
    question: int
    inputs: dict[str, list[int]]
    first: int  # the position of the context's first token
    offsets: list[tuple[int, int]]  # of the context's tokens


class Found(NamedTuple):
    text: str
    margin: float  # its score less that of no answer

    def at(self, threshold: float) -> str:
        return self.text if self.margin >= threshold else ""


def windows(tokenizer: Any, questions: Sequence[Question]) -> Iterator[Window]:
    encoded = tokenizer(
        [question.text.lstrip() for question in questions],
        [question.context for question in questions],
        truncation="only_second",
        max_length=WINDOW,
        stride=STRIDE,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    for row, number in enumerate(encoded["overflow_to_sample_mapping"]):
        sides = encoded.sequence_ids(row)
        first = sides.index(1)
        inputs = {name: encoded[name][row] for name in tokenizer.model_input_names}
        offsets = encoded["offset_mapping"][row][first : first + sides.count(1)]
        yield Window(number, inputs, first, offsets)


@torch.no_grad()
def best_spans(model: Any, tokenizer: Any, questions: Sequence[Question]) -> list[Found]:
    """Each question's best span over its windows, against the lowest score of no answer."""
    waiting = sorted(windows(tokenizer, questions), key=lambda w: len(w.inputs["input_ids"]))
    best, null = [(-np.inf, "")] * len(questions), [np.inf] * len(questions)
    for some in (waiting[start : start + BATCH] for start in range(0, len(waiting), BATCH)):
        padded = tokenizer.pad([w.inputs for w in some], pad_to_multiple_of=8, return_tensors="pt")
        output = model.eval()(**padded.to(model.device))
        logits = torch.stack([output.start_logits, output.end_logits], dim=1).float().cpu().numpy()
        for (number, _, first, offsets), row in zip(some, logits, strict=True):
            start, end = row[:, first : first + len(offsets)]
            length = np.arange(len(end)) - np.arange(len(start))[:, None]
            scores = np.where((length >= 0) & (length < LONGEST_ANSWER), start[:, None] + end, -1e9)
            i, j = np.unravel_index(scores.argmax(), scores.shape)
            text = questions[number].context[offsets[i][0] : offsets[j][1]]
            best[number] = max(best[number], (float(scores[i, j]), text))
            null[number] = min(null[number], float(row[:, 0].sum()))
    return [Found(text, score - none) for (score, text), none in zip(best, null, strict=True)]


def f1_scores(found: Sequence[Found], questions: Sequence[Question]) -> tuple[float, float]:
    """With no threshold, and with the best one."""
    golds = [[answer.text for answer in question.answers] for question in questions]
    gains = [
        score_answer(span.text, gold).f1 - score_answer("", gold).f1
        for span, gold in zip(found, golds, strict=True)
    ]
    tuned = best_threshold(np.array([span.margin for span in found]), np.array(gains))
    plain, best = (score_all([span.at(t) for span in found], golds).f1 for t in (0, tuned))
    return plain, best
