"""Timing a model's training and evaluation on this machine, alone or among neighbours on a GPU."""

import math
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from threading import Barrier, BrokenBarrierError
from typing import NamedTuple

import numpy as np
import torch

from qa_models.config import Config
from qa_models.config.code import Code, named_code
from qa_models.data.corpus import Corpus
from qa_models.evaluation.inference import predict
from qa_models.models.start import StartFile
from qa_models.training.trainer import Trainer

_WARMUP_SECONDS, _TIMED_SECONDS = 3, 4
_TIMED_QUESTIONS = {"cpu": 256, "cuda": 2048}
_REHEARSED_STEPS = 24


class Timing(NamedTuple):
    speed: float  # training questions a second
    evaluation: float  # seconds for all of dev
    gpu_memory: float  # the most bytes that torch held


def timed(config: Config, corpus: Corpus, start: StartFile | None, trials: int = 1) -> Timing:
    """For each of so many trials that run at once, each in a process with this one's threads."""
    if trials == 1:
        return _timed(config, corpus, start, None)
    context = get_context("spawn")
    task = config, corpus.folder, start, torch.get_num_threads(), named_code()
    with context.Manager() as manager, ProcessPoolExecutor(trials, context) as pool:
        barrier = manager.Barrier(trials)
        jobs = [pool.submit(_among_others, *task, barrier) for _ in range(trials)]
    # The error that broke the barrier, and not those that it caused.
    jobs.sort(key=lambda job: isinstance(job.exception(), BrokenBarrierError))
    return Timing(*map(statistics.fmean, zip(*(job.result() for job in jobs), strict=True)))


def _among_others(
    config: Config,
    folder: Path,
    start: StartFile | None,
    threads: int,
    code: Code,
    barrier: Barrier,
) -> Timing:
    torch.set_num_threads(threads)
    try:
        with code.in_use():
            return _timed(config, Corpus(folder), start, barrier)
    except BaseException:
        barrier.abort()
        raise


def _timed(
    config: Config, corpus: Corpus, start: StartFile | None, barrier: Barrier | None
) -> Timing:
    """Without the first steps and the first prediction, which set up kernels and memory."""
    endless = config.fitted_to(corpus.profile).changed({"epochs": 10_000, "pretraining": "none"})
    trainer = Trainer(endless, corpus, start)
    on_gpu = trainer.device.type == "cuda"
    wait_for_others = barrier.wait if barrier else lambda: None
    if barrier:
        trainer.expect_neighbours()

    def step() -> torch.Tensor:
        if on_gpu:  # the same steps again, as each new shape has a graph to be recorded
            trainer.steps %= _REHEARSED_STEPS
        return trainer.step()

    def speed_over(seconds: float) -> float:
        wait_for_others()
        trainer.seen = 0
        begun, loss = trainer.clock(), step()
        while trainer.clock() < begun + seconds and trainer.seen < trainer.budget:
            loss = step()
        loss.item()  # which waits for all that the GPU has been given
        return trainer.seen / (trainer.clock() - begun)

    if on_gpu:
        torch.stack([step() for _ in range(2 * _REHEARSED_STEPS)]).sum().item()
        speed = speed_over(_TIMED_SECONDS)
    else:
        speed = max(speed_over(_WARMUP_SECONDS), speed_over(_TIMED_SECONDS))

    dev, inputs = corpus.dev, corpus.inputs("dev")
    size = min(_TIMED_QUESTIONS[trainer.device.type], math.ceil(_WARMUP_SECONDS * speed))
    sample = inputs.only(dev.sample(size))
    shortest = inputs.only(np.array([dev.context_lengths.argmin()]))
    predict(trainer.average, sample if on_gpu else shortest)
    wait_for_others()
    begun = time.monotonic()
    predict(trainer.average, sample)
    share = float(sample.split.context_lengths.sum() / dev.context_lengths.sum())
    evaluation = (time.monotonic() - begun) / share
    return Timing(speed, evaluation, torch.cuda.max_memory_reserved() if on_gpu else 0)
