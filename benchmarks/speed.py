"""Training and prediction speed against the plain versions, in turns within one run.

    python -m benchmarks.speed --data DIR --vectors FILE

Each side has a process of its own, because ours changes the allocator's settings. While one works,
the others wait. Run it on an idle machine.
"""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.plain.training import PlainTrainer
from benchmarks.printing import print_table
from qa_models.config.recipes import recipe
from qa_models.data.corpus import Corpus
from qa_models.data.sources.opening import open_corpus
from qa_models.evaluation.inference import predict
from qa_models.models.word.encoders.recurrent import BiLSTM
from qa_models.models.word.layers.attention import SelfAttention
from qa_models.runtime.hardware import best_device, has_bfloat16
from qa_models.runtime.linear import product
from qa_models.training.trainer import Trainer

COMPARED = ("bidaf", "bidaf-char-conv", "qanet-modified-2")
SIDES = ("plain", "auto", "float32")  # ours are named by their precision
COLUMNS = (
    *("Recipe", "Plain training", "Ours", "Ratio", "Of peak", "Float32 ratio", "Of peak"),
    *("Plain prediction", "Ours", "Ratio", "Float32 ratio"),
)


@cache
def _trainer(name: str, side: str, corpus: Path) -> Trainer | PlainTrainer:
    if side == "plain":
        return PlainTrainer(recipe(name), Corpus(corpus))
    return Trainer(recipe(name).changed({"precision": side}), Corpus(corpus))


def _words(trainer: Trainer, steps: range) -> int:
    lengths = trainer.corpus.train.context_lengths
    return sum(int(lengths[trainer.phase.loader.questions(step)].sum()) for step in steps)


def _training(name: str, side: str, corpus: Path, seconds: float) -> float:
    """Questions a second. Our batches are each of one length, so they count by their words."""
    trainer = _trainer(name, side, corpus)
    start, seen, steps = time.perf_counter(), trainer.seen, trainer.steps
    while time.perf_counter() < start + seconds:
        loss = trainer.step()
    loss.item()
    seconds = time.perf_counter() - start
    if isinstance(trainer, PlainTrainer):
        return (trainer.seen - seen) / seconds
    words = _words(trainer, range(steps, trainer.steps))
    return words / trainer.corpus.train.context_lengths.mean() / seconds


def _prediction(name: str, side: str, corpus: Path, questions: int) -> float:
    trainer, opened = _trainer(name, side, corpus), Corpus(corpus)
    sample = opened.inputs("dev").only(np.arange(min(questions, len(opened.dev))))
    start = time.perf_counter()
    if isinstance(trainer, PlainTrainer):
        trainer.predict(sample.split)
    else:
        predict(trainer.average, sample, bfloat16=trainer.bfloat16)
    return len(sample.split) / (time.perf_counter() - start)


def _peak_speed(name: str, side: str, corpus: Path) -> float:
    """Questions a second, if our matrix products ran as fast as a large one and were all."""
    trainer, unseen = _trainer(name, side, corpus), []
    assert isinstance(trainer, Trainer)

    def count(layer: nn.Module, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
        """What a CPU's fused kernels multiply, both ways, which torch's counter misses."""
        lengths, width = inputs[1].sum(dim=1), output.shape[2]
        recurrent = 12 * width * (2 * inputs[0].shape[2] + width) * lengths
        each = recurrent if isinstance(layer, BiLSTM) else 12 * width * lengths**2
        unseen.append(int(each.sum()) * output.is_cpu)

    for layer in trainer.model.modules():
        if isinstance(layer, BiLSTM | SelfAttention):
            layer.register_forward_hook(count)
    steps = range(trainer.steps, trainer.steps + 3)
    with FlopCounterMode(display=False) as counter:
        for _ in steps:
            trainer.step()
    questions = _words(trainer, steps) / trainer.corpus.train.context_lengths.mean()
    peak = matrix_peak(torch.bfloat16 if trainer.bfloat16 else torch.float32)
    return peak * questions / (counter.get_total_flops() + sum(unseen))


def matrix_peak(dtype: torch.dtype) -> float:
    """Operations a second."""
    device = best_device()
    size = 8192 if device.type == "cuda" else 1536
    x, times = torch.randn(size, size, device=device, dtype=dtype), []
    for _ in range(12):
        start = time.perf_counter()
        product(x, x)[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * size**3 / min(times)


def row(name: str, corpus: Path, rounds: int, seconds: float, questions: int) -> list[str]:
    """Medians over the rounds, after one of warm-up."""
    with ExitStack() as stack:
        spawn = get_context("spawn")
        processes = {side: stack.enter_context(ProcessPoolExecutor(1, spawn)) for side in SIDES}

        def turn(work: Callable[..., float], side: str, *more: float) -> float:
            return processes[side].submit(work, name, side, corpus, *more).result()

        def in_turns(work: Callable[..., float], size: float) -> np.ndarray:
            speeds = [[turn(work, side, size) for side in SIDES] for _ in range(rounds + 1)]
            return np.array(speeds[1:]).T

        plain, ours, float32 = in_turns(_training, seconds)
        plain_answers, our_answers, exact_answers = in_turns(_prediction, questions)
        return [
            f"`{name}`",
            *_compared(plain, ours),
            f"{median(ours) / turn(_peak_speed, 'auto'):.0%}",
            _compared(plain, float32)[-1],
            f"{median(float32) / turn(_peak_speed, 'float32'):.0%}",
            *_compared(plain_answers, our_answers),
            _compared(plain_answers, exact_answers)[-1],
        ]


def _compared(plain: np.ndarray, ours: np.ndarray) -> list[str]:
    ratios = ours / plain
    spread = f"{median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"
    return [f"{median(plain):,.1f}", f"{median(ours):,.0f}", spread]


def main() -> None:
    parser = argparse.ArgumentParser(description="Speed against the plain versions.")
    parser.add_argument("recipes", nargs="*", default=list(COMPARED), help="(default: all three)")
    parser.add_argument("--data")
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="after one of warm-up")
    parser.add_argument("--seconds", type=float, default=5, help="of each side's turn at training")
    parser.add_argument("--questions", type=int, default=512, help="of dev, in a turn at that")
    arguments = parser.parse_args()
    if unknown := set(arguments.recipes) - set(COMPARED):
        parser.error(f"{min(unknown)} has no plain version")
    corpus = open_corpus(arguments.data, arguments.vectors).folder
    print(f"Questions a second on {best_device().type}, with {torch.get_num_threads()} threads:")
    sizes = arguments.rounds, arguments.seconds, arguments.questions
    print_table(COLUMNS, (row(name, corpus, *sizes) for name in arguments.recipes))
    for dtype in (torch.float32, torch.bfloat16)[: 1 + has_bfloat16(best_device())]:
        print(f"Matrix peak in {dtype}: {matrix_peak(dtype) / 1e9:,.0f} GFLOP/s")


if __name__ == "__main__":
    main()
