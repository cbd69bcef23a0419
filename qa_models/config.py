"""The one description of a model and its training. Everything else derives from it."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from qa_models.errors import InputError, first_problem

Encoder = Literal["lstm", "conv_transformer", "qanet"]


class _Options(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class ModelConfig(_Options):
    """The architecture. The defaults are the word-only BiDAF baseline."""

    embedding_size: int = Field(100, ge=2, le=4096)
    """Width to which a token's word and character vectors are projected."""
    characters: bool = False
    """Add a CNN over each token's first 16 characters."""
    character_size: int = Field(64, ge=1, le=1024)
    """Width of a character's vector."""
    character_channels: int = Field(200, ge=1, le=4096)
    """Output channels of the character CNN."""
    character_kernel: int = Field(5, ge=1, le=16)
    """Characters in the CNN's window."""
    highway_layers: int = Field(2, ge=0, le=16)
    """Highway layers over the embedding."""
    match_features: bool = False
    """Tell each token whether, and how closely, the other side contains it."""
    aligned_embeddings: bool = False
    """Give each token an attention summary of the other side's embeddings."""
    hidden_size: int = Field(100, ge=2, le=4096)
    """LSTM units per direction. Every encoder's output is twice as wide."""
    contextual_encoder: Encoder = "lstm"
    """Before attention, shared by both sides: `lstm`, `conv_transformer` or `qanet`."""
    contextual_layers: int = Field(1, ge=1, le=32)
    """Its depth, in LSTM layers or blocks."""
    modeling_encoder: Encoder = "lstm"
    """After attention, with the same choices."""
    modeling_layers: int = Field(2, ge=1, le=32)
    """Its depth, not counting the one more layer that the end pointer reads."""
    attention_heads: int = Field(4, ge=1, le=64)
    """Self-attention heads in a `conv_transformer` or `qanet` block."""
    convolution: Literal["none", "before_attention", "after_attention"] = "none"
    """An extra convolution with a ReLU: `none`, `before_attention` or `after_attention`."""
    convolution_kernel: int = Field(5, ge=1, le=31)
    """Its width in tokens, an odd number."""
    residual: bool = False
    """Normalise the embedding, project attention's output down, and make LSTM layers residual."""
    question_pointer: bool = False
    """Add a bilinear term against the pooled question to both pointers."""
    answerability_head: bool = False
    """Score "no answer" with a network of its own, not as one more position."""
    dropout: float = Field(0.2, ge=0, le=0.9)
    """Dropout probability."""
    dropout_mask: Literal["element", "sequence"] = "element"
    """A mask for every position (`element`), or one for a whole `sequence`."""

    @property
    def width(self) -> int:
        return 2 * self.hidden_size

    @model_validator(mode="after")
    def _shapes_fit(self) -> Self:
        if self.convolution_kernel % 2 == 0:
            raise ValueError(f"convolution_kernel must be odd, not {self.convolution_kernel}")
        encoders = {self.contextual_encoder, self.modeling_encoder}
        if encoders != {"lstm"} and self.width % self.attention_heads:
            raise ValueError(
                f"attention_heads ({self.attention_heads}) must divide "
                f"twice hidden_size ({self.width})"
            )
        return self


class TrainingConfig(_Options):
    """How a model is trained. The defaults are the baseline's."""

    epochs: float = Field(30, gt=0, le=10_000)
    """The budget, in passes over the training questions, pretraining included."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the weights, the dropout and the order of the data."""
    batch_size: int = Field(64, ge=1, le=4096)
    """Questions in a step."""
    unanswerable_weight: float = Field(1, gt=0, le=100)
    """What an unanswerable question counts for in the loss. An answerable one counts for 1."""
    optimizer: Literal["adadelta", "adam", "adamw"] = "adadelta"
    """`adadelta`, `adam` or `adamw`."""
    learning_rate: float | None = Field(None, gt=0)
    """The peak rate. `none` means 0.5 for Adadelta and 0.002 for the others."""
    weight_decay: float | None = Field(None, ge=0)
    """Decay of weight matrices. `none` means 0.05 for AdamW and 0 for the others."""
    beta1: float = Field(0.9, ge=0, lt=1)
    """Adam's and AdamW's first moment."""
    beta2: float = Field(0.98, ge=0, lt=1)
    """Their second moment."""
    warmup_steps: int = Field(0, ge=0)
    """Steps over which the rate rises from zero."""
    decay_share: float = Field(0, ge=0, le=1)
    """The last share of the budget, over which the rate falls linearly to zero."""
    gradient_clip: float = Field(5, gt=0)
    """The largest norm of a step's gradient."""
    ema_decay: float = Field(0.999, ge=0, lt=1)
    """Decay of the moving average of the weights, which is what is evaluated and kept."""
    pretraining: Literal["none", "context"] = "none"
    """`none`, or `context`: first restore contexts in which 1 to 5 words were replaced."""
    pretraining_share: float = Field(0.02, gt=0, le=0.4)
    """The share of the budget that pretraining takes."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of training: `float32`, `bfloat16`, or `auto` for bfloat16 where the hardware has it."""


class Config(TrainingConfig, ModelConfig):
    """All options, under flat names."""

    def changed(self, changes: Mapping[str, object]) -> "Config":
        """A checked copy. Values may be text, as they are on a command line."""
        for name in changes:
            if name not in Config.model_fields:
                close = get_close_matches(name, Config.model_fields, n=1)
                hint = f"did you mean {close[0]}?" if close else "docs/options.md lists them"
                raise InputError(f"unknown option {name!r}; {hint}")
        values = {
            name: None if value == "none" and Config.model_fields[name].default is None else value
            for name, value in changes.items()
        }
        try:
            return Config.model_validate(self.model_dump() | values)
        except ValidationError as error:
            problem = error.errors()[0]
            given = f", not {problem['input']!r}" if problem["loc"] else ""
            raise InputError(first_problem(error) + given) from None

    def differences(self, other: "Config") -> dict[str, object]:
        """Our values of the options on which `other` differs."""
        return {name: value for name, value in self if value != getattr(other, name)}
