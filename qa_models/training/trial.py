"""One model's training in a folder: evaluations, the best checkpoint, logs and resuming."""

import math
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import torch

from qa_models.config import Config
from qa_models.config.code import named_code
from qa_models.data.corpus import Corpus
from qa_models.evaluation.evaluator import ARTICLES, Evaluation, Evaluator
from qa_models.evaluation.inference import predict
from qa_models.files.tensorboard import ScalarLog
from qa_models.files.tensors import TensorFile, write_tensors
from qa_models.models.start import StartFile
from qa_models.training.checkpoints.files import CHECKPOINT, Checkpoint, Header, read_header
from qa_models.training.divergence import blew_up, collapsed
from qa_models.training.progress import STATE, Progress
from qa_models.training.shared_pretraining import SharedPretraining
from qa_models.training.trainer import Trainer

SAVE_SECONDS = 60
LEEWAY = 0.2  # of an evaluation's time, in case the last one is slow
_SAVE_REST = 50  # times as long as the last save took, if that is longer
_LOGGED = ("nll", "f1", "em", "avna", "tuned_f1", "span_f1", "score")


class Trial:
    """Continues whatever `folder` holds. Evaluates at each milestone, each epoch and the end.

    Trials that are given one `shared` folder run each pretraining set-up once between them.

    `milestones` gives, by training questions, the dev questions to score there, or None for all.
    `sample` gives that for the other evaluations. One on a sample leaves no checkpoint.

    A start that already answers can be evaluated first. It is then the checkpoint to beat.
    """

    def __init__(
        self,
        config: Config,
        corpus: Corpus,
        folder: Path,
        milestones: Mapping[int, int | None] | None = None,
        shared: Path | None = None,
        start: StartFile | None = None,
        sample: int | None = None,
    ) -> None:
        self.trainer = Trainer(config, corpus, start)
        self.shared = SharedPretraining(shared, self.trainer) if shared else None
        self.progress = Progress(budget=self.trainer.budget)
        self._folder = folder
        longest = self.trainer.config.in_effect("longest_answer")
        self._evaluator = cache(
            lambda size: Evaluator(corpus, corpus.dev.sample(size) if size else None, longest)
        )
        self._milestones, self._sample = milestones or {}, sample
        self._recent_speed: float | None = None
        self._warm = False
        if (folder / STATE).exists():
            state = TensorFile(folder / STATE, "pt")
            self.progress = state.header(Progress)
            self.trainer.resume(state.tensors())
        self._log = ScalarLog(folder / "tensorboard")
        self._clock = time.monotonic()
        self._save_due = self._clock + SAVE_SECONDS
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
        planned = self._planned()
        milestone = planned[0][0]
        timed_from = trainer.clock(), trainer.seen
        losses = [trainer.step()]
        if not self._warm:  # the first step sets up kernels and memory, and says nothing of speed
            losses[0].item()
            timed_from = trainer.clock(), trainer.seen
        while (
            trainer.seen < milestone
            and trainer.pretraining == pretraining
            and time.monotonic() < self._clock + seconds
        ):
            losses.append(trainer.step())

        loss = torch.stack(losses).mean().item()
        timed = 0 if pretraining else trainer.seen - timed_from[1]
        took, self._warm = trainer.clock() - timed_from[0], not pretraining
        self._recent_speed = timed / took if timed else self._recent_speed
        self._note(
            diverged=not math.isfinite(loss),
            timed_seconds=self.progress.timed_seconds + (took if timed else 0),
            timed_questions=self.progress.timed_questions + timed,
        )
        if self.progress.diverged:
            return
        if pretraining and not trainer.pretraining and self.shared:
            self.shared.give()
        phase = "pretraining" if pretraining else "train"
        self._log.add(trainer.seen, {f"{phase}/loss": loss, "train/learning_rate": trainer.rate})
        if trainer.seen >= milestone and not pretraining:
            self._evaluate_on(*(sample for due, sample in planned if due <= trainer.seen))
        elif time.monotonic() > self._save_due:
            self.save()

    def finish_within(self, seconds: float) -> None:
        """Move the end of the schedule so that, at the latest speed, it and the evaluations take
        so long. It never goes past the budget.
        """
        trainer = self.trainer
        if self._recent_speed and not self.progress.over:
            training = seconds - (len(self._planned()) + LEEWAY) * self.evaluation_seconds
            trainer.end_at(int(min(trainer.budget, trainer.seen + training * self._recent_speed)))
            end = trainer.end if trainer.end < trainer.budget else None
            self.progress = self.progress.model_copy(update={"end": end})

    def evaluate(self) -> None:
        """Score the averaged weights on dev, unless that is done, and keep them if the best yet."""
        self._evaluate_on(self._sample)

    def _planned(self) -> list[tuple[int, int | None]]:
        """The evaluations to come, in order, each with its sample."""
        trainer, epoch = self.trainer, len(self.trainer.corpus.train)
        usual = [(due, self._sample) for due in (*range(epoch, trainer.end, epoch), trainer.end)]
        planned = sorted([*self._milestones.items(), *usual], key=lambda each: each[0])
        return [(due, sample) for due, sample in planned if trainer.seen < due <= trainer.end]

    def _evaluate_on(self, *samples: int | None) -> None:
        before = self.progress.evaluations
        for evaluator in map(self._evaluator, samples):
            # Until pretraining is over, the head has learned nothing.
            known = [
                self.trainer.pretraining_budget,
                *(e.questions for e in self._trained(evaluator)),
            ]
            if not self.progress.diverged and self.trainer.seen > max(known):
                self._evaluate(evaluator)
        if self.progress.evaluations != before or self.progress.diverged:
            self.save()

    def evaluate_start(self) -> None:
        """Evaluate it before any training, unless that has begun."""
        if not self.trainer.seen and not self.progress.evaluations:
            self._evaluate(self._evaluator(None))

    def _trained(self, evaluator: Evaluator) -> list[Evaluation]:
        """The evaluations by this evaluator, after some training."""
        size, earlier = len(self.trainer.corpus.dev), self.progress.evaluations
        return [e for e in earlier if e.questions and (e.sample or size) == len(evaluator.split)]

    def _evaluate(self, evaluator: Evaluator) -> None:
        trainer, corpus, earlier = self.trainer, self.trainer.corpus, self.progress.evaluations
        self._clock = started = time.monotonic()
        probabilities = predict(trainer.average, evaluator.inputs)
        if not np.isfinite(probabilities).all():
            self._note(diverged=True)
            return
        evaluation = evaluator.evaluate(probabilities, trainer.seen)
        if not evaluation.sample and self._beats_checkpoint(evaluation):
            header = Header(
                config=trainer.config,
                corpus=corpus.manifest.fingerprint,
                vector_size=corpus.vector_size,
                evaluation=evaluation,
                start=trainer.start and trainer.start.record,
                task=corpus.manifest.task,
                code=named_code().only(trainer.config.own_layers).digests,
            )
            weights = {name: weight.numpy() for name, weight in trainer.learned().items()}
            Checkpoint(header, weights, probabilities).write(self._folder / CHECKPOINT)
        if trainer.seen >= trainer.end and not evaluation.sample:
            evaluator.by_article(probabilities).write(self._folder / ARTICLES)
        self._log.add(trainer.seen, {f"dev/{name}": getattr(evaluation, name) for name in _LOGGED})
        self._note(
            evaluations=(*earlier, evaluation),
            evaluation_seconds=(time.monotonic() - started)
            * len(corpus.dev)
            / len(evaluator.split),
            diverged=blew_up(evaluation, trainer.task_steps, evaluator.guessing_nll)
            or collapsed([*self._trained(evaluator), evaluation], evaluator.abstaining_f1),
        )

    @property
    def evaluation_seconds(self) -> float:
        """What an evaluation would take now, as far as is known."""
        progress, questions = self.progress, len(self.trainer.corpus.dev)
        share = (self._sample or questions) / questions
        if progress.evaluation_seconds or not progress.speed:
            return share * progress.evaluation_seconds
        # It costs a third of training, but in float32 and on whole contexts.
        return share * 0.7 * (1 + self.trainer.config.excerpt_share) * questions / progress.speed

    def save(self) -> None:
        started = time.monotonic()
        write_tensors(self._folder / STATE, self.trainer.state(), self.progress)
        now, self.saved_questions = time.monotonic(), self.trainer.seen
        self._save_due = now + max(SAVE_SECONDS, _SAVE_REST * (now - started))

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
