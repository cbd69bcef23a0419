"""Training speed of `bidaf` against the plain version, in turns within one run.

    python -m benchmarks.training_speed --data DIR --vectors FILE

Each side has a process of its own, because ours changes the allocator's settings. While one
trains, the other waits. Run it on an idle machine.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import torch

from benchmarks.plain_bidaf import PlainTrainer
from qa_models.data.corpus import Corpus
from qa_models.data.sources import open_corpus
from qa_models.hardware import best_device
from qa_models.recipes import recipe
from qa_models.training.trainer import Trainer


@cache
def _trainer(side: str, corpus: Path) -> Trainer | PlainTrainer:
    if side == "plain":
        return PlainTrainer(Corpus(corpus), best_device())
    return Trainer(recipe("bidaf"), Corpus(corpus))


def _speed(side: str, corpus: Path, threads: int, seconds: float) -> float:
    torch.set_num_threads(threads)
    trainer = _trainer(side, corpus)
    start, seen = time.perf_counter(), trainer.seen
    while time.perf_counter() < start + seconds:
        trainer.step().item()
    return (trainer.seen - seen) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description="Training speed of bidaf against a plain version.")
    parser.add_argument("--data")
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--rounds", type=int, default=5, help="after one of warm-up")
    parser.add_argument("--seconds", type=float, default=20, help="of each side's turn")
    arguments = parser.parse_args()
    turn = (open_corpus(arguments.data, arguments.vectors).folder, arguments.threads)

    ratios = []
    with (
        ProcessPoolExecutor(1, get_context("spawn")) as plain_process,
        ProcessPoolExecutor(1, get_context("spawn")) as our_process,
    ):
        for number in range(arguments.rounds + 1):
            plain = plain_process.submit(_speed, "plain", *turn, arguments.seconds).result()
            ours = our_process.submit(_speed, "ours", *turn, arguments.seconds).result()
            ratios.append(ours / plain)
            name = f"round {number}" if number else "warm-up"
            print(f"{name}: plain {plain:.1f}, ours {ours:.1f} questions/s", flush=True)
    print(
        f"{best_device().type}, {arguments.threads} threads: median {median(ratios[1:]):.2f}x, "
        f"from {min(ratios[1:]):.2f}x to {max(ratios[1:]):.2f}x"
    )


if __name__ == "__main__":
    main()
