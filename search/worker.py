"""What runs in Ray's worker processes."""

import os
import time
from pathlib import Path
from typing import Any

import ray
import torch
from pydantic import BaseModel
from ray import tune

from qa_models.config import Config
from qa_models.data.corpus import Corpus
from qa_models.progress import STATE, Progress
from qa_models.training.trainer import Trainer
from qa_models.training.trial import Trial
from search.records import RECORD, TrialRecord

STEP_SECONDS = 2  # between reports, which is also how soon a trial can be stopped
_WARMUP_SECONDS, _TIMED_SECONDS = 4, 6


class Assignment(BaseModel):
    """What every trial of one start is told, besides its own folder."""

    corpus: Path
    pretraining: Path  # where trials share its results
    rungs: list[int]
    threads: int
    deadline: float | None  # by time.time()


class Report(BaseModel):
    progress: Progress
    out_of_time: bool

    @classmethod
    def of(cls, result: dict[str, Any]) -> "Report":
        return cls.model_validate_json(result["report"])


class TrialWorker(tune.Trainable):
    """Trains in short steps. It keeps its own checkpoints, so it asks Tune for none."""

    def setup(self, config: dict[str, Any]) -> None:
        self._assignment = Assignment.model_validate_json(config["assignment"])
        self._folder = Path(config["folder"])
        self._trial: Trial | None = None
        self._sound = False  # a step that raised may have left the weights half updated
        _claim(self._assignment.threads)

    def step(self) -> dict[str, Any]:
        self._sound = False
        if self._trial is None:
            # Here rather than in `setup`, where Tune would report an error as a dead actor.
            config = TrialRecord.read(self._folder / RECORD).config
            told = self._assignment
            self._trial = Trial(
                config, Corpus(told.corpus), self._folder, told.rungs, told.pretraining
            )
        deadline = self._assignment.deadline
        out_of_time = deadline is not None and time.time() >= deadline
        if out_of_time:
            self._trial.evaluate()
        else:
            self._trial.advance(STEP_SECONDS)
        self._sound = True
        report = Report(progress=self._trial.progress, out_of_time=out_of_time)
        return {"report": report.model_dump_json(), "done": out_of_time or report.progress.over}

    def cleanup(self) -> None:
        if self._trial is None:
            return
        record = TrialRecord.read(self._folder / RECORD)
        if record.settled:
            (self._folder / STATE).unlink(missing_ok=True)
        elif self._sound:
            self._trial.save()
        self._trial.close()


def measure_speed(config: Config, corpus: Path, threads: int) -> float:
    """Training questions per second."""
    _claim(threads)
    trainer = Trainer(config.changed({"epochs": 10_000, "pretraining": "none"}), Corpus(corpus))

    def speed_over(seconds: float) -> float:
        start, seen = time.monotonic(), trainer.seen
        while time.monotonic() < start + seconds and trainer.seen < trainer.budget:
            trainer.step().item()
        return (trainer.seen - seen) / (time.monotonic() - start)

    return max(speed_over(_WARMUP_SECONDS), speed_over(_TIMED_SECONDS))


def _claim(threads: int) -> None:
    """Use what Ray gave this process, and no more."""
    torch.set_num_threads(threads)
    if not ray.get_gpu_ids():
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
