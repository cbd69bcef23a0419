"""The options of training."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from qa_models.config.options.auto_values import (
    FITTED,
    IN_A_LONG_RUN,
    LONGEST_WARMUP,
    Profile,
    largest_batch,
)
from qa_models.config.options.fields import Options

# A rate that suits one optimizer is useless to another, so a change of optimizer brings its own.
_USUAL = {
    "learning_rate": {"adadelta": 0.5, "adam": 2e-3, "adamw": 2e-3, "muon": 2e-3},
    "weight_decay": {"adadelta": 0.0, "adam": 0.0, "adamw": 0.05, "muon": 0.1},
}


class TrainingConfig(Options):
    """How a model is trained. The defaults are the baseline's."""

    epochs: float = Field(30, gt=0, le=10_000)
    """The budget, in passes over the training questions, pretraining included."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the weights, the dropout and the order of the data."""
    batch_size: Annotated[int, Field(ge=1, le=4096)] | Literal["auto"] = 64
    """Questions in a batch. `auto` is 64, or 24 for an encoder, but fewer in a short run."""
    accumulation: int = Field(1, ge=1, le=256)
    """Batches whose gradients are averaged for one step."""
    excerpt_share: float = Field(0, ge=0, le=1)
    """The share of steps that read only a context's answer and the sentences like its question."""
    excerpt_tokens: int = Field(64, ge=8, le=1000)
    """The length of such an excerpt, in words or in an encoder's own tokens."""
    unanswerable_weight: Annotated[float, Field(gt=0, le=100)] | Literal["auto"] = 1.0
    """What an unanswerable question counts for. `auto` is 2 if dev has far more of them, or 1."""
    soft_loss_weight: float = Field(0, ge=0, le=100)
    """Weight of a penalty on the expected number of words wrongly in or out of the answer."""

    optimizer: Literal["adadelta", "adam", "adamw", "muon"] = "adadelta"
    """Each has its own usual rate and decay. Muon leaves all but large matrices to AdamW."""
    learning_rate: float | None = Field(None, gt=0)
    """The peak rate. `none` is 0.5 for Adadelta; else 0.002, or what suits an encoder's size."""
    rate_scale: float = Field(1, gt=0, le=100)
    """Multiplies that rate, so that one axis suits models whose usual rates differ."""
    weight_decay: float | None = Field(None, ge=0)
    """Decay of weight matrices. `none` means 0.05 for AdamW, 0.1 for Muon and 0 for the others."""
    beta1: float = Field(0.9, ge=0, lt=1)
    """Adam's and AdamW's first moment."""
    beta2: float = Field(0.98, ge=0, lt=1)
    """Their second moment."""
    epsilon: float = Field(1e-8, gt=0, le=1)
    """Added to the denominator of their step."""
    gradient_centralisation: bool = False
    """Subtract from the gradient of each output unit's weights its mean."""
    gradient_clip: float = Field(5, gt=0)
    """The largest norm of a step's gradient."""

    warmup_steps: Annotated[int, Field(ge=0)] | Literal["auto"] = 0
    """Steps after any pretraining in which the rate rises. `auto` is a tenth, or 200 if fewer."""
    warmup_share: float = Field(0, ge=0, le=1)
    """The same as a share of the budget. With both, the slower rise holds."""
    decay_share: float = Field(0, ge=0, le=1)
    """The last share of the budget, over which the rate falls linearly to zero."""
    drop_share: float = Field(0, ge=0, le=1)
    """The last share of the budget, for which the rate drops at once. Not with `decay_share`."""
    drop_factor: float = Field(0.2, gt=0, lt=1)
    """What the drop multiplies the rate by."""
    ema_decay: float = Field(0.999, ge=0, lt=1)
    """Decay of the moving average of the weights, which is what is evaluated and kept."""

    pretraining: Literal["none", "context", "context_and_question"] = "none"
    """First learn to restore these texts after 1 to 5 of their words were replaced."""
    pretraining_share: float = Field(0.02, gt=0, le=0.4)
    """The share of the budget that pretraining takes."""
    pretraining_rate: float = Field(1e-3, gt=0)
    """The rate of pretraining's own optimizer, AdamW."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of training. `auto` is bfloat16 where the hardware has it."""

    @property
    def step_size(self) -> int:
        """Questions in a step."""
        return self.in_effect("batch_size") * self.accumulation

    def in_effect(self, name: str) -> Any:
        """An option's value or, if it leaves that open, what the optimizer or a long run has."""
        value = getattr(self, name)
        if value == "auto":
            return IN_A_LONG_RUN.get(name, value)
        return _USUAL[name][self.optimizer] if value is None and name in _USUAL else value

    def ema_decay_at(self, step: float) -> float:
        """It starts low, so the average covers about the last tenth of a run, however short."""
        return min(self.ema_decay, (1 + step) / (10 + step))

    def budget(self, questions: int) -> int:
        """The training questions that a model may see, if an epoch has so many."""
        return math.ceil(self.epochs * questions)

    def fitted_to(self, data: Profile) -> Self:
        """With a number for each `auto` that depends on the data or the length of the run."""
        values = {name: self.in_effect(name) for name in FITTED}
        per_batch = self.budget(data.questions) / self.accumulation
        if self.batch_size == "auto":
            values["batch_size"] = min(values["batch_size"], largest_batch(per_batch))
        if self.warmup_steps == "auto":
            longest = int(LONGEST_WARMUP * per_batch / values["batch_size"])
            values["warmup_steps"] = min(values["warmup_steps"], longest)
        if self.unanswerable_weight == "auto" and not data.too_few_unanswerable:
            values["unanswerable_weight"] = 1.0
        return self.model_copy(update=values)
