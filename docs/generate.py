"""Rewrite the generated lists of docs/ from the configuration and the recipes: `make docs`."""

import re
from pathlib import Path
from typing import get_args

from qa_models.config import Config, listed
from qa_models.config.options.answering import AnsweringConfig
from qa_models.config.options.family import FamilyConfig
from qa_models.config.options.fields import Options, spelled
from qa_models.config.options.model import ENCODER_FIELDS, ModelConfig
from qa_models.config.options.training import TrainingConfig
from qa_models.config.recipes import RECIPES
from qa_models.config.rules import NEEDS, NUMBER_OR_AUTO, choices

FOLDER = Path(__file__).parent
_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<", "multiple_of": "a multiple of "}


def _allowed(name: str) -> str:
    field = Config.model_fields[name]
    if field.annotation is bool:
        return ""
    if named := choices(name):
        own = ", [`FILE:CLASS`](layers.md)" * (name in ENCODER_FIELDS)
        return ", ".join(f"`{spelled(choice)}`" for choice in named) + own
    if name in NUMBER_OR_AUTO:  # the limits are on one side of a union
        field = get_args(get_args(field.annotation)[0])[1]
    return "`auto`, " * (name in NUMBER_OR_AUTO) + ", ".join(
        f"{sign}{spelled(getattr(limit, bound))}"
        for limit in field.metadata
        for bound, sign in _BOUNDS.items()
        if hasattr(limit, bound)
    )


def _options(group: type[Options]) -> str:
    lines = []
    for name, field in group.model_fields.items():
        allowed = f" ({values})" if (values := _allowed(name)) else ""
        need = f" Needs {NEEDS[name].wording}." if name in NEEDS else ""
        lines.append(f"- `{name}={spelled(field.default)}`{allowed}: {field.description}{need}")
    return "\n".join(lines)


def _recipes() -> str:
    """Each as the fewest settings that turn an earlier one into it."""
    lines: list[str] = []
    earlier: dict[str, Config] = {}
    for name, entry in RECIPES.items():
        changes = {other: entry.config.differences(config) for other, config in earlier.items()}
        nearest = min(changes, key=lambda other: len(changes[other]), default=None)
        settings = f" It is `{nearest}` with `{listed(changes[nearest])}`." if nearest else ""
        lines.append(f"- `{name}`: {entry.summary}.{settings}")
        earlier[name] = entry.config
    return "\n".join(lines)


def regenerated(page: str) -> str:
    """With what lies between `<!-- generated: NAME -->` and `<!-- end -->` made afresh."""
    tables = {
        "family options": _options(FamilyConfig),
        "model options": _options(ModelConfig),
        "training options": _options(TrainingConfig),
        "answering options": _options(AnsweringConfig),
        "recipes": _recipes(),
    }
    return re.sub(
        r"(<!-- generated: ([a-z ]+) -->).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n{tables[found[2]]}\n{found[3]}",
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for path in FOLDER.glob("*.md"):
        path.write_text(regenerated(path.read_text(encoding="utf-8")), encoding="utf-8")
