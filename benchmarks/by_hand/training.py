"""`transformers`' own Trainer, with dynamic padding and length grouping, for a set time."""

import random
import tempfile
import time
from collections.abc import Sequence
from typing import Any

from transformers import (
    AutoModelForQuestionAnswering,
    AutoTokenizer,
    DataCollatorWithPadding,
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    set_seed,
)

from benchmarks.by_hand.answering import windows
from qa_models.data.readers.answer_offsets import place_answers
from qa_models.data.readers.questions import Question
from qa_models.runtime.hardware import best_device, has_bfloat16

WARMUP_SHARE = 0.08


def features(tokenizer: Any, questions: Sequence[Question]) -> list[dict[str, Any]]:
    """A window that lacks any part of the answer points at its first token."""
    rows, questions = [], place_answers(questions).questions
    for number, inputs, first, offsets in windows(tokenizer, questions):
        start = end = 0
        for answer in questions[number].answers[:1]:
            at = answer.answer_start
            if at is not None and offsets[0][0] <= at <= offsets[-1][1] - len(answer.text):
                start = first + sum(stop <= at for _, stop in offsets)
                end = first + sum(begin < at + len(answer.text) for begin, _ in offsets) - 1
        rows.append({**inputs, "start_positions": start, "end_positions": end})
    return rows


class _OnTheClock(TrainerCallback):
    """A linear warm-up and decay that end with the time, so that none of it is wasted."""

    def __init__(self, rate: float, seconds: float) -> None:
        self._rate, self._seconds = rate, seconds

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._start = time.process_time()

    def on_step_begin(self, args: Any, state: Any, control: Any, **objects: Any) -> None:
        spent = (time.process_time() - self._start) / self._seconds
        share = max(0, min(spent / WARMUP_SHARE, (1 - spent) / (1 - WARMUP_SHARE)))
        for group in objects["optimizer"].param_groups:
            group["lr"] = self._rate * share
        control.should_training_stop = spent >= 1


def fine_tune(
    name: str, questions: Sequence[Question], seconds: float, rate: float, batch: int, seed: int
) -> tuple[Any, Any, int]:
    """The model, its tokenizer and the windows seen. The time is the processor's, and counts
    neither loading nor tokenising.
    """
    set_seed(seed)
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForQuestionAnswering.from_pretrained(name, num_labels=2)
    rows = features(tokenizer, random.sample(questions, len(questions)))
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=batch,
            num_train_epochs=1000,
            lr_scheduler_type="constant",
            weight_decay=0.01,
            bf16=has_bfloat16(best_device()),
            use_cpu=best_device().type == "cpu",
            train_sampling_strategy="group_by_length",
            save_strategy="no",
            logging_strategy="no",
            disable_tqdm=True,
            seed=seed,
        )
        trainer = Trainer(
            model,
            arguments,
            DataCollatorWithPadding(tokenizer, pad_to_multiple_of=8),
            rows,
            callbacks=[_OnTheClock(rate, seconds)],
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return model, tokenizer, trainer.state.global_step * batch
