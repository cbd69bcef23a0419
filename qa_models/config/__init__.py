"""The one description of a model and its training. Everything else derives from it."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Self

from pydantic import ValidationError, model_validator

from qa_models.config.fields import spelled
from qa_models.config.model import ModelConfig
from qa_models.config.rules import NEEDS, Combination, default, objections
from qa_models.config.training import TrainingConfig
from qa_models.errors import InputError, first_problem

__all__ = ["Config", "ModelConfig", "TrainingConfig", "listed"]


class Config(Combination):
    """All options, under flat names. One that exists makes sense."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        for objection in objections(self):
            raise ValueError(objection)
        return self

    def changed(self, changes: Mapping[str, object], *, where_apt: bool = False) -> "Config":
        """A checked copy. Values may be text, as they are on a command line.

        A part that the changes remove takes its options with it. A change to an absent part is
        refused or, with `where_apt`, left out.
        """
        for name in changes:
            if name not in Config.model_fields:
                close = get_close_matches(name, Config.model_fields, n=1)
                hint = f"did you mean {close[0]}?" if close else "docs/options.md lists them"
                raise InputError(f"unknown option {name!r}; {hint}")
        values = {
            name: None if value == "none" and default(name) is None else value
            for name, value in changes.items()
        }
        try:
            draft = Combination.model_validate(dict(self) | values)
            for name, need in NEEDS.items():
                if (where_apt or name not in changes) and not need.met(draft):
                    draft = draft.model_copy(update={name: default(name)})
            return Config.model_validate(dict(draft))
        except ValidationError as error:
            problem = error.errors()[0]
            given = f", not {problem['input']!r}" if problem["loc"] else ""
            raise InputError(first_problem(error) + given) from None

    def differences(self, other: "Config") -> dict[str, object]:
        """Our values of the options on which `other` differs."""
        return {name: value for name, value in self if value != getattr(other, name)}


def listed(values: Mapping[str, object]) -> str:
    """Options as `--set` takes them."""
    return " ".join(f"{name}={spelled(value)}" for name, value in values.items())
