"""One model's training in a folder: evaluations, the best checkpoint, logs and resuming."""

import json
import math
import time
from collections.abc import Collection
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save

from qa_models.config import Config
from qa_models.data.corpus import Corpus
from qa_models.evaluation.inference import predict
from qa_models.evaluation.judge import ARTICLES, Evaluation, Judge
from qa_models.files.storage import write_whole
from qa_models.training.checkpoint import CHECKPOINT, Checkpoint, Header, opened, read_header
from qa_models.training.collapse import blew_up, collapsed
from qa_models.training.log import Log
from qa_models.training.progress import STATE, Progress
from qa_models.training.sharing import SharedPretraining
from qa_models.training.trainer import Trainer

SAVE_SECONDS = 60
_LOGGED = ("nll", "f1", "em", "avna", "tuned_f1", "span_f1", "score")


class Trial:
    """Continues whatever `folder` holds. Evaluates at each milestone, each epoch and the end.

    Trials that are given one `shared` folder run each pretraining set-up once between them.
    """

    def __init__(
        self,
        config: Config,
        corpus: Corpus,
        folder: Path,
        milestones: Collection[int] = (),
        shared: Path | None = None,
    ) -> None:
        self.trainer = Trainer(config, corpus)
        self.shared = SharedPretraining(shared, self.trainer) if shared else None
        self.progress = Progress(budget=self.trainer.budget)
        self._folder = folder
        self._judge = Judge(corpus)
        epochs = range(len(corpus.train), self.trainer.budget, len(corpus.train))
        self._milestones = sorted({*milestones, *epochs, self.trainer.budget})
        if (folder / STATE).exists():
            with opened(folder / STATE, "pt") as file:
                self.progress = Progress.model_validate(json.loads(file.metadata()["spansearch"]))
                self.trainer.resume({name: file.get_tensor(name) for name in file.offset_keys()})
        self._log = Log(folder / "tensorboard")
        self._saved = self._clock = time.monotonic()
        self.saved_questions = self.trainer.seen

    def advance(self, seconds: float) -> None:
        """Train for about this long, or up to the next evaluation if that comes first."""
        trainer = self.trainer
        if self.progress.over:
            return
        self._clock = time.monotonic()
        pretraining = trainer.pretraining
        if pretraining and self.shared and not self._must_pretrain(self.shared, seconds):
            return
        milestone = next(m for m in self._milestones if m > trainer.seen)
        losses = [trainer.step()]
        while (
            trainer.seen < milestone
            and trainer.pretraining == pretraining
            and time.monotonic() < self._clock + seconds
        ):
            losses.append(trainer.step())

        loss = torch.stack(losses).mean().item()
        self._note(
            diverged=not math.isfinite(loss),
            timed_seconds=self.progress.timed_seconds + time.monotonic() - self._clock,
            timed_questions=self.progress.timed_questions + trainer.seen - self.progress.questions,
        )
        if self.progress.diverged:
            return
        if pretraining and not trainer.pretraining and self.shared:
            self.shared.give()
        phase = "pretraining" if pretraining else "train"
        self._log.add(trainer.seen, {f"{phase}/loss": loss, "train/learning_rate": trainer.rate})
        if trainer.seen >= milestone and not pretraining:
            self.evaluate()
        elif time.monotonic() > self._saved + SAVE_SECONDS:
            self.save()

    def evaluate(self) -> None:
        """Score the averaged weights on dev, unless that is done, and keep them if the best yet."""
        trainer, corpus, earlier = self.trainer, self.trainer.corpus, self.progress.evaluations
        # Until pretraining is over, the head has learned nothing.
        known = max(trainer.pretraining_budget, earlier[-1].questions if earlier else 0)
        if self.progress.diverged or trainer.seen <= known:
            return
        self._clock = started = time.monotonic()
        probabilities = predict(trainer.average, corpus.vocabulary, corpus.dev)
        if not np.isfinite(probabilities).all():
            self._note(diverged=True)
            return
        evaluation = self._judge.evaluate(probabilities, trainer.seen)
        if self._beats_checkpoint(evaluation):
            header = Header(
                config=trainer.config,
                corpus=corpus.manifest.fingerprint,
                vector_size=corpus.vector_size,
                evaluation=evaluation,
            )
            weights = {name: w.cpu().numpy() for name, w in trainer.average.state_dict().items()}
            Checkpoint(header, weights, probabilities).write(self._folder / CHECKPOINT)
        if trainer.seen >= trainer.budget:
            self._judge.by_article(probabilities).write(self._folder / ARTICLES)
        self._log.add(trainer.seen, {f"dev/{name}": getattr(evaluation, name) for name in _LOGGED})
        self._note(
            evaluations=(*earlier, evaluation),
            evaluation_seconds=time.monotonic() - started,
            diverged=blew_up(evaluation, trainer.task_steps, self._judge.guessing_nll)
            or collapsed([*earlier, evaluation], self._judge.abstaining_f1),
        )
        self.save()

    def save(self) -> None:
        state = save(self.trainer.state(), {"spansearch": self.progress.model_dump_json()})
        write_whole(self._folder / STATE, state)
        self._saved, self.saved_questions = time.monotonic(), self.trainer.seen

    def close(self) -> None:
        self._log.close()
        if self.shared:
            self.shared.release()

    def _must_pretrain(self, shared: SharedPretraining, seconds: float) -> bool:
        """Not while another trial is at it, and not if one has left its result."""
        if not shared.claim(seconds):
            return False
        before = self.trainer.seen
        if not shared.take():
            return True
        self._note(reused_questions=self.trainer.seen - before)
        return False

    def _beats_checkpoint(self, evaluation: Evaluation) -> bool:
        path = self._folder / CHECKPOINT
        return not path.exists() or evaluation.score > read_header(path).evaluation.score

    def _note(self, **changes: object) -> None:
        now = time.monotonic()
        seconds, self._clock = self.progress.seconds + now - self._clock, now
        self.progress = self.progress.model_copy(
            update={"questions": self.trainer.seen, "seconds": seconds, **changes}
        )
