"""Every recipe at full size and one small budget: its size, speed, memory and dev scores.

    python -m benchmarks.recipes --data DIR --vectors FILE

Each recipe has a fresh process, and they run one after another. Run it on an idle machine. It
needs neither Ray nor spaCy if `--data` is a prepared corpus.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import torch

from benchmarks.printing import print_table
from qa_models.config.recipes import RECIPES, recipe
from qa_models.data.corpus import Corpus
from qa_models.data.sources.opening import open_corpus
from qa_models.evaluation.evaluator import Evaluator
from qa_models.evaluation.inference import predict
from qa_models.training.trainer import Trainer

COSTS = ("Recipe", "Parameters", "Questions/s", "Peak GB")
SCORES = ("NLL", "Span F1")


def _speed_until(trainer: Trainer, questions: int) -> float:
    start, seen = time.perf_counter(), trainer.seen
    while trainer.seen < questions:
        trainer.step()
    if trainer.device.type == "cuda":
        torch.cuda.synchronize()
    return (trainer.seen - seen) / (time.perf_counter() - start)


def _peak_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts in KiB


def _row(name: str, folder: Path, questions: int, scored: bool) -> list[str]:
    corpus = Corpus(folder)
    trainer = Trainer(recipe(name).changed({"epochs": questions / len(corpus.train)}), corpus)
    _speed_until(trainer, trainer.budget // 2)  # kernels are built as new shapes turn up
    speed = _speed_until(trainer, trainer.budget)
    row = [
        f"`{name}`",
        f"{sum(weight.numel() for weight in trainer.model.parameters()):,}",
        f"{speed:,.{int(speed < 100)}f}",
        f"{_peak_bytes(trainer.device) / 1e9:.2f}",
    ]
    if scored:
        probabilities = predict(trainer.average, corpus.inputs("dev"))
        evaluation = Evaluator(corpus).evaluate(probabilities, trainer.seen)
        row += [f"{evaluation.nll:.2f}", f"{evaluation.span_f1:.1f}"]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description="Every recipe at one small budget.")
    parser.add_argument("recipes", nargs="*", default=list(RECIPES), help="(default: all)")
    parser.add_argument("--data")
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--questions", type=int, default=16_000)
    parser.add_argument("--no-scores", action="store_true", help="skip dev, which is slow on a CPU")
    arguments = parser.parse_args()
    folder = open_corpus(arguments.data, arguments.vectors).folder

    processes, scored = get_context("forkserver"), not arguments.no_scores
    processes.set_forkserver_preload(["torch._dynamo", "qa_models.training.trainer"])  # slow ones

    def row(name: str) -> list[str]:
        with ProcessPoolExecutor(1, processes) as process:
            return process.submit(_row, name, folder, arguments.questions, scored).result()

    print_table(COSTS + SCORES if scored else COSTS, map(row, arguments.recipes))


if __name__ == "__main__":
    main()
