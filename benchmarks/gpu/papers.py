"""The published recipes side by side, each on its own schedule, for as long as there is time.

Processes take turns on a GPU, while one process's streams run at once. So there are a few
processes, each with a stream for each of its recipes, and one can evaluate while the rest train.
"""

import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from qa_models.config.recipes import PUBLISHED, recipe
from qa_models.data.corpus import Corpus, Ints
from qa_models.evaluation.evaluator import Evaluator
from qa_models.evaluation.inference import predict
from qa_models.files.storage import write_whole
from qa_models.training.progress import Progress
from qa_models.training.trainer import Trainer

TRAINED = (*PUBLISHED, "fast")  # ours shows whether the GPU reaches a score that the CPU has
AHEAD = 3  # steps of one recipe that may be waiting on the GPU


class _Runner:
    def __init__(
        self, name: str, settings: Mapping[str, str], corpus: Corpus, questions: Ints, out: Path
    ) -> None:
        self._stream = torch.cuda.Stream() if torch.cuda.is_available() else None
        self._state, self._record = out / f"{name}.safetensors", out / f"{name}.json"
        self._waiting: deque[torch.Event] = deque()
        with self._own_stream():
            self.trainer = Trainer(recipe(name).changed(settings, where_apt=True), corpus)
            self.progress = Progress(budget=self.trainer.budget)
            if self._record.exists():
                self.progress = Progress.read(self._record)
                self.trainer.resume(load_file(self._state))
        self._evaluator = Evaluator(
            corpus, questions, self.trainer.config.in_effect("longest_answer")
        )

    def advance(self) -> bool:
        """By one step, unless the GPU is too far behind."""
        trainer, epoch = self.trainer, len(self.trainer.corpus.train)
        while self._waiting and self._waiting[0].query():
            self._waiting.popleft()
        if len(self._waiting) >= AHEAD:
            return False
        with self._own_stream():
            before, loss = trainer.seen, trainer.step()
            if self._stream:
                self._waiting.append(self._stream.record_event())
            if trainer.seen // epoch > before // epoch or trainer.seen >= trainer.budget:
                self._note(diverged=not loss.isfinite().item())
                self._evaluate()
        return True

    def pause(self) -> None:
        with self._own_stream():
            self._evaluate()
            self._note()
            write_whole(self._state, save(self.trainer.state()))
        self.progress.write(self._record)

    def _evaluate(self) -> None:
        trainer, evaluator = self.trainer, self._evaluator
        known = max([trainer.pretraining_budget, *(e.questions for e in self.progress.evaluations)])
        if not self.progress.diverged and trainer.seen > known:
            found = evaluator.evaluate(predict(trainer.average, evaluator.inputs), trainer.seen)
            self._note(evaluations=(*self.progress.evaluations, found))

    def _note(self, **changes: object) -> None:
        self.progress = self.progress.model_copy(update={"questions": self.trainer.seen, **changes})

    def _own_stream(self) -> torch.cuda.StreamContext | nullcontext[None]:
        return torch.cuda.stream(self._stream) if self._stream else nullcontext()


def train(
    names: Sequence[str],
    settings: Mapping[str, str],
    folder: Path,
    questions: Ints,
    out: Path,
    deadline: float,
) -> float:
    """Go on with these recipes until `time.time()` is the deadline, scoring dev's `questions` after
    each epoch. The result is their questions a second in the last third of the time.
    """
    torch.set_num_threads(1)
    corpus = Corpus(folder)
    runners = [_Runner(name, settings, corpus, questions, out) for name in names]
    lately, mark = deadline - (deadline - time.time()) / 3, None
    while (now := time.time()) < deadline and (
        going := [r for r in runners if not r.progress.over]
    ):
        if mark is None and now > lately:
            mark = now, sum(runner.trainer.seen for runner in runners)
        if not sum(runner.advance() for runner in going):
            time.sleep(0.0003)
    speed = (
        (sum(r.trainer.seen for r in runners) - mark[1]) / (time.time() - mark[0]) if mark else 0
    )
    for runner in runners:
        runner.pause()
    return speed


def tables(out: Path) -> tuple[list[dict[str, object]], list[dict[str, object]]]:
    """A row for each recipe, with its best epoch's scores as in the reports, and for each epoch."""
    bests: list[dict[str, object]] = []
    curves: list[dict[str, object]] = []
    for name in TRAINED:
        path, published = out / f"{name}.json", PUBLISHED.get(name)
        if evaluations := Progress.read(path).evaluations if path.exists() else ():
            best = max(evaluations, key=lambda evaluation: evaluation.f1)
            bests.append(
                {
                    "recipe": name,
                    "epochs": round(evaluations[-1].epochs, 2),
                    "f1": round(best.f1, 2),
                    "em": round(best.em, 2),
                    "published_f1": published and published.f1,
                    "published_em": published and published.em,
                    "best_epoch": round(best.epochs, 2),
                }
            )
        for e in evaluations:
            figures = {key: round(getattr(e, key), 2) for key in ("epochs", "nll", "f1", "em")}
            curves.append({"recipe": name, **figures})
    return bests, curves
