"""Measuring what a model's training and evaluation cost on this machine."""

import math
import time

import numpy as np

from qa_models.config import Config
from qa_models.data.corpus import Corpus
from qa_models.evaluation.inference import predict
from qa_models.models.start import StartFile
from qa_models.training.trainer import Trainer
from search.scheduling.budget import Cost
from search.scheduling.rungs import dev_sample

_WARMUP_SECONDS, _TIMED_SECONDS, _TIMED_QUESTIONS = 3, 4, 256


def measure_cost(config: Config, corpus: Corpus, start: StartFile | None) -> Cost:
    """Without the first steps and the first prediction, which set up kernels and memory."""
    endless = config.fitted_to(corpus.profile).changed({"epochs": 10_000, "pretraining": "none"})
    trainer = Trainer(endless, corpus, start)

    def speed_over(seconds: float) -> float:
        begun, seen = trainer.clock(), trainer.seen
        while trainer.clock() < begun + seconds and trainer.seen < trainer.budget:
            trainer.step().item()
        return (trainer.seen - seen) / (trainer.clock() - begun)

    speed = max(speed_over(_WARMUP_SECONDS), speed_over(_TIMED_SECONDS))
    dev, size = corpus.dev, min(_TIMED_QUESTIONS, math.ceil(_WARMUP_SECONDS * speed))
    inputs = corpus.inputs("dev")
    predict(trainer.average, inputs.only(np.array([dev.context_lengths.argmin()])))
    sample, begun = inputs.only(dev.sample(size)), time.monotonic()
    predict(trainer.average, sample)
    share = float(sample.split.context_lengths.sum() / dev.context_lengths.sum())
    sampled = (dev_sample(0, len(dev)) or len(dev)) / len(dev)
    return Cost(len(corpus.train) / speed, (time.monotonic() - begun) / share, sampled)
