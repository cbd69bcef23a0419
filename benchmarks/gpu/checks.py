"""Whether the GPU computes what the CPU does, and a replayed step what a launched one does."""

import copy
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from benchmarks.gpu.subjects import subject
from qa_models.config import Config
from qa_models.data.corpus import Corpus
from qa_models.evaluation.inference import predict
from qa_models.models.building import build
from qa_models.models.family import BatchSpec, Model
from qa_models.models.start import StartFile
from qa_models.runtime.hardware import best_device
from qa_models.training.step.losses import answer_loss
from qa_models.training.trainer import Trainer

# Between them, these have every layer of every recipe.
CHECKED = (
    *("fast", "transformer", "bidaf-char-transformer-conv", "bidaf-char-conv-pretrain"),
    *("bidaf-big", "qanet-modified-2"),
    *("bert", "distilbert", "roberta", "xlm-roberta", "modernbert", "deberta-v2"),
)
_STEADY = {"dropout": 0, "character_dropout": 0, "stochastic_depth": 0}


class Errors(NamedTuple):
    float32: float  # of the gradient against the CPU's float32, relative to its norm
    bfloat16: float
    prediction: float  # the largest in a probability
    replay: float  # of each step's change to the weights, against the same without graphs

    @property
    def acceptable(self) -> bool:
        limits = Errors(float32=0.02, bfloat16=0.15, prediction=1e-4, replay=0.05)
        return all(error < limit for error, limit in zip(self, limits, strict=True))


def check(name: str, folder: Path, steps: int) -> Errors:
    torch.set_num_threads(1)
    corpus = Corpus(folder)
    return errors(*subject(name, corpus), corpus, steps)


# By default cuDNN rounds float32 to TF32 in training, which would hide a small fault.
@torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
def errors(config: Config, start: StartFile | None, corpus: Corpus, steps: int) -> Errors:
    torch.manual_seed(0)
    config = config.changed(_STEADY, where_apt=True)
    on_cpu = build(config, corpus.vector_size, start)
    on_gpu = copy.deepcopy(on_cpu).to(best_device())
    spec = BatchSpec(corpus.inputs("train"), np.arange(0, 64, 8), None, np.random.default_rng(0))
    batch = on_cpu.batch(spec)
    expected = _gradient(config, on_cpu, batch, bfloat16=False)
    float32, bfloat16 = (
        _distance(_gradient(config, on_gpu, batch.coarse(), bfloat16=half), expected)
        for half in (False, True)
    )
    sample = corpus.inputs("dev").only(corpus.dev.sample(16))
    prediction = float(np.abs(predict(on_gpu, sample) - predict(on_cpu, sample)).max())
    return Errors(float32, bfloat16, prediction, _replay_error(config, start, corpus, steps))


def _distance(found: Tensor, expected: Tensor) -> float:
    return float((found - expected).norm() / expected.norm())


def _gradient(config: Config, model: Model, batch: Any, *, bfloat16: bool) -> Tensor:
    device = next(model.parameters()).device
    batch = batch.to(device)
    with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
        loss = answer_loss(config, model.spans(batch), batch.span)
    parts = torch.autograd.grad(loss, [w for w in model.parameters() if w.requires_grad])
    return torch.cat([part.flatten() for part in parts]).cpu()


@torch.no_grad()
def _weights(trainer: Trainer) -> Tensor:
    return parameters_to_vector(trainer.model.parameters())


def _replay_error(config: Config, start: StartFile | None, corpus: Corpus, steps: int) -> float:
    """Over a whole schedule, so that the rate differs from step to step. The two take every step
    from the same weights: a GPU sums in no fixed order, and training magnifies the difference.
    """
    brief = {"epochs": 16 * steps / len(corpus.train), "batch_size": 16, "precision": "float32"}
    config = config.changed(brief | {"pretraining_share": 0.4}, where_apt=True)
    launched, replayed = (Trainer(config, corpus, start, graphs=g) for g in (False, True))
    error = change = 0.0
    while launched.seen < launched.budget:
        replayed.model.load_state_dict(launched.model.state_dict())
        before = _weights(launched)
        # `transformers` waits to look at the mask, and so does the recording of a graph.
        with _never_waiting(before.is_cuda and start is None):
            launched.step()
        replayed.step()
        error = math.hypot(error, (_weights(replayed) - _weights(launched)).norm())
        change = math.hypot(change, (_weights(launched) - before).norm())
    return error / change


@contextmanager
def _never_waiting(enforced: bool) -> Iterator[None]:
    """Torch raises an error if the host has to wait for the GPU."""
    if enforced:
        with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
            torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        if enforced:
            torch.cuda.set_sync_debug_mode("default")
