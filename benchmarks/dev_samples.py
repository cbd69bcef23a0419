"""How soon, and on how few dev questions, does a trial's score tell how it will end?

    OMP_NUM_THREADS=1 python -m benchmarks.dev_samples --data DIR --vectors FILE

It trains the start of each configuration that `benchmarks.curves` recorded to its end.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from benchmarks.curves import SPACE, read_curves
from benchmarks.printing import print_table
from qa_models.console import say
from qa_models.data.sources.opening import open_corpus
from qa_models.evaluation.evaluator import Evaluation, Evaluator
from qa_models.evaluation.inference import predict
from qa_models.training.trainer import Trainer

TRAINED = (592, 1792)  # 1/54 and 1/18 of their budget
SAMPLES = (125, 250, 500, 1000, 2000)


def _print_recorded(curves: list[dict[str, Any]], final: list[float]) -> None:
    print("Rank correlation with final F1, on all of dev:\n")
    rows = []
    for step in range(len(curves[0]["points"]) - 1):
        early = [Evaluation(**curve["points"][step]) for curve in curves]
        score, f1 = (spearmanr([getattr(e, n) for e in early], final)[0] for n in ("score", "f1"))
        rows.append([f"{early[0].questions:,}", f"{score:.2f}", f"{f1:.2f}"])
    print_table(["Trained on", "Score", "F1"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="How few dev questions tell how a trial ends?")
    parser.add_argument("--data")
    parser.add_argument("--vectors", type=Path)
    arguments = parser.parse_args()
    corpus, curves = open_corpus(arguments.data, arguments.vectors), read_curves()
    final = [curve["points"][-1]["f1"] for curve in curves]
    _print_recorded(curves, final)
    evaluators = [Evaluator(corpus, corpus.dev.sample(size)) for size in SAMPLES]
    scores = np.empty((len(TRAINED), len(SAMPLES), len(curves)))
    for number, curve in enumerate(curves):
        trainer = Trainer(SPACE.config(curve["options"]), corpus)
        for row, questions in enumerate(TRAINED):
            while trainer.seen < questions:
                trainer.step()
            scores[row, :, number] = [
                evaluator.evaluate(predict(trainer.average, evaluator.inputs), questions).score
                for evaluator in evaluators
            ]
        say(f"{number + 1} of {len(curves)}")
    print("\nThe score's, by the dev questions scored:\n")
    print_table(
        ["Trained on", *(f"{size:,}" for size in SAMPLES)],
        (
            [f"{questions:,}", *(f"{spearmanr(early, final)[0]:.2f}" for early in row)]
            for questions, row in zip(TRAINED, scores, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
