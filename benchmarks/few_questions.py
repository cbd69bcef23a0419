"""What fitting the batch and the warm-up to the run is worth, on a few answerable questions.

OMP_NUM_THREADS=1 python -m benchmarks.few_questions --data DIR --vectors FILE
"""

import argparse
import copy
import time
from pathlib import Path
from statistics import fmean

import numpy as np

from qa_models.config import Config
from qa_models.config.recipes import recipe
from qa_models.data.corpus import Corpus, Ints, Split
from qa_models.data.sources.opening import open_corpus
from qa_models.evaluation.evaluator import Evaluator
from qa_models.evaluation.inference import predict
from qa_models.training.trainer import Trainer

SCHEDULES: dict[str, dict[str, object]] = {
    "a long run's": {"batch_size": 64, "warmup_steps": 200},
    "auto warm-up": {"batch_size": 64},
    "both auto": {},
}


def answerable(split: Split) -> Ints:
    return np.flatnonzero(split.span[:, 0] > 0)


def with_few(corpus: Corpus, questions: int, seed: int) -> Corpus:
    """Those on a few random paragraphs."""
    train, few = corpus.train, copy.copy(corpus)
    places = np.random.default_rng(seed).permutation(len(train.context_bounds))
    kept = answerable(train)
    few.train = train.only(kept[np.argsort(places[train.context_of[kept]])[:questions]])
    return few


def f1_and_seconds(config: Config, corpus: Corpus, evaluator: Evaluator) -> tuple[float, float]:
    started, trainer = time.process_time(), Trainer(config, corpus)
    while trainer.seen < trainer.budget:
        trainer.step()
    seconds = time.process_time() - started
    return evaluator.evaluate(predict(trainer.average, evaluator.inputs), trainer.seen).f1, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--questions", type=int, nargs="+", default=[200, 900, 4000])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    corpus = open_corpus(arguments.data, arguments.vectors)
    evaluator = Evaluator(corpus, answerable(corpus.dev))
    for questions in arguments.questions:
        for name, schedule in SCHEDULES.items():
            runs = [
                f1_and_seconds(
                    recipe("fast").changed(schedule | {"seed": seed}),
                    with_few(corpus, questions, seed),
                    evaluator,
                )
                for seed in range(arguments.seeds)
            ]
            f1, seconds = map(fmean, zip(*runs, strict=True))
            print(f"{questions} questions, {name}: F1 {f1:.1f} after {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
