"""Answering from whole articles: F1 and processor time, by passages and by every window.

OMP_NUM_THREADS=1 python -m benchmarks.articles dev.json --ours MODEL --by-hand MODEL
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import transformers

from benchmarks.by_hand.answering import best_spans
from ensemble.predictor import Predictor
from qa_models.data.readers.questions import Question, read_labelled
from qa_models.evaluation.scoring import score_all

Way = Callable[[list[Question]], list[str]]


def ours(predictor: Predictor, questions: list[Question]) -> list[str]:
    return [answer.text for answer in predictor.answers((q.text, q.context) for q in questions)]


def by_hand(name: str, dtype: torch.dtype) -> Way:
    """With answers of up to 30 tokens, and never abstaining."""
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(name, dtype=dtype)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    return lambda questions: [span.text for span in best_spans(model, tokenizer, questions)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", type=Path)
    parser.add_argument("--ours", metavar="MODEL", help="anything that qa-predict takes")
    parser.add_argument("--by-hand", metavar="MODEL", help="a Hugging Face model")
    parser.add_argument("--bfloat16", action="store_true")
    arguments = parser.parse_args()
    questions, ways = read_labelled(arguments.dev), dict[str, Way]()
    if arguments.ours:
        opened = partial(Predictor, arguments.ours, always_answer=True, bfloat16=arguments.bfloat16)
        ways["Passages"] = partial(ours, opened())
        ways["Every window"] = partial(ours, opened(passages="all"))
    if arguments.by_hand:
        ways["By hand"] = by_hand(
            arguments.by_hand, torch.bfloat16 if arguments.bfloat16 else torch.float32
        )
    gold = [[answer.text for answer in question.answers] for question in questions]
    for name, way in ways.items():
        started = time.process_time()
        scores = score_all(way(questions), gold)
        seconds = (time.process_time() - started) / len(questions)
        print(f"{name}: {scores}, {seconds:.2f} s a question", flush=True)


if __name__ == "__main__":
    main()
