"""The product's own policy and sampler, on records that are filled in from a table."""

import math
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, cast

from benchmarks.search_efficiency.replay import Method, Stretch
from benchmarks.search_efficiency.tasks import Task
from qa_models.evaluation.evaluator import Evaluation
from search.runs.limits import Limits
from search.runs.records import Run, Status
from search.scheduling.budget import Situation
from search.scheduling.policy import Job, next_step, surplus
from search.spaces.axes import Axis
from search.spaces.search_space import Space


class Ours(Method):
    """As with a `--time` that is far off."""

    def __init__(self, task: Task, workers: int, seed: int) -> None:
        super().__init__(task, workers, seed)
        plan = SimpleNamespace(
            seed=seed,
            epochs=1,
            space_at=lambda _: self.space(),
            definition=SimpleNamespace(finalists=0),
            confirmation=None,
            keep=None,
        )
        self.run = Run(cast(Any, plan))
        self._now = Situation(Limits(seconds=1e18), 0, workers, task.questions[-1], dev=0)

    def space(self) -> Space:
        return self.task.space

    def ask(self) -> Stretch | None:
        task, job = self.task, next_step(self.run, self._now)
        if not isinstance(job, Job) or not (job.number or self.has_rows):
            return None
        if number := job.number:
            self.run.update(number, status="running")
        else:
            point = task.points[self.take(job.options)]
            number = self.run.add(job.purpose, point, job.config, task.questions[-1])
        seen = self.run.trials[number].progress.questions
        step = task.step_of(job.pause_at or math.inf)
        return Stretch(number, self._used[number - 1], task.step_of(seen) if seen else 0, step)

    def tell(self, stretch: Stretch, score: float) -> None:
        progress = self.run.trials[stretch.trial].progress
        seen = self.task.questions[stretch.step - 1]
        seconds = float(self.task.costs[stretch.row, stretch.step - 1])
        unused = dict.fromkeys(("epochs", "nll", "em", "f1", "avna"), 0)
        found = Evaluation(questions=seen, tuned_f1=score, span_f1=score, **unused)
        progress = progress.model_copy(
            update={"questions": seen, "timed_questions": seen, "timed_seconds": seconds}
            | {"evaluations": progress.evaluations + (() if math.isnan(score) else (found,))}
        )
        status: Status = "completed" if progress.over else "paused"
        status = "diverged" if math.isnan(score) else status
        self.run.update(stretch.trial, progress=progress, status=status)
        for record in surplus(self.run, self.workers):
            self.run.update(record.number, status="stopped")


class _EvenAxis(Axis):
    def sample_around(self, usual: Any, rng: Any) -> Any:
        return self.sample(rng)


class OursDrawingEvenly(Ours):
    """To tell what is owed to favouring the middle of each range."""

    def space(self) -> Space:
        axes: dict[str, Axis] = {n: _EvenAxis(**dict(a)) for n, a in self.task.space.axes.items()}
        return replace(self.task.space, axes=axes)
