"""How far one model's training has come. Reading it needs no torch."""

from qa_models.evaluation import Evaluation
from qa_models.storage import Stored

STATE = "state.safetensors"


class Progress(Stored):
    budget: int  # in training questions
    questions: int = 0
    seconds: float = 0
    evaluations: tuple[Evaluation, ...] = ()
    diverged: bool = False

    @property
    def over(self) -> bool:
        return self.diverged or self.questions >= self.budget

    @property
    def best(self) -> Evaluation | None:
        """The evaluation of the kept checkpoint."""
        return max(self.evaluations, key=lambda evaluation: evaluation.score, default=None)
