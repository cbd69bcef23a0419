"""The published recipes side by side, each on its own schedule, for as long as there is time.

Launching a small model's kernels takes longer than running them, so each recipe has a process of
its own, as far as there are cores.
"""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save

from qa_models.config.recipes import PUBLISHED, recipe
from qa_models.data.corpus import Corpus, Ints
from qa_models.evaluation.inference import predict
from qa_models.evaluation.judge import Judge
from qa_models.files.storage import write_whole
from qa_models.training.progress import Progress
from qa_models.training.trainer import Trainer


class _Runner:
    def __init__(self, name: str, settings: Mapping[str, str], corpus: Corpus, out: Path) -> None:
        self._state, self._record = out / f"{name}.safetensors", out / f"{name}.json"
        self.trainer = Trainer(recipe(name).changed(settings, where_apt=True), corpus)
        self.progress = Progress(budget=self.trainer.budget)
        if self._record.exists():
            self.progress = Progress.read(self._record)
            self.trainer.resume(load_file(self._state))

    def advance(self, judge: Judge) -> None:
        trainer, epoch = self.trainer, len(self.trainer.corpus.train)
        before, loss = trainer.seen, trainer.step()
        if trainer.seen // epoch > before // epoch or trainer.seen >= trainer.budget:
            self._note(diverged=not loss.isfinite().item())
            self._evaluate(judge)

    def pause(self, judge: Judge) -> None:
        if not self.progress.evaluations:
            self._evaluate(judge)
        self._note()
        write_whole(self._state, save(self.trainer.state()))
        self.progress.write(self._record)

    def _evaluate(self, judge: Judge) -> None:
        if not self.progress.diverged and not self.trainer.pretraining:
            found = judge.evaluate(predict(self.trainer.average, judge.inputs), self.trainer.seen)
            self._note(evaluations=(*self.progress.evaluations, found))

    def _note(self, **changes: object) -> None:
        self.progress = self.progress.model_copy(update={"questions": self.trainer.seen, **changes})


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
    judge, runners = Judge(corpus, questions), [_Runner(n, settings, corpus, out) for n in names]
    lately, mark = deadline - (deadline - time.time()) / 3, None
    while (now := time.time()) < deadline and (
        going := [r for r in runners if not r.progress.over]
    ):
        if mark is None and now > lately:
            mark = now, sum(runner.trainer.seen for runner in runners)
        for runner in going:
            runner.advance(judge)
    speed = (
        (sum(r.trainer.seen for r in runners) - mark[1]) / (time.time() - mark[0]) if mark else 0
    )
    for runner in runners:
        runner.pause(judge)
    return speed


def tables(out: Path) -> tuple[list[dict[str, object]], list[dict[str, object]]]:
    """A row for each recipe, with its best epoch's scores as in the reports, and for each epoch."""
    bests: list[dict[str, object]] = []
    curves: list[dict[str, object]] = []
    for name, published in PUBLISHED.items():
        path = out / f"{name}.json"
        if evaluations := Progress.read(path).evaluations if path.exists() else ():
            best = max(evaluations, key=lambda evaluation: evaluation.f1)
            bests.append(
                {
                    "recipe": name,
                    "epochs": round(evaluations[-1].epochs, 2),
                    "f1": round(best.f1, 2),
                    "em": round(best.em, 2),
                    "published_f1": published.f1,
                    "published_em": published.em,
                    "best_epoch": round(best.epochs, 2),
                }
            )
        for e in evaluations:
            figures = {key: round(getattr(e, key), 2) for key in ("epochs", "nll", "f1", "em")}
            curves.append({"recipe": name, **figures})
    return bests, curves
