"""Options as a command line or a Python caller gives them, checked in one place."""

import math
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    ValidationError,
)

from qa_models.config.code import Code
from qa_models.config.options.fields import spelled
from qa_models.data.sources.in_memory import InMemory, source_of
from qa_models.errors import InputError
from qa_models.training.plan import RUNS


def number(kind: type[int | float], wanted: str, fits: Callable[[Any], bool]) -> BeforeValidator:
    """From a number or its text."""

    def parse(given: object) -> float:
        with suppress(ValueError):
            if fits(value := kind(spelled(given))):
                return value
        raise ValueError(f"expected {wanted}, not {given!r}")

    return BeforeValidator(parse)


def as_text(value: object) -> str:
    """As it would stand on a command line."""
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    return spelled(tuple(value) if isinstance(value, list) else value)


Text = Annotated[str, BeforeValidator(as_text)]
Positive = Annotated[int, number(int, "a whole number above 0", lambda n: n > 0)]
OwnCode = Annotated[Code, BeforeValidator(Code.read)]
_Share = Annotated[
    float, number(float, "a share between 0 and 1, such as 0.2", lambda x: 0 < x < 1)
]


class CallOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def of(cls, given: Mapping[str, object]) -> Self:
        """None stands for an option that was left out."""
        try:
            return cls.model_validate({k: v for k, v in given.items() if v is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            place = "".join(f"--{name}: ".replace("_", "-") for name in problem["loc"][:1])
            raise InputError(place + problem["msg"].removeprefix("Value error, ")) from None


class ModelOptions(CallOptions):
    """What training one model and searching share."""

    start_from: Text | None = None
    data: Annotated[str | InstanceOf[InMemory], BeforeValidator(source_of)] | None = None
    dev_share: _Share | None = None
    vectors: Path | None = None
    out: Path | None = None
    epochs: Text | None = None
    seed: Text | None = None
    set: dict[str, Text] = Field(default_factory=dict)
    code: OwnCode = Code()

    @property
    def settings(self) -> dict[str, str]:
        """The configuration fields that these options set."""
        named = {"start_from": self.start_from, "epochs": self.epochs, "seed": self.seed}
        return self.set | {name: value for name, value in named.items() if value is not None}

    @property
    def data_name(self) -> str | None:
        if isinstance(self.data, InMemory):
            return None
        name = "SQuAD 2.0" if self.data is None else Path(self.data).resolve().name
        return os.fsencode(name).decode(errors="replace")

    @property
    def subject(self) -> str:
        """What a new folder is named after."""
        raise NotImplementedError

    def folder(self) -> Path:
        return self.out or RUNS / f"{self.subject}-{datetime.now():%Y%m%d-%H%M%S}"


class TrainOptions(ModelOptions):
    recipe: str | None = None

    @property
    def subject(self) -> str:
        return self.recipe or ("pretrained" if start_named(self.settings) else "fast")


def threshold_of(threshold: float | None, always_answer: bool) -> float | None:
    """The two keywords as one number, if either was given."""
    if threshold is not None and (always_answer or math.isnan(threshold)):
        raise InputError("give either a number as threshold, or always_answer")
    return -math.inf if always_answer else threshold


def start_named(given: Mapping[str, object]) -> str | None:
    name = given.get("start_from")
    return None if name in (None, "none") else str(name)
