"""How far one model's training has come. Reading it needs no torch."""

import math

from qa_models.evaluation.evaluator import Evaluation
from qa_models.files.storage import Stored

STATE = "state.safetensors"


class Progress(Stored):
    budget: int  # in training questions
    end: int | None = None  # if the clock has shortened the schedule
    questions: int = 0
    seconds: float = 0
    # Steps of the task alone, without pretraining and the first after each start.
    timed_seconds: float = 0
    timed_questions: int = 0
    reused_questions: int = 0  # of `questions`, the pretraining that another trial ran
    evaluation_seconds: float = 0  # of all of dev, as the last one suggests
    evaluations: tuple[Evaluation, ...] = ()
    diverged: bool = False

    @property
    def over(self) -> bool:
        return self.diverged or self.questions >= (self.end or self.budget)

    @property
    def speed(self) -> float | None:
        """Training questions per second."""
        return self.timed_questions / self.timed_seconds if self.timed_seconds else None

    @property
    def best(self) -> Evaluation | None:
        """The evaluation of the kept checkpoint or, if there is none, the best on a sample."""
        return max(self.evaluations, key=lambda e: (not e.sample, e.score), default=None)

    def seconds_left(self, epoch: int) -> float:
        """Going by its speed so far, with an evaluation after each `epoch` of so many questions."""
        left = (self.end or self.budget) - self.questions
        return left / (self.speed or math.inf) + math.ceil(left / epoch) * self.evaluation_seconds

    def at(self, milestone: int) -> Evaluation | None:
        """The evaluation that followed the step to so many questions."""
        return next((e for e in self.evaluations if e.questions >= milestone), None)

    @property
    def has_checkpoint(self) -> bool:
        return any(not evaluation.sample for evaluation in self.evaluations)
