"""Which combinations of options make sense."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self, get_args

from qa_models.config.options.answering import PAPERS_LONGEST, AnsweringConfig
from qa_models.config.options.auto_values import FITTED, Profile
from qa_models.config.options.family import FamilyConfig
from qa_models.config.options.fields import spelled
from qa_models.config.options.model import ModelConfig
from qa_models.config.options.training import TrainingConfig

ENCODER_RATE = 5e-5  # at the size of BERT-base
ENCODER_BATCH = 24


class Combination(AnsweringConfig, TrainingConfig, ModelConfig, FamilyConfig):
    """Values that are each valid, but are not yet known to fit together."""

    def in_effect(self, name: str) -> Any:
        if name == "learning_rate" and self.sized_rate:
            return ENCODER_RATE
        if name == "batch_size" and (self.family, self.batch_size) == ("pretrained", "auto"):
            return ENCODER_BATCH
        if name == "longest_answer" and self.longest_answer == "auto":
            return PAPERS_LONGEST
        return super().in_effect(name)

    def fitted_to(self, data: Profile) -> Self:
        longest = data.longest_answer if self.longest_answer == "auto" else self.longest_answer
        return super().fitted_to(data).model_copy(update={"longest_answer": longest})

    @property
    def sized_rate(self) -> bool:
        """Whether the rate is left to the size of an encoder."""
        return (
            self.family == "pretrained" and not self.learning_rate and self.optimizer != "adadelta"
        )


NUMBER_OR_AUTO = (*FITTED, "longest_answer")
ARCHITECTURE = [name for name in ModelConfig.model_fields if name != "dropout"]
# The options that only one family has.
FAMILY_OF = {
    **dict.fromkeys(
        [*ARCHITECTURE, "pretraining", "pretraining_share", "pretraining_rate"], "word"
    ),
    **dict.fromkeys(
        ["dropped_layers", "frozen_layers", "frozen_embeddings", "inner_edges"], "pretrained"
    ),
}


class Need(NamedTuple):
    wording: str
    met: Callable[[Combination], bool]


def _uses(config: Combination, *kinds: str) -> bool:
    return any(stack.kind in kinds for stack in config.stacks)


def _has_blocks(config: Combination) -> bool:
    return any(stack.is_of_blocks for stack in config.stacks)


_FLOW = Need("layout=bidaf or qanet", lambda c: c.layout != "joint")
_CHARACTERS = Need("characters=true", lambda c: c.characters)
_ADAM = Need("optimizer=adam, adamw or muon", lambda c: c.optimizer != "adadelta")
_PRETRAINING = Need("pretraining other than none", lambda c: c.pretraining != "none")
_CONVOLUTION_BLOCKS = Need(
    "a contextual_encoder or modeling_encoder of conv_transformer or qanet",
    lambda c: _uses(c, "conv_transformer", "qanet"),
)

# What an option needs in order to have any effect. An option comes after those that it needs.
NEEDS = {
    "character_size": _CHARACTERS,
    "character_channels": _CHARACTERS,
    "character_kernel": _CHARACTERS,
    "character_dropout": _CHARACTERS,
    "dropout_mask": Need(
        "dropout or character_dropout above 0", lambda c: bool(c.dropout or c.character_dropout)
    ),
    "project_characters": _CHARACTERS,
    "sentence_features": Need("match_features=true", lambda c: c.match_features),
    "contextual_width": Need(
        "a contextual_encoder other than lstm", lambda c: c.contextual_encoder != "lstm"
    ),
    "contextual_shared": Need("contextual_layers above 1", lambda c: c.contextual_layers > 1),
    "modeling_encoder": _FLOW,
    "modeling_layers": _FLOW,
    "modeling_width": Need(
        "a modeling_encoder other than lstm", lambda c: c.modeling_encoder != "lstm"
    ),
    "modeling_shared": Need(
        "layout=bidaf or qanet, and modeling_layers above 1",
        lambda c: _FLOW.met(c) and c.modeling_layers > 1,
    ),
    "end_encoder": Need("layout=bidaf", lambda c: c.layout == "bidaf"),
    "positions": Need("a contextual_encoder or modeling_encoder of blocks", _has_blocks),
    "second_positions": _CONVOLUTION_BLOCKS,
    "stochastic_depth": _CONVOLUTION_BLOCKS,
    "block_norm": _CONVOLUTION_BLOCKS,
    "convolution": _FLOW,
    "convolution_kernel": Need("convolution other than none", lambda c: c.convolution != "none"),
    "convolution_to_output": Need(
        "convolution=after_attention and layout=bidaf",
        lambda c: c.convolution == "after_attention" and c.layout == "bidaf",
    ),
    "attention_start": _FLOW,
    "attention_highway": _FLOW,
    "activation": Need(
        "highway_layers, attention_highway, a convolution or an encoder of blocks",
        lambda c: (
            c.highway_layers > 0 or c.attention_highway or c.convolution != "none" or _has_blocks(c)
        ),
    ),
    "self_attention": _FLOW,
    "attention_heads": Need(
        "self_attention=true, or an encoder of blocks",
        lambda c: c.self_attention or _has_blocks(c),
    ),
    "question_pointer": _FLOW,
    "answerability_head": _FLOW,
    "sentence_check": Need("answerability_head=true", lambda c: c.answerability_head),
    "excerpt_tokens": Need("excerpt_share above 0", lambda c: c.excerpt_share > 0),
    "beta1": _ADAM,
    "beta2": _ADAM,
    "epsilon": _ADAM,
    "drop_factor": Need("drop_share above 0", lambda c: c.drop_share > 0),
    "pretraining_share": _PRETRAINING,
    "pretraining_rate": _PRETRAINING,
}
# These keep their values without their part, for the trials of a search that switch it on.
DORMANT = {
    *("character_size", "character_channels", "character_kernel", "dropout_mask"),
    *("convolution_kernel", "attention_heads", "beta1", "beta2", "pretraining_share"),
}


def lacking(name: str, config: Combination) -> str | None:
    """What an option needs, if it has no effect in this configuration."""
    if FAMILY_OF.get(name, config.family) != config.family:
        return f"family={FAMILY_OF[name]}, and this model is of family={config.family}"
    return NEEDS[name].wording if name in NEEDS and not NEEDS[name].met(config) else None


def misplaced(name: str, config: Combination) -> str | None:
    """The same, but only for an option that must then be at its default."""
    dormant = name in DORMANT and FAMILY_OF.get(name, config.family) == config.family
    return None if dormant or getattr(config, name) == default(name) else lacking(name, config)


def unsuited(before: Combination, after: Combination) -> list[str]:
    """The options whose values were for one optimizer, and would cripple the other."""
    decoupled = ("adamw", "muon")  # the others add their decay to the gradient, where it is strong
    changes = {
        "learning_rate": (before.optimizer == "adadelta") != (after.optimizer == "adadelta"),
        "weight_decay": before.optimizer in decoupled and after.optimizer not in decoupled,
    }
    return [name for name, changed in changes.items() if changed]


CONDITIONAL = [*(name for name in FAMILY_OF if name not in NEEDS), *NEEDS]


def default(name: str) -> object:
    return Combination.model_fields[name].default


def choices(name: str) -> tuple[object, ...]:
    """Every value of an option that is a switch or a name; nothing for a number."""
    kind = Combination.model_fields[name].annotation
    if name in NUMBER_OR_AUTO:
        return ()
    if kind is bool:
        return (False, True)
    parts = [value for part in get_args(kind) for value in get_args(part) or [part]]
    names = tuple(part for part in parts if isinstance(part, str))
    return (None, *names) if names and default(name) is None else names


def objections(config: Combination) -> Iterator[str]:
    """Each reason why these options do not fit together, naming the fields."""
    for name in CONDITIONAL:
        if need := misplaced(name, config):
            yield f"{name}={spelled(getattr(config, name))} needs {need}"
    if config.family == "pretrained" and config.start_from is None:
        yield "family=pretrained needs start_from, which --from sets"
    if config.convolution_kernel % 2 == 0:
        yield f"convolution_kernel must be odd, not {config.convolution_kernel}"
    if config.decay_share and config.drop_share:
        yield "decay_share and drop_share are two ways to end the schedule; set one of them to 0"
    if config.characters and config.character_channels < len(config.character_kernel):
        yield "character_channels must be at least the number of widths in character_kernel"
    if not config.project_characters and config.character_channels >= config.embedding_size:
        yield (
            f"with project_characters=false, character_channels ({config.character_channels}) "
            f"must be less than embedding_size ({config.embedding_size})"
        )
    for name, width in _attended_widths(config).items():
        if width % config.attention_heads:
            yield f"attention_heads ({config.attention_heads}) must divide {name} ({width})"


def _attended_widths(config: Combination) -> dict[str, int]:
    blocks = [stack for stack in config.stacks if stack.is_of_blocks]
    widths = {f"{stack.role}_width": stack.width for stack in blocks if stack.width}
    if config.self_attention or any(stack.width is None for stack in blocks):
        widths["twice hidden_size"] = config.width
    return widths
