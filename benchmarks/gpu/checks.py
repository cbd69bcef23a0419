"""Whether the GPU computes what the CPU does."""

import copy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from benchmarks.gpu.subjects import subject
from qa_models.config import Config
from qa_models.data.corpus import Corpus
from qa_models.evaluation.inference import predict
from qa_models.models.building import build
from qa_models.models.family import Lesson, Model
from qa_models.models.start import StartFile
from qa_models.runtime.hardware import best_device
from qa_models.training.losses import answer_loss
from qa_models.training.trainer import Trainer

# Between them, these have every layer of every recipe.
CHECKED = (
    *("fast", "transformer", "bidaf-char-transformer-conv", "bidaf-char-conv-pretrain"),
    *("bidaf-big", "qanet-modified-2"),
    *("bert", "distilbert", "roberta", "xlm-roberta", "modernbert"),
)
_STEADY = {"dropout": 0, "character_dropout": 0, "stochastic_depth": 0}


class Errors(NamedTuple):
    float32: float  # of the gradient against the CPU's float32, relative to its norm
    bfloat16: float
    prediction: float  # the largest in a probability

    @property
    def acceptable(self) -> bool:
        # cuDNN rounds float32 to TF32 in training.
        limits = Errors(float32=0.02, bfloat16=0.15, prediction=1e-4)
        return all(error < limit for error, limit in zip(self, limits, strict=True))


def check(name: str, folder: Path) -> Errors:
    torch.set_num_threads(1)
    corpus = Corpus(folder)
    return errors(*subject(name, corpus), corpus)


def errors(config: Config, start: StartFile | None, corpus: Corpus) -> Errors:
    torch.manual_seed(0)
    config = config.changed(_STEADY, where_apt=True)
    on_cpu = build(config, corpus.vector_size, start)
    on_gpu = copy.deepcopy(on_cpu).to(best_device())
    lesson = Lesson(corpus.inputs("train"), np.arange(0, 64, 8), None, np.random.default_rng(0))
    batch = on_cpu.batch(lesson)
    expected = _gradient(config, on_cpu, batch, bfloat16=False)
    float32, bfloat16 = (
        _distance(_gradient(config, on_gpu, batch, bfloat16=half), expected)
        for half in (False, True)
    )
    sample = corpus.inputs("dev").only(corpus.dev.sample(16))
    prediction = float(np.abs(predict(on_gpu, sample) - predict(on_cpu, sample)).max())
    _step_without_waiting(config, start, corpus)
    return Errors(float32, bfloat16, prediction)


def _distance(found: Tensor, expected: Tensor) -> float:
    return float((found - expected).norm() / expected.norm())


def _gradient(config: Config, model: Model, batch: Any, *, bfloat16: bool) -> Tensor:
    device = next(model.parameters()).device
    batch = batch.to(device)
    with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
        loss = answer_loss(config, model.spans(batch), batch.span)
    parts = torch.autograd.grad(loss, [w for w in model.parameters() if w.requires_grad])
    return torch.cat([part.flatten() for part in parts]).cpu()


def _step_without_waiting(config: Config, start: StartFile | None, corpus: Corpus) -> None:
    """Torch raises an error if a step makes the host wait for the GPU."""
    trainer = Trainer(config, corpus, start)
    trainer.step()
    # `transformers` waits, to look at the mask.
    if watched := trainer.device.type == "cuda" and start is None:
        torch.cuda.set_sync_debug_mode("error")
    try:
        loss = trainer.step()
    finally:
        if watched:
            torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()
