"""Giving a run of formats 1 to 4 the recipes that it began with, which it only numbered."""

import json
from collections.abc import Mapping
from pathlib import Path

from qa_models.config import Config
from qa_models.config.start import Start, recipe_key

_AUTO: dict[str, object] = dict.fromkeys(
    ("batch_size", "warmup_steps", "unanswerable_weight"), "auto"
)
# What each number changed in a word model that was trained further.
_REFITTED = {3: _AUTO, 4: _AUTO | {"longest_answer": "auto", "passages": 8}}


def recipes_of(edition: int, starts: Mapping[str, Start]) -> dict[str, Config]:
    """The published recipes are left out, as they never change."""
    stored = json.loads(Path(__file__).with_suffix(".json").read_bytes()).get(str(edition), {})
    changes = {"pretraining": "none", **_REFITTED.get(edition, {})}
    return {name: Config.model_validate(fields) for name, fields in stored.items()} | {
        recipe_key(name): start.config.changed(changes)
        for name, start in starts.items()
        if start.config
    }
