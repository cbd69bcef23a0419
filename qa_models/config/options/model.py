"""The options of a word model's architecture."""

import re
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import Field, field_validator

from qa_models.config.options.fields import Options

BuiltIn = Literal["lstm", "conv_transformer", "qanet", "transformer"]
Encoder = BuiltIn | str  # or a user's own, as FILE:CLASS
ENCODER_FIELDS = ("contextual_encoder", "modeling_encoder", "end_encoder")
Kernel = Annotated[int, Field(ge=1, le=16)]


def is_own(kind: str) -> bool:
    return bool(re.fullmatch(r"\w[\w-]*:\w+", kind))


class Stack(NamedTuple):
    """The options of one encoder."""

    role: Literal["contextual", "modeling"]
    kind: Encoder
    layers: int
    width: int | None
    shared: bool

    @property
    def is_of_blocks(self) -> bool:
        return self.kind != "lstm" and not is_own(self.kind)


class ModelConfig(Options):
    """The architecture. The defaults are the word-only BiDAF baseline."""

    layout: Literal["bidaf", "qanet", "joint"] = "bidaf"
    """How the encoders and the pointers are wired together."""
    embedding_size: int = Field(100, ge=2, le=4096)
    """Width to which a token's word and character vectors are projected."""
    characters: bool = False
    """Add a CNN over each token's first 16 characters."""
    character_size: int = Field(64, ge=1, le=1024)
    """Width of a character's vector."""
    character_channels: int = Field(200, ge=1, le=4096)
    """Output channels of the character CNN, shared out among its kernels."""
    character_kernel: tuple[Kernel, ...] = Field((5,), min_length=1, max_length=16)
    """Characters in the CNN's window: one width up to 16, or several, as in `2,3,4`."""
    character_dropout: float | None = Field(None, ge=0, le=0.9)
    """Dropout on the characters' vectors. With `none`, the CNN's output gets `dropout` instead."""
    project_characters: bool = True
    """If false, the CNN's channels stand unprojected beside the projected word vector."""
    highway_layers: int = Field(2, ge=0, le=16)
    """Highway layers over the embedding."""
    match_features: bool = False
    """Tell each token whether, and how closely, the other side contains it."""
    sentence_features: bool = False
    """Also which matches are phrases or rare, and how much of the question each sentence has."""
    aligned_embeddings: bool = False
    """Give each token an attention summary of the other side's embeddings."""

    hidden_size: int = Field(100, ge=2, le=4096)
    """LSTM units per direction. Every encoder's output is twice as wide."""
    contextual_encoder: Encoder = "lstm"
    """The encoder before attention, shared by context and question."""
    contextual_layers: int = Field(1, ge=1, le=32)
    """Its depth, in LSTM layers or blocks."""
    contextual_width: int | None = Field(None, ge=2, le=4096, multiple_of=2)
    """A width of its own for its blocks, which a linear layer then follows."""
    contextual_shared: bool = False
    """Use one layer's weights at every depth."""
    modeling_encoder: Encoder = "lstm"
    """The encoder after attention."""
    modeling_layers: int = Field(2, ge=1, le=32)
    """Its depth, not counting the end pointer's layer."""
    modeling_width: int | None = Field(None, ge=2, le=4096, multiple_of=2)
    """A width of its own for its blocks, which a linear layer then follows."""
    modeling_shared: bool = False
    """Use one layer's weights at every depth."""
    end_encoder: Encoder | None = None
    """The one more layer that the end pointer reads. `none` means as `modeling_encoder`."""

    attention_heads: int = Field(4, ge=1, le=64)
    """Heads of every self-attention."""
    positions: Literal["sinusoidal", "learned"] = "sinusoidal"
    """The positional encoding of a block."""
    second_positions: bool = False
    """Add the positions again just before a block's self-attention."""
    stochastic_depth: float = Field(0, ge=0, le=0.9)
    """The chance of skipping a block's last sublayer in training. It rises from 0 at the first."""
    block_norm: bool = True
    """End each block with a LayerNorm."""
    activation: Literal["relu", "gelu"] = "relu"
    """In blocks, highway layers and the extra convolution."""

    convolution: Literal["none", "before_attention", "after_attention"] = "none"
    """An extra convolution over the tokens."""
    convolution_kernel: int = Field(5, ge=1, le=31)
    """Its width in tokens, an odd number."""
    convolution_to_output: bool = False
    """Give the pointers its output, in place of attention's own."""
    attention_start: Literal["random", "similar"] = "random"
    """Attention between question and context starts at random, or as a scaled dot product."""
    attention_highway: bool = False
    """Pass attention's output through a highway layer."""
    self_attention: bool = False
    """Let the context attend to itself after the modeling encoder."""
    residual: bool = False
    """Normalise the embedding, project attention's output down, and make LSTM layers residual."""

    span_head: Literal["independent", "conditional", "joint"] = "independent"
    """Start and end apart, the end given the start, or one distribution over spans."""
    question_pointer: bool = False
    """Add a bilinear term against the pooled question to both pointers."""
    answerability_head: bool = False
    """Score "no answer" with a network of its own, not as one more position."""
    sentence_check: bool = False
    """Let that network compare the question with the likely answer's own sentence."""
    dropout: float = Field(0.2, ge=0, le=0.9)
    """Dropout probability, in both families. An encoder's attention weights get none."""
    dropout_mask: Literal["element", "sequence"] = "element"
    """A mask for every position, or one for a whole sequence."""

    @field_validator("character_kernel", mode="before")
    @classmethod
    def _one_or_several(cls, widths: object) -> object:
        if isinstance(widths, str):
            return widths.split(",")
        return (widths,) if isinstance(widths, int) else widths

    @field_validator(*ENCODER_FIELDS)
    @classmethod
    def _built_in_or_own(cls, kind: str | None) -> str | None:
        if kind is not None and kind not in get_args(BuiltIn) and not is_own(kind):
            names = ", ".join(map(repr, get_args(BuiltIn)))
            raise ValueError(f"Input should be {names} or, for a class in mine.py, 'mine:CLASS'")
        return kind

    @property
    def own_layers(self) -> list[str]:
        return sorted({stack.kind for stack in self.stacks if is_own(stack.kind)})

    @property
    def width(self) -> int:
        return 2 * self.hidden_size

    @property
    def contextual(self) -> Stack:
        return Stack(
            "contextual",
            self.contextual_encoder,
            self.contextual_layers,
            self.contextual_width,
            self.contextual_shared,
        )

    @property
    def modeling(self) -> Stack:
        return Stack(
            "modeling",
            self.modeling_encoder,
            self.modeling_layers,
            self.modeling_width,
            self.modeling_shared,
        )

    @property
    def end(self) -> Stack:
        return Stack("modeling", self.end_encoder or self.modeling_encoder, 1, None, shared=False)

    @property
    def stacks(self) -> list[Stack]:
        """The encoders that a context passes through, in order."""
        return {
            "bidaf": [self.contextual, self.modeling, self.end],
            "qanet": [self.contextual, *3 * [self.modeling]],
            "joint": [self.contextual],
        }[self.layout]
