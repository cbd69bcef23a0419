"""`--int8` against plain `transformers` in float32: speed, and the F1 that it costs.

python -m benchmarks.eight_bits deepset/tinyroberta-squad2 dev-v2.0.json
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import batched
from pathlib import Path

import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from benchmarks.by_hand.answering import best_spans
from ensemble.predictor import Predictor
from qa_models.data.readers.questions import Question, read_labelled
from qa_models.evaluation.scoring import score_all

TURN = 400  # questions: enough for the plain way to sort its batches well
Way = Callable[[Sequence[Question]], list[str]]


def in_turns(ways: dict[str, Way], questions: Sequence[Question], turn: int) -> None:
    """So that whatever else the machine is doing slows each way alike."""
    seconds, answers = Counter[str](), {name: list[str]() for name in ways}
    for some in batched(questions, turn):
        for name, way in ways.items():
            begun = time.perf_counter_ns()
            answers[name] += way(some)
            seconds[name] += time.perf_counter_ns() - begun
    golds = [[answer.text for answer in question.answers] for question in questions]
    for name, found in answers.items():
        same = sum(map(str.__eq__, found, answers["plain"])) / len(found)
        print(
            f"  {name}: {1e9 * len(found) / seconds[name]:.1f} questions a second, "
            f"{seconds['plain'] / seconds[name]:.2f} times plain; {score_all(found, golds)}; "
            f"{same:.1%} of answers as plain"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="--int8 against plain transformers.")
    parser.add_argument("model")
    parser.add_argument("file", type=Path)
    parser.add_argument("--every", type=int, default=4, help="take every Nth question")
    parser.add_argument("--singly", type=int, default=200, help="questions to ask one at a time")
    arguments = parser.parse_args()
    questions = read_labelled(arguments.file)[:: arguments.every]
    predictor = Predictor(arguments.model, int8=True)
    model = AutoModelForQuestionAnswering.from_pretrained(arguments.model, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    ways: dict[str, Way] = {
        "plain": lambda some: [span.at(0).strip() for span in best_spans(model, tokenizer, some)],
        "int8": lambda some: [a.text for a in predictor.answers(q.pair for q in some)],
    }
    for way in ways.values():
        way(questions[:4])
    singly = questions[:: max(1, len(questions) // arguments.singly)]
    print(f"{len(singly):,} questions, one at a time, on {torch.get_num_threads()} threads:")
    in_turns(ways, singly, 1)
    print(f"{len(questions):,} questions in batches:")
    in_turns(ways, questions, TURN)


if __name__ == "__main__":
    main()
