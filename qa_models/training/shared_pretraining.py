"""Pretraining results that trials with the same set-up share, through a folder."""

import hashlib
import json
from pathlib import Path

from filelock import FileLock, Timeout

from qa_models.errors import InputError
from qa_models.files.storage import Stored, lock_of
from qa_models.files.tensors import TensorFile, write_tensors
from qa_models.training.trainer import Trainer

# Pretraining reads none of these. Any other option, a new one too, makes a different set-up.
TASK_OPTIONS = {
    *("end_encoder", "span_head", "question_pointer", "answerability_head"),
    *("sentence_check", "excerpt_share", "excerpt_tokens"),
    *("convolution_to_output", "unanswerable_weight", "soft_loss_weight"),
    *("optimizer", "learning_rate", "weight_decay", "beta1", "beta2", "epsilon"),
    *("gradient_centralisation", "gradient_clip", "ema_decay"),
    *("rate_scale", "warmup_steps", "warmup_share", "decay_share", "drop_share", "drop_factor"),
    *("longest_answer", "passages"),
    *("epochs", "pretraining_share"),  # they count only through the number of questions
}


def setup_of(trainer: Trainer) -> str:
    """A name for everything that the result of this trainer's pretraining depends on."""
    options = trainer.config.model_dump(exclude=TASK_OPTIONS, exclude_defaults=True)
    setup = [options, trainer.pretraining_budget, trainer.corpus.manifest.fingerprint]
    return hashlib.sha256(json.dumps(setup, sort_keys=True).encode()).hexdigest()[:20]


class SharedPretraining:
    """Whoever holds the claim pretrains. The system frees it if that process dies."""

    def __init__(self, folder: Path, trainer: Trainer) -> None:
        self._trainer = trainer
        self.path = folder / f"{setup_of(trainer)}.safetensors"
        self._lock = FileLock(lock_of(self.path), thread_local=False)

    def claim(self, seconds: float) -> bool:
        """Wait so long for the claim, unless it is ours already."""
        if not self._lock.is_locked:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(timeout=seconds)
            except Timeout:
                return False
        return True

    def take(self) -> bool:
        """If there is a sound result, go on from it and give the claim up."""
        try:
            pretrained = TensorFile(self.path, "pt").tensors()
        except InputError:
            return False
        self._trainer.adopt(pretrained)
        self.release()
        return True

    def give(self) -> None:
        write_tensors(self.path, self._trainer.pretrained(), Stored())
        self.release()

    def release(self) -> None:
        self._lock.release()
