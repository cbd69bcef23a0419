"""This checkout's speed as a share of release 0.5.1's, which had C++ kernels for a CPU.

    git worktree add /tmp/release b32de60
    python -m benchmarks.against_release /tmp/release --data DIR --vectors FILE

Each side is a process with one thread. They take turns at the same steps on the same corpus.
"""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch

# A turn's steps of training, and its questions of dev.
TURNS = {
    "fast": (7, 768),
    "bidaf": (1, 512),
    "bidaf-char-conv": (1, 256),
    "qanet-modified-2": (1, 128),
}
WARM_UP = 3  # turns, in which a process grows to the memory that it then reuses


def _import_from(checkout: Path) -> None:
    sys.path.insert(0, str(checkout))
    torch.set_num_threads(1)


def _prepare(data: str | None, vectors: Path | None) -> Path:
    return import_module("qa_models.data.sources").open_corpus(data, vectors).folder


@cache
def _trainer(name: str, precision: str, corpus: Path, *, released: bool) -> Any:
    recipes = import_module("qa_models.recipes" if released else "qa_models.config.recipes")
    return import_module("qa_models.training.trainer").Trainer(
        recipes.recipe(name).changed({"precision": precision}),
        import_module("qa_models.data.corpus").Corpus(corpus),
    )


def _turn(name: str, precision: str, corpus: Path, *, released: bool) -> tuple[float, float]:
    """The seconds of training, and of prediction."""
    trainer = _trainer(name, precision, corpus, released=released)
    opened, (steps, questions) = trainer.corpus, TURNS[name]
    if released:
        module, inputs = "qa_models.inference", [opened.vocabulary, opened.dev.head(questions)]
    else:
        module = "qa_models.evaluation.inference"
        inputs = [opened.inputs("dev").only(np.arange(questions))]
    predict, begun = import_module(module).predict, time.process_time()
    for _ in range(steps):
        trainer.step()
    trained = time.process_time()
    predict(trainer.average, *inputs, bfloat16=trainer.bfloat16)
    return trained - begun, time.process_time() - trained


def main() -> None:
    from qa_models.console import markdown_table  # not above, where each side would import it

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="a checkout of it")
    parser.add_argument("recipes", nargs="*", choices=TURNS, help="(default: all four)")
    parser.add_argument("--data")
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--precision", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--rounds", type=int, default=9, help=f"after {WARM_UP} of warm-up")
    arguments = parser.parse_args()
    theirs, ours = (
        ProcessPoolExecutor(1, get_context("spawn"), _import_from, (checkout.absolute(),))
        for checkout in (arguments.release, Path(__file__).parents[1])
    )
    rows = []
    with theirs, ours:
        corpus = theirs.submit(_prepare, arguments.data, arguments.vectors).result()
        for name in arguments.recipes or TURNS:
            task = name, arguments.precision, corpus
            turns = [
                [s.submit(_turn, *task, released=s is theirs).result() for s in (theirs, ours)]
                for _ in range(WARM_UP + arguments.rounds)
            ]
            shares = np.array([np.divide(*seconds) for seconds in turns[WARM_UP:]])
            spreads = np.quantile(shares, [0.5, 0.25, 0.75], axis=0).T
            rows.append([f"`{name}`", *("{:.0%} ({:.0%} to {:.0%})".format(*s) for s in spreads)])
    print(markdown_table(["Recipe", "Training", "Prediction"], rows))


if __name__ == "__main__":
    main()
