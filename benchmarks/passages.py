"""How well a model picks among passages, and how true its confidence is there and in a top 5.

python -m benchmarks.passages RUN/ensemble/model dev-v2.0.json
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ensemble.predictor import Answer, PassageAnswer, Predictor
from ensemble.selection.reliability import Confidences
from qa_models.data.readers.questions import Question, read_labelled
from qa_models.evaluation.scoring import score_answer

OTHERS, TOP = 4, 5


def among_others(questions: Sequence[Question], every: int) -> list[tuple[str, list[str]]]:
    """Each question's paragraph, shuffled among others of its article."""
    rng, articles = random.Random(0), defaultdict[int, set[str]](set)
    for question in questions:
        articles[question.article].add(question.context)
    pairs = []
    for question in questions[::every]:
        others = sorted(articles[question.article] - {question.context})
        passages = [question.context, *rng.sample(others, min(OTHERS, len(others)))]
        pairs.append((question.text, rng.sample(passages, len(passages))))
    return pairs


def described(answered: Sequence[tuple[Question, Answer | PassageAnswer]]) -> str:
    scores = [score_answer(a.text, [gold.text for gold in q.answers]) for q, a in answered]
    (em, f1, _), stated = np.array(scores).T, np.array([a.confidence for _, a in answered])
    return (
        f"F1 {f1.mean():.1f}, EM {em.mean():.1f}, mean confidence {100 * stated.mean():.1f}, "
        f"calibration error {Confidences(stated, em / 100).error:.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Several passages, and several answers.")
    parser.add_argument("model")
    parser.add_argument("file", type=Path)
    parser.add_argument("--every", type=int, default=4, help="take every Nth question")
    arguments = parser.parse_args()
    everything, predictor = read_labelled(arguments.file), Predictor(arguments.model)
    questions = everything[:: arguments.every]
    lists = predictor.answers((question.pair for question in questions), top=TOP)
    ranked = list(zip(questions, lists, strict=True))
    print("Its own paragraph:", described([(q, answers[0]) for q, answers in ranked]))
    print("  The runners-up:", described([(q, a) for q, answers in ranked for a in answers[1:]]))
    pairs = among_others(everything, arguments.every)
    found = list(zip(questions, predictor.answers(pairs), strict=True))
    print(f"Among {OTHERS} others:", described(found))
    own = [
        passages[answer.passage] == question.context
        for (question, answer), (_, passages) in zip(found, pairs, strict=True)
        if question.answers and answer.text
    ]
    print(f"  {np.mean(own):.1%} of the spans for answerable questions are from their own.")


if __name__ == "__main__":
    main()
