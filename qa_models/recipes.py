"""Named values of the configuration."""

from qa_models.config import Config
from qa_models.errors import InputError

_FAST = Config(
    embedding_size=128,
    characters=True,
    character_size=16,
    character_channels=64,
    highway_layers=0,
    match_features=True,
    aligned_embeddings=True,
    hidden_size=64,
    residual=True,
    question_pointer=True,
    answerability_head=True,
    dropout=0.1,
    dropout_mask="sequence",
    epochs=4,
    batch_size=32,
    # SQuAD 2.0 was built with a third unanswerable in training, and half in dev and test.
    unanswerable_weight=2,
    optimizer="adamw",
    warmup_steps=200,
    decay_share=0.6,
    gradient_clip=1,
    ema_decay=0.998,
)

RECIPES = {
    "bidaf": Config(),
    "fast": _FAST,
    "tiny": _FAST.changed(
        {
            "embedding_size": 32,
            "character_size": 8,
            "character_channels": 16,
            "hidden_size": 16,
            "modeling_layers": 1,
            "attention_heads": 2,
            "dropout": 0.05,
            "unanswerable_weight": 1,
            "warmup_steps": 20,
            "ema_decay": 0.95,
        }
    ),
}


def recipe(name: str) -> Config:
    if name not in RECIPES:
        raise InputError(f"unknown recipe {name!r}; choose from {', '.join(RECIPES)}")
    return RECIPES[name]
