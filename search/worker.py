"""What runs in Ray's worker processes."""

import gc
import os
import time
import traceback
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import ray
import torch
from filelock import FileLock
from pydantic import BaseModel
from ray import tune

from qa_models.config import Config
from qa_models.data.corpus import Corpus
from qa_models.errors import is_disk_full
from qa_models.progress import STATE, Progress
from qa_models.training.trial import Trial
from search.costs import Cost, measure_cost
from search.records import RECORD, TrialRecord

STEP_SECONDS = 2  # between reports, which is also how soon a trial can be stopped
# How the driver tells a trial's own errors from the death of its worker.
RAISED, DISK_FULL = "The trial raised:", "The trial found the disk full."
_LONG_CONTEXT = 400  # tokens


class Assignment(BaseModel):
    """What every trial of one phase is told, besides its own folder."""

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
        self._held = ExitStack()
        _claim(self._assignment.threads)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """One process serves many trials, because importing torch takes seconds."""
        self.cleanup()
        self.setup(new_config)
        gc.collect()  # a trainer refers to itself through its generator
        return True

    def step(self) -> dict[str, Any]:
        try:
            # Opened here rather than in `setup`, where Tune would report an error as a death.
            trial = self._trial = self._trial or self._open()
            out_of_time = self._advance(trial)
        except Exception as error:
            self._trial = None  # its weights may be half updated, so they must not be saved
            text = DISK_FULL if is_disk_full(error) else f"{RAISED}\n{traceback.format_exc()}"
            raise RuntimeError(text) from None
        if done := out_of_time or trial.progress.over:
            # Now, because Tune may leave this process idle while another waits for its locks.
            self._trial = None
            self._held.close()
        report = Report(progress=trial.progress, out_of_time=out_of_time)
        return {"report": report.model_dump_json(), "done": done}

    def cleanup(self) -> None:
        with self._held:
            if TrialRecord.read(self._folder / RECORD).settled:
                (self._folder / STATE).unlink(missing_ok=True)
            elif self._trial:
                self._trial.save()

    def _open(self) -> Trial:
        # A worker of a killed search can outlive it by a moment.
        self._held.enter_context(FileLock(self._folder / ".lock", thread_local=False))
        record, told = TrialRecord.read(self._folder / RECORD), self._assignment
        trial = Trial(
            record.config, Corpus(told.corpus), self._folder, told.rungs, told.pretraining
        )
        if record.deaths > 1:
            # Linux answers a lack of memory by killing, not with an error that could be caught.
            usual = record.config.batch_size * _LONG_CONTEXT
            trial.trainer.piece_tokens = min(
                trial.trainer.piece_tokens, usual // 4 ** (record.deaths - 1)
            )
        return self._held.enter_context(closing(trial))

    def _advance(self, trial: Trial) -> bool:
        """Whether time has run out. Training ends early enough for one more evaluation."""
        deadline, progress = self._assignment.deadline, trial.progress
        left = float("inf") if deadline is None else deadline - time.time()
        evaluation = progress.evaluation_seconds
        if not evaluation and progress.speed:
            # It costs a third of training, but in float32.
            evaluation = 0.7 * len(trial.trainer.corpus.dev) / progress.speed
        if left > STEP_SECONDS + 1.2 * evaluation:
            trial.advance(STEP_SECONDS)
            return False
        if left > evaluation:
            trial.evaluate()
        trial.save()
        return True


def cost_of(config: Config, corpus: Path, threads: int) -> Cost:
    _claim(threads)
    return measure_cost(config, Corpus(corpus))


def _claim(threads: int) -> None:
    """Use what Ray gave this process, and no more."""
    torch.set_num_threads(threads)
    if not ray.get_gpu_ids():
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
