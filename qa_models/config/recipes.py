"""Named values of the configuration: the rows of the two source reports, and our own."""

from typing import NamedTuple

from qa_models.config import Config
from qa_models.config.options.answering import USUALLY_READ
from qa_models.config.options.auto_values import FITTED
from qa_models.errors import InputError


class Published(NamedTuple):
    """A report's dev figures, after up to 30 epochs, on the 5,951 questions that it scores."""

    avna: float
    em: float
    f1: float
    speed: float | None = None  # the second report's "It/s", on its own GPU


class Recipe(NamedTuple):
    summary: str
    config: Config
    published: Published | None = None


_BIDAF = Config()

# The first report.
_CHAR = _BIDAF.changed({"characters": True, "embedding_size": 200})
_CONV = {"convolution": "after_attention"}
_CHAR_TRANSFORMER = _CHAR.changed(
    {"contextual_encoder": "conv_transformer", "contextual_width": 200, "block_norm": False}
)
_CHAR_TRANSFORMER_MODELING = _CHAR.changed(
    {
        "modeling_encoder": "conv_transformer",
        "modeling_layers": 1,
        "modeling_width": 800,
        "block_norm": False,
        "end_encoder": "lstm",
    }
)
_PRETRAINED = _CHAR.changed(
    {
        **_CONV,
        "pretraining": "context",
        "pretraining_share": 0.1,
        "drop_share": 0.013,  # its last 50,000 questions of 3.9 million
    }
)
_TRANSFORMER = Config(
    layout="joint",
    embedding_size=200,
    highway_layers=0,
    contextual_encoder="transformer",
    contextual_layers=4,
)

# The second report.
_CHAR_SMALL = Config(
    characters=True,
    character_channels=20,
    character_dropout=0.05,
    project_characters=False,
    batch_size=32,
)
_WIDE = _CHAR_SMALL.changed({"embedding_size": 500, "character_channels": 200})
_QANET = _WIDE.changed(
    {
        "layout": "qanet",
        "hidden_size": 64,
        "contextual_encoder": "qanet",
        "modeling_encoder": "qanet",
        "modeling_layers": 7,
        "attention_heads": 8,
        "stochastic_depth": 0.1,
        "block_norm": False,
        "dropout": 0.1,
        "optimizer": "adam",
        "learning_rate": 1e-3,
        "weight_decay": 3e-7,
        "beta1": 0.8,
        "beta2": 0.999,
        "epsilon": 1e-7,
        "warmup_steps": 2000,
        "ema_decay": 0.9999,
    }
)
_MODIFIED = _QANET.changed(
    {
        "optimizer": "adamw",
        "beta1": 0.9,
        "gradient_centralisation": True,
        "stochastic_depth": 0,
        "second_positions": True,
    }
)

# Ours, which suit themselves to the data and to the length of the run.
ADAPTIVE = FITTED | {"longest_answer": "auto", "passages": USUALLY_READ}
_FAST = Config(
    embedding_size=128,
    characters=True,
    character_size=16,
    character_channels=64,
    highway_layers=0,
    match_features=True,
    sentence_features=True,
    hidden_size=64,
    attention_start="similar",
    residual=True,
    answerability_head=True,
    sentence_check=True,
    dropout=0.15,
    dropout_mask="sequence",
    epochs=4,
    excerpt_share=0.85,
    optimizer="adamw",
    decay_share=0.6,
    gradient_clip=1,
    ema_decay=0.998,
).changed(ADAPTIVE)
_TINY = _FAST.changed(
    {
        "embedding_size": 32,
        "character_size": 8,
        "character_channels": 16,
        "sentence_features": False,
        "aligned_embeddings": True,
        "hidden_size": 16,
        "modeling_layers": 1,
        "attention_heads": 2,
        "attention_start": "random",
        "question_pointer": True,
        "sentence_check": False,
        "dropout": 0.05,
        "excerpt_share": 0,
        "ema_decay": 0.95,
    }
)
_FINE_TUNED = Config(
    family="pretrained",
    start_from="cross-encoder/nli-deberta-v3-xsmall",
    inner_edges=True,
    dropout=0,
    epochs=2,
    batch_size="auto",
    excerpt_share=0.85,
    unanswerable_weight=1.2,
    optimizer="adamw",
    weight_decay=0.01,
    gradient_clip=1,
    warmup_share=0.08,
    decay_share=0.92,
    ema_decay=0,
    longest_answer="auto",
    passages=USUALLY_READ,
)

RECIPES = {
    "bidaf": Recipe("The word-only baseline", _BIDAF, Published(68.46, 57.81, 61.39, 211.99)),
    "transformer": Recipe(
        "A plain Transformer with multiplicative decoders",
        _TRANSFORMER,
        Published(52.76, 51.36, 51.25),
    ),
    "bidaf-char": Recipe("bidaf with a character CNN", _CHAR, Published(70.02, 60.04, 63.63)),
    "bidaf-char-transformer": Recipe(
        "bidaf-char with a Convolution-Transformer before attention",
        _CHAR_TRANSFORMER,
        Published(69.82, 60.36, 63.77),
    ),
    "bidaf-char-transformer-modeling": Recipe(
        "bidaf-char with a Convolution-Transformer after attention",
        _CHAR_TRANSFORMER_MODELING,
        Published(67.42, 57.12, 60.37),
    ),
    "bidaf-conv": Recipe(
        "bidaf with a convolution after attention",
        _BIDAF.changed(_CONV),
        Published(67.01, 56.78, 60.13),
    ),
    "bidaf-char-conv": Recipe(
        "bidaf-char with that convolution", _CHAR.changed(_CONV), Published(71.10, 60.66, 64.39)
    ),
    "bidaf-char-transformer-conv": Recipe(
        "bidaf-char-transformer with that convolution",
        _CHAR_TRANSFORMER.changed(_CONV),
        Published(69.84, 60.14, 63.75),
    ),
    "bidaf-char-conv-pretrain": Recipe(
        "bidaf-char-conv, pretrained, with a late drop in the rate",
        _PRETRAINED,
        Published(71.48, 61.55, 64.97),
    ),
    "bidaf-char-small": Recipe(
        "bidaf with 80 word and 20 character features",
        _CHAR_SMALL,
        Published(68.74, 59.03, 62.35, 207.47),
    ),
    "bidaf-big": Recipe(
        "A wider, deeper bidaf with QANet's embedding",
        _WIDE.changed({"hidden_size": 150, "contextual_layers": 2}),
        Published(69.47, 59.84, 63.09, 93.41),
    ),
    "qanet": Recipe("The original QANet", _QANET, Published(62.39, 56.85, 58.69, 103.88)),
    "qanet-modified-1": Recipe(
        "AdamW, centralised gradients, second positions, no stochastic depth",
        _MODIFIED,
        Published(70.77, 60.31, 64.04, 103.99),
    ),
    "qanet-modified-2": Recipe(
        "qanet-modified-1 with GELU and a highway after attention",
        _MODIFIED.changed({"activation": "gelu", "attention_highway": True}),
        Published(72.17, 61.54, 65.38, 95.25),
    ),
    "fast": Recipe("Ours, for the best score per unit of compute", _FAST),
    "pretrained": Recipe("Ours, for fine-tuning the encoder that --from names", _FINE_TUNED),
    "tiny": Recipe("A small relative of fast, for the demo and the tests", _TINY),
}
PUBLISHED = {name: entry.published for name, entry in RECIPES.items() if entry.published}


def recipe(name: str) -> Config:
    if name not in RECIPES:
        raise InputError(f"unknown recipe {name!r}; choose from {', '.join(RECIPES)}")
    return RECIPES[name].config
