"""Check the GPU against the CPU, then time it.

    python -m benchmarks.gpu RUN/corpus

It needs a prepared corpus, torch, numpy, pydantic and safetensors, and nothing else.
"""

import argparse
import copy
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from benchmarks.speed import COMPARED, print_table
from qa_models.config import Config
from qa_models.config.recipes import recipe
from qa_models.data.corpus import Corpus
from qa_models.evaluation.inference import predict
from qa_models.models.word.batches import Batch, make_batch
from qa_models.models.word.model import Reader
from qa_models.runtime.hardware import best_device
from qa_models.training.losses import answer_loss
from qa_models.training.trainer import Trainer


class Errors(NamedTuple):
    """Against the CPU's float32."""

    float32: float  # of the gradient, relative to its norm
    bfloat16: float
    prediction: float  # the largest in a probability

    @property
    def acceptable(self) -> bool:
        # cuDNN rounds float32 to TF32 in training.
        return self.float32 < 0.02 and self.bfloat16 < 0.15 and self.prediction < 1e-4


def errors(config: Config, corpus: Corpus) -> Errors:
    torch.manual_seed(0)
    steady = {"dropout": 0, "character_dropout": 0, "stochastic_depth": 0}
    on_cpu = Reader(config.changed(steady, where_apt=True), corpus.vector_size)
    on_gpu = copy.deepcopy(on_cpu).to(best_device())
    batch = make_batch(corpus.vocabulary, corpus.train, np.arange(0, 64, 4))
    expected = _gradient(config, on_cpu, batch, bfloat16=False)
    float32, bfloat16 = (
        float((_gradient(config, on_gpu, batch, bfloat16=half) - expected).norm() / expected.norm())
        for half in (False, True)
    )
    found, wanted = (predict(m, corpus.vocabulary, corpus.dev.head(64)) for m in (on_gpu, on_cpu))
    return Errors(float32, bfloat16, float(np.abs(found - wanted).max()))


def _gradient(config: Config, model: Reader, batch: Batch, *, bfloat16: bool) -> Tensor:
    device = next(model.parameters()).device
    batch = batch.to(device)
    with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
        loss = answer_loss(config, model.spans(batch), batch.span)
    parts = torch.autograd.grad(loss, list(model.parameters()))
    return torch.cat([part.flatten() for part in parts]).cpu()


def speed_without_waiting(config: Config, corpus: Corpus, steps: int = 50) -> float:
    """Questions a second. Torch raises an error if a step makes the host wait for the GPU."""
    trainer = Trainer(config.changed({"epochs": 1000}), corpus)
    for _ in range(steps):
        trainer.step().item()
    start, seen = time.perf_counter(), trainer.seen
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = [trainer.step() for _ in range(steps)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    losses[-1].item()
    return (trainer.seen - seen) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description="Check the GPU against the CPU, then time it.")
    parser.add_argument("corpus", type=Path, help="a run's corpus folder")
    folder = parser.parse_args().corpus
    if not torch.cuda.is_available():
        parser.error("torch finds no CUDA GPU")
    corpus = Corpus(folder)
    for name in ("fast", *COMPARED):
        found = errors(recipe(name), corpus)
        print(f"{name}: {found}", flush=True)
        if not found.acceptable:
            sys.exit(f"{name} differs from the CPU's")
        speed = speed_without_waiting(recipe(name), corpus)
        print(f"{name}: {speed:,.0f} questions a second, and no step waits", flush=True)
    print_table(list(COMPARED), folder, rounds=3, seconds=2, questions=2048)


if __name__ == "__main__":
    main()
