"""What a search may vary."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Protocol

from qa_models.config import Config
from qa_models.errors import InputError

Value = bool | int | float | str
Options = dict[str, Value]


class Chooser(Protocol):
    """The part of an Optuna trial that a space needs."""

    def suggest_categorical(self, name: str, choices: Any) -> Any: ...


@dataclass(frozen=True)
class Axis:
    name: str  # of a configuration field
    choices: tuple[Value, ...]
    unless: tuple[str, Value] | None = None  # an earlier field's value that makes this one moot

    def including(self, base: Config) -> "Axis":
        """With the base's own value among the choices, so that the base itself can run."""
        choices = dict.fromkeys([*self.choices, getattr(base, self.name)])
        return replace(self, choices=tuple(choices))

    def applies(self, base: Config, chosen: Mapping[str, Value]) -> bool:
        if self.unless is None:
            return True
        name, value = self.unless
        return chosen.get(name, getattr(base, name)) != value


_ENCODERS = ("lstm", "conv_transformer", "qanet")
SPACES = {
    "ablation": (
        Axis("contextual_encoder", _ENCODERS),
        Axis("modeling_encoder", _ENCODERS),
        Axis("convolution", ("none", "before_attention", "after_attention")),
        Axis("convolution_kernel", (3, 5, 7), unless=("convolution", "none")),
        Axis("characters", (False, True)),
        Axis("pretraining", ("none", "context")),
        Axis("optimizer", ("adadelta", "adam", "adamw")),
    ),
}


@dataclass(frozen=True)
class Space:
    base: Config
    axes: tuple[Axis, ...]

    @classmethod
    def named(cls, name: str, base: Config, fixed: Collection[str] = ()) -> "Space":
        """A built-in space around `base`, without the axes that the user has `fixed`."""
        return cls(base, tuple(a.including(base) for a in SPACES[name] if a.name not in fixed))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.axes)

    def config(self, cell: Options) -> Config:
        return self.base.changed(cell)

    def choose(self, chooser: Chooser) -> Options:
        chosen: Options = {}
        for axis in self.axes:
            if axis.applies(self.base, chosen):
                chosen[axis.name] = chooser.suggest_categorical(axis.name, axis.choices)
        return chosen

    def base_cell(self) -> Options:
        return {a.name: getattr(self.base, a.name) for a in self.axes if a.applies(self.base, {})}

    def cells(self) -> Iterator[Options]:
        """Every distinct choice of options that makes a valid configuration."""
        cells: list[Options] = [{}]
        for axis in self.axes:
            grown = []
            for cell in cells:
                applies = axis.applies(self.base, cell)
                grown += [cell | {axis.name: c} for c in axis.choices] if applies else [cell]
            cells = grown
        for cell in cells:
            with suppress(InputError):
                self.config(cell)
                yield cell
