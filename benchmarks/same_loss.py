"""Dev NLL after equally many questions: a plain version, and ours on several seeds.

    python -m benchmarks.same_loss bidaf --data DIR --vectors FILE

A test shows that the two compute one function. This shows what batches of one length, bfloat16
and one dropout mask for each distinct word do to learning.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.plain.training import PlainTrainer
from benchmarks.speed import COMPARED
from qa_models.config.recipes import recipe
from qa_models.data.sources.opening import open_corpus
from qa_models.evaluation.evaluator import nll
from qa_models.evaluation.inference import predict
from qa_models.training.trainer import Trainer


def main() -> None:
    parser = argparse.ArgumentParser(description="Dev NLL against a plain version's.")
    parser.add_argument("recipe", choices=COMPARED)
    parser.add_argument("--data")
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--questions", type=int, default=6400, help="to train on")
    parser.add_argument("--dev", type=int, default=1024, help="questions, from the first")
    parser.add_argument("--seeds", type=int, default=3, help="of ours")
    arguments = parser.parse_args()
    corpus, config = open_corpus(arguments.data, arguments.vectors), recipe(arguments.recipe)
    inputs = corpus.inputs("dev").only(np.arange(min(arguments.dev, len(corpus.dev))))
    dev = inputs.split

    plain = PlainTrainer(config, corpus)
    while plain.seen < arguments.questions:
        plain.step()
    print(f"{arguments.recipe}, plain: {nll(plain.predict(dev), dev):.3f}", flush=True)
    for seed in range(arguments.seeds):
        ours = Trainer(config.changed({"seed": seed}), corpus)
        while ours.seen < arguments.questions:
            ours.step()
        loss = nll(predict(ours.average, inputs), dev)
        print(f"{arguments.recipe}, ours with seed {seed}: {loss:.3f}", flush=True)


if __name__ == "__main__":
    main()
