"""One model alone on the GPU, beside its plain version, and what trials gain by sharing it."""

import os
import time
from pathlib import Path

import torch

from benchmarks.gpu.subjects import subject
from benchmarks.plain.training import PlainTrainer
from benchmarks.speed import COMPARED
from qa_models.data.corpus import Corpus
from qa_models.evaluation.inference import predict
from qa_models.runtime.gpu.check import usable_gpus
from qa_models.training.cost.requirements import requirements_of
from qa_models.training.cost.timing import timed
from qa_models.training.trainer import Trainer

TIMED = ("fast", *COMPARED, "minilm-l12", "roberta-base")
SHARED = ("fast", "bidaf", "minilm-l12")


def speeds(name: str, corpus: Corpus, seconds: float) -> dict[str, object]:
    """Questions a second, over so many seconds each, after a warm-up."""
    config, start = subject(name, corpus)
    ours = Trainer(config, corpus, start)
    row = {
        "model": name,
        "plain": _training(PlainTrainer(config, corpus), seconds) if name in COMPARED else "",
        "without_graphs": _training(Trainer(config, corpus, start, graphs=False), seconds),
        "training": _training(ours, seconds),
    }
    sample = corpus.inputs("dev").only(corpus.dev.sample(round(1000 * seconds) + 1))
    predict(ours.average, sample)
    begun = time.perf_counter()
    predict(ours.average, sample)
    return row | {"prediction": round(len(sample.split) / (time.perf_counter() - begun))}


def sharing(name: str, folder: Path, trials: int) -> dict[str, object]:
    """Up to so many on one GPU, timed as by a search, with the memory that it expects of each."""
    torch.set_num_threads(1)
    corpus = Corpus(folder)
    config, start = subject(name, corpus)
    expected = requirements_of(config, start.record if start else None, corpus).gpu_memory
    if (gpus := usable_gpus(1)).usable:
        trials = max(1, min(trials, os.cpu_count() or 1, gpus.memory // expected))
    timing = timed(config, corpus, start, trials)
    return {
        "model": name,
        "trials": trials,
        "training_in_all": round(trials * timing.speed),
        "evaluation_seconds": round(timing.evaluation, 1),
        "gb_held_by_torch": round(timing.gpu_memory / 1e9, 1),
        "gb_expected": round(expected / 1e9, 1),
    }


def _training(trainer: Trainer | PlainTrainer, seconds: float) -> int:
    """After a warm-up as long."""
    clock = trainer.clock if isinstance(trainer, Trainer) else time.monotonic
    for _ in range(2):
        begun, seen, loss = clock(), trainer.seen, trainer.step()
        while clock() < begun + seconds:
            loss = trainer.step()
        loss.item()
    return round((trainer.seen - seen) / (clock() - begun))
