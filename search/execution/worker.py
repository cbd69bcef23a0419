"""What runs in Ray's worker processes."""

import gc
import math
import time
import traceback
from contextlib import ExitStack, closing
from typing import Any

import ray
import torch
from pydantic import BaseModel
from ray import tune

from qa_models.config import Config
from qa_models.config.code import Code
from qa_models.config.start import Start
from qa_models.errors import is_disk_full
from qa_models.runtime.gpu.check import usable_gpus
from qa_models.runtime.memory import is_out_of_memory
from qa_models.training.progress import STATE, Progress
from qa_models.training.trial import LEEWAY, Trial
from search.execution.compute.gpus import problem_with_declared
from search.execution.compute.resources import Allocation
from search.execution.workspace import RunLocation, claim
from search.runs.folder import PRETRAINING, trial_file
from search.runs.records import Status

STEP_SECONDS = 2  # the least between reports, which is also how soon Ctrl-C is heard
# How the driver tells a trial's own errors from the death of its worker.
RAISED, DISK_FULL = "The trial raised:", "The trial found the disk full."
CROWDED, BAD_GPU = "The trial ran out of memory among others.", "The trial cannot use its GPU:"
_LONG_CONTEXT = 400  # tokens
_NEARLY_DONE = 0.8  # of a schedule


class Setting(BaseModel):
    """What every worker of a run is told."""

    location: RunLocation
    starts: dict[str, Start] = {}
    code: Code = Code()


class Orders(BaseModel):
    """One stretch of one trial. Most of it is as in the policy's `Job`."""

    number: int
    config: Config
    allocation: Allocation = Allocation(slots=1, cpus=1, gpus=0)
    evaluate_only: bool = False
    milestones: dict[int, int | None] = {}  # as in `Trial`
    pause_at: int | None = None
    sample: int | None = None
    deadline: float | None = None  # by time.time()
    follows_clock: bool = False
    indispensable: bool = False
    evaluation_seconds: float = 0
    deaths: int = 0
    step_seconds: float = STEP_SECONDS

    @classmethod
    def of(cls, config: dict[str, Any]) -> Orders:
        return cls.model_validate_json(config["orders"])


class Report(BaseModel):
    progress: Progress
    status: Status
    place: str

    @classmethod
    def of(cls, result: dict[str, Any]) -> Report:
        return cls.model_validate_json(result["report"])


class TrialWorker(tune.Trainable):
    """Trains in short steps. It keeps its own checkpoints, so it asks Tune for none."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        """Each stretch has its own, as a trial's share of a GPU can grow during a search."""
        return tune.PlacementGroupFactory([Orders.of(config).allocation.bundle])

    def setup(self, config: dict[str, Any]) -> None:
        self._setting = Setting.model_validate_json(config["setting"])
        self._orders = Orders.of(config)
        self._trial: Trial | None = None
        self._held = ExitStack()
        claim(self._orders.allocation.cpus)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """One process serves many trials, because importing torch takes seconds."""
        self.cleanup()
        self.setup(new_config)
        gc.collect()  # a trainer refers to itself through its generator
        torch.cuda.empty_cache()  # or the largest trial's memory would be kept from neighbours
        return True

    def step(self) -> dict[str, Any]:
        # A node that joined after the search began has not been checked yet.
        if ray.get_gpu_ids() and (problem := problem_with_declared(usable_gpus(1))):
            raise RuntimeError(f"{BAD_GPU} on node {ray.util.get_node_ip_address()}, {problem}")
        with self._setting.code.in_use():
            return self._step()

    def _step(self) -> dict[str, Any]:
        try:
            # Opened here rather than in `setup`, where Tune would report an error as a death.
            trial = self._trial = self._trial or self._open()
            saved, pretraining = trial.saved_questions, trial.trainer.pretraining
            if pretraining and trial.shared and not trial.shared.path.exists():
                self._files.pull([f"{PRETRAINING}/{trial.shared.path.name}"])
            status = advance(trial, self._orders)
            done = status != "running"
            if done or (saved, pretraining) != (trial.saved_questions, trial.trainer.pretraining):
                self._share()
        except Exception as error:
            self._trial = None  # its weights may be half updated, so they must not be saved
            text = DISK_FULL if is_disk_full(error) else f"{RAISED}\n{traceback.format_exc()}"
            crowded = self._orders.allocation.per_gpu > 1 and is_out_of_memory(error)
            raise RuntimeError(CROWDED if crowded else text) from None
        if done:
            # Now, because Tune may leave this process idle while another waits for its locks.
            self._trial = None
            self._held.close()
        place = " ".join([ray.util.get_node_ip_address(), *(f"GPU {n}" for n in ray.get_gpu_ids())])
        report = Report(progress=trial.progress, status=status, place=place)
        return {"report": report.model_dump_json(), "done": done}

    def cleanup(self) -> None:
        with self._held:
            if self._trial and self._trial.saved_questions < self._trial.trainer.seen:
                self._trial.save()
                self._share()

    def _share(self) -> None:
        self._files.push("**/*", last=[trial_file(self._orders.number, STATE)])

    def _open(self) -> Trial:
        location, orders, config = self._setting.location, self._orders, self._orders.config
        self._files = self._held.enter_context(location.workspace(orders.number))
        trial = Trial(
            config,
            location.corpus(),
            self._files.path / trial_file(orders.number),
            orders.milestones,
            self._files.path / PRETRAINING,
            location.start(self._setting.starts[config.start_from]) if config.start_from else None,
            orders.sample,
        )
        if not trial.progress.evaluation_seconds:
            expected = {"evaluation_seconds": orders.evaluation_seconds}
            trial.progress = trial.progress.model_copy(update=expected)
        if orders.deaths > 1:
            # Linux answers a lack of memory by killing, not with an error that could be caught.
            smaller = config.in_effect("batch_size") * _LONG_CONTEXT // 4 ** (orders.deaths - 1)
            trial.trainer.micro_batch_tokens = min(trial.trainer.micro_batch_tokens, smaller)
        if orders.allocation.per_gpu > 1:
            trial.trainer.expect_neighbours()
        return self._held.enter_context(closing(trial))


def advance(trial: Trial, orders: Orders) -> Status:
    """One short step of a stretch, and what the trial is after it."""

    def may_pause() -> bool:
        return bool(orders.pause_at and trial.progress.at(orders.pause_at))

    in_time = True
    if orders.evaluate_only:
        trial.evaluate_start()
        trial.progress = trial.progress.model_copy(update={"budget": 0})
    elif not may_pause():  # it may have, if its last report was lost
        in_time = _train(trial, orders)
    if trial.progress.over:
        return "diverged" if trial.progress.diverged else "completed"
    return "paused" if may_pause() else "running" if in_time else "interrupted"


def _train(trial: Trial, orders: Orders) -> bool:
    """Whether there was time. Training ends early enough for one more evaluation.

    It is better to be late than to lose the training, or to end a search with nothing.
    """
    progress, evaluation = trial.progress, trial.evaluation_seconds
    # A trial on its way to a rung is no contender yet, and needs no checkpoint.
    rung = None if orders.indispensable else orders.pause_at
    if rung and (sample := orders.milestones[rung]):
        evaluation = progress.evaluation_seconds * sample / len(trial.trainer.corpus.dev)
    left = math.inf if orders.deadline is None else orders.deadline - time.time()
    spare = left - (1 + LEEWAY) * evaluation
    step = orders.step_seconds if progress.speed else STEP_SECONDS
    # After a stall, a schedule that is far from its end is left whole for a longer time limit.
    if orders.follows_clock and (spare > 0 or trial.trainer.share > _NEARLY_DONE):
        trial.finish_within(left)
        trial.advance(min(step, max(spare, 0) + 1))
    elif spare > STEP_SECONDS:
        trial.advance(min(step, spare))
    elif orders.indispensable and not progress.questions:
        trial.advance(STEP_SECONDS)
    else:
        if not rung and (left > evaluation or not progress.has_checkpoint):
            trial.evaluate()
        trial.save()
        return False
    return True
