"""The one description of a model and its training. Everything else derives from it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from pydantic import ValidationError, model_validator

from qa_models.config.options.fields import spelled
from qa_models.config.options.model import ModelConfig
from qa_models.config.options.training import TrainingConfig
from qa_models.config.rules import (
    CONDITIONAL,
    Combination,
    default,
    misplaced,
    objections,
    unsuited,
)
from qa_models.errors import InputError, first_problem, unknown

__all__ = ["Config", "ModelConfig", "TrainingConfig", "listed", "parsed"]


class Config(Combination):
    """All options, under flat names. One that exists makes sense."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        for objection in objections(self):
            raise ValueError(objection)
        return self

    def changed(self, changes: Mapping[str, object], *, where_apt: bool = False) -> "Config":
        """A checked copy. Values may be text, as they are on a command line.

        A part that the changes remove takes its options with it, and an optimizer its rate. A
        change to an absent part is refused or, with `where_apt`, left out.
        """
        draft = self.drafted(changes, where_apt=where_apt)
        with _refusing():
            return Config.model_validate(dict(draft))

    def drafted(self, changes: Mapping[str, object], *, where_apt: bool = False) -> Combination:
        """As `changed`, but the options need not yet fit together."""
        with _refusing():
            draft = Combination.model_validate(dict(self) | _known(changes))
        usual = {name: None for name in unsuited(self, draft) if name not in changes}
        draft = draft.model_copy(update=usual)
        for name in CONDITIONAL:
            if (where_apt or name not in changes) and misplaced(name, draft):
                draft = draft.model_copy(update={name: default(name)})
        return draft

    def differences(self, other: "Config") -> dict[str, object]:
        """Our values of the options on which `other` differs."""
        return {name: value for name, value in self if value != getattr(other, name)}


def parsed(name: str, text: str) -> object:
    """One option's value, whatever the others are."""
    with _refusing():
        return getattr(Combination.model_validate(_known({name: text})), name)


def _known(changes: Mapping[str, object]) -> dict[str, object]:
    for name in changes:
        if name not in Config.model_fields:
            raise unknown("option", name, Config.model_fields, "docs/options.md lists them")
    return {
        name: None if value == "none" and default(name) is None else value
        for name, value in changes.items()
    }


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        given = f", not {problem['input']!r}" if problem["loc"] else ""
        raise InputError(first_problem(error) + given) from None


def listed(values: Mapping[str, object]) -> str:
    """Options as `--set` takes them."""
    return " ".join(f"{name}={spelled(value)}" for name, value in values.items())
