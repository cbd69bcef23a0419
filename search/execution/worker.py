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
from pydantic import BaseModel
from ray import tune

from qa_models.config import Config
from qa_models.config.start import Start
from qa_models.data.corpus import Corpus
from qa_models.errors import is_disk_full
from qa_models.models.start import StartFile
from qa_models.training.progress import STATE, Progress
from qa_models.training.trial import Trial
from search.execution.timing import measure_cost
from search.execution.workspace import RunLocation
from search.runs.folder import PRETRAINING, trial_file
from search.scheduling.budget import Cost

STEP_SECONDS = 2  # the least between reports, which is also how soon a trial can be stopped
# How the driver tells a trial's own errors from the death of its worker.
RAISED, DISK_FULL = "The trial raised:", "The trial found the disk full."
_LONG_CONTEXT = 400  # tokens


class PhaseSettings(BaseModel):
    """What every trial of one phase is told, besides its number and its configuration."""

    location: RunLocation
    starts: dict[str, Start] = {}
    rungs: list[int]
    sample: int | None = None  # as in `Trial`
    sample_only: bool = False
    threads: int
    deadline: float | None  # by time.time()
    step_seconds: float


class Report(BaseModel):
    progress: Progress
    out_of_time: bool
    place: str

    @classmethod
    def of(cls, result: dict[str, Any]) -> Report:
        return cls.model_validate_json(result["report"])


class TrialWorker(tune.Trainable):
    """Trains in short steps. It keeps its own checkpoints, so it asks Tune for none."""

    def setup(self, config: dict[str, Any]) -> None:
        self._settings = PhaseSettings.model_validate_json(config["settings"])
        self._job = config
        self._trial: Trial | None = None
        self._held = ExitStack()
        _claim(self._settings.threads)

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
            saved, pretraining = trial.saved_questions, trial.trainer.pretraining
            if pretraining and trial.shared and not trial.shared.path.exists():
                self._files.pull([f"{PRETRAINING}/{trial.shared.path.name}"])
            out_of_time = self._advance(trial)
            done = out_of_time or trial.progress.over
            if done or (saved, pretraining) != (trial.saved_questions, trial.trainer.pretraining):
                self._share()
        except Exception as error:
            self._trial = None  # its weights may be half updated, so they must not be saved
            text = DISK_FULL if is_disk_full(error) else f"{RAISED}\n{traceback.format_exc()}"
            raise RuntimeError(text) from None
        if done:
            # Now, because Tune may leave this process idle while another waits for its locks.
            self._trial = None
            self._held.close()
        place = " ".join([ray.util.get_node_ip_address(), *(f"GPU {n}" for n in ray.get_gpu_ids())])
        report = Report(progress=trial.progress, out_of_time=out_of_time, place=place)
        return {"report": report.model_dump_json(), "done": done}

    def cleanup(self) -> None:
        with self._held:
            if self._trial and self._trial.saved_questions < self._trial.trainer.seen:
                self._trial.save()
                self._share()

    def _share(self) -> None:
        self._files.push("**/*", last=[trial_file(self._job["number"], STATE)])

    def _open(self) -> Trial:
        told, config = self._settings, Config.model_validate_json(self._job["config"])
        self._files = self._held.enter_context(told.location.workspace(self._job["number"]))
        trial = Trial(
            config,
            told.location.corpus(),
            self._files.path / trial_file(self._job["number"]),
            told.rungs,
            self._files.path / PRETRAINING,
            told.location.start(told.starts[config.start_from]) if config.start_from else None,
            told.sample,
            sample_only=told.sample_only,
        )
        if not trial.progress.evaluation_seconds:
            expected = {"evaluation_seconds": self._job["evaluation_seconds"]}
            trial.progress = trial.progress.model_copy(update=expected)
        if (deaths := self._job["deaths"]) > 1:
            # Linux answers a lack of memory by killing, not with an error that could be caught.
            smaller = config.in_effect("batch_size") * _LONG_CONTEXT // 4 ** (deaths - 1)
            trial.trainer.micro_batch_tokens = min(trial.trainer.micro_batch_tokens, smaller)
        return self._held.enter_context(closing(trial))

    def _advance(self, trial: Trial) -> bool:
        """Whether time has run out. Training ends early enough for one more evaluation.

        It is better to be late than to lose the training, or to end a search with nothing.
        """
        if self._job["evaluate_only"]:
            trial.evaluate_start()
            trial.progress = trial.progress.model_copy(update={"budget": 0})
            return False
        deadline, progress = self._settings.deadline, trial.progress
        left = float("inf") if deadline is None else deadline - time.time()
        evaluation = trial.evaluation_seconds
        if (spare := left - 1.2 * evaluation) > STEP_SECONDS:
            step = self._settings.step_seconds if progress.speed else STEP_SECONDS
            trial.advance(min(step, spare))
            return False
        if self._job["indispensable"] and not progress.questions:
            trial.advance(STEP_SECONDS)
            return False
        if left > evaluation or not progress.has_checkpoint:
            trial.evaluate()
        trial.save()
        return True


def cost_of(
    config: Config, source: RunLocation | Path, start: StartFile | None, threads: int
) -> Cost:
    """A path is a corpus's: a new run's folder gets its own copy only after its plan."""
    _claim(threads)
    if isinstance(source, Path):
        return measure_cost(config, Corpus(source), start)
    return measure_cost(config, source.corpus(), start and source.start(start.record))


def _claim(threads: int) -> None:
    """Use what Ray gave this process, and no more."""
    torch.set_num_threads(threads)
    os.environ["RAYON_NUM_THREADS"] = str(threads)  # an encoder's tokenizer
    if not ray.get_gpu_ids():
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
