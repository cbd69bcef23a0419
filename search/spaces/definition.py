"""A space as a YAML file gives it, checked so that every error names its key."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from qa_models.config import parsed
from qa_models.config.options.fields import spelled
from qa_models.config.recipes import recipe
from qa_models.errors import InputError, first_problem, reading, unknown
from search.spaces.axes import MOST_CHOICES, Axis, Options, Value, plain

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
MOST_BYTES = 100_000
_SAME_FOR_ALL = {
    "epochs": "trials are compared at one budget; use --epochs",
    "seed": "a search would pick the luckiest; use --confirm",
    "family": "the two read different data; search each, and give qa-ensemble both runs",
}


class Definition(BaseModel):
    model_config = ConfigDict(frozen=True)

    base: str = "fast"
    set: Options = Field(default_factory=dict)
    vary: dict[str, Axis] = Field(default_factory=dict)
    include_base: bool = False
    first: tuple[Options, ...] = ()
    compare: tuple[str, ...] = ()
    finalists: int = Field(0, ge=0, le=MOST_CHOICES)


def locate(space: str) -> Path:
    """The file that `--space` names."""
    if space in BUILT_IN:
        return BUILT_IN[space]
    if Path(space).suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"unknown space {space!r}; give {', '.join(BUILT_IN)} or FILE.yaml")
    return Path(space)


def read_definition(path: Path) -> Definition:
    with reading(path), path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"{path} is larger than the {MOST_BYTES:,} bytes that a space may be")
        return definition_of(_load(path, content), str(path))


def definition_of(document: object, name: str) -> Definition:
    """Every scalar of the `document` is text."""
    try:
        checked = _SpaceFile.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{name}: {first_problem(error)}") from None
    return Definition.model_validate(checked.model_dump(exclude_unset=True))


def _load(path: Path, content: bytes) -> object:
    """Every scalar stays text, to be read as `--set` reads it: YAML's own types would guess."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return YAML(typ="base", pure=True).load(content)
    except MarkedYAMLError as error:
        line, problem = error.problem_mark.line + 1, error.problem.partition(" with value")[0]
        raise InputError(f"{path}: line {line}: {problem}") from None
    except (YAMLError, AssertionError, TypeError) as error:  # also an odd %YAML version, or key
        raise InputError(f"{path}: not YAML text: {error}") from None


@contextmanager
def _located() -> Iterator[None]:
    """Pydantic says where a ValueError arose."""
    try:
        yield
    except InputError as error:
        raise ValueError(error) from None


@_located()
def _value(name: str, text: str | list[str]) -> Value:
    parts = text if isinstance(text, list) else [text]
    if not all(isinstance(part, str) for part in parts):
        raise ValueError(f"{name}: expected a value, or a list of them")
    joined = ",".join(parts)
    return plain(parsed(name, "none" if joined in ("null", "~", "None") else joined))


def _values(name: str, texts: Any) -> list[Value]:
    if not isinstance(texts, list) or not 0 < len(texts) <= MOST_CHOICES:
        raise ValueError(f"expected a list of 1 to {MOST_CHOICES} entries, as in [a, b]")
    return list(dict.fromkeys(_value(name, text) for text in texts))


@_located()
def _with_known_keys(kind: type[BaseModel], fields: Any) -> dict[str, Any]:
    if not isinstance(fields, dict):
        raise ValueError("expected lines of the form `key: value`")
    for key in fields.keys() - kind.model_fields:
        raise unknown("key", str(key), kind.model_fields, f"use {', '.join(kind.model_fields)}")
    return fields


@_located()
def _recipe(name: str) -> str:
    recipe(name)
    return name


_Recipe = Annotated[str, AfterValidator(_recipe)]
_Options = Annotated[
    dict[str, Any], AfterValidator(lambda texts: {k: _value(k, v) for k, v in texts.items()})
]


class _AxisInFile(Axis):
    @model_validator(mode="before")
    @classmethod
    def _parsed(cls, named: tuple[str, Any]) -> dict[str, Any]:
        name, entry = named
        if name in _SAME_FOR_ALL:
            raise ValueError(f"cannot vary, because {_SAME_FOR_ALL[name]}")
        if isinstance(entry, str):
            raise ValueError("expected a list of choices, or min and max; one value goes under set")
        given = _with_known_keys(cls, {"choices": entry} if isinstance(entry, list) else entry)
        read: dict[str, Any] = {k: _value(name, given[k]) for k in ("min", "max") if k in given}
        if any(type(end) not in (int, float) for end in read.values()):
            raise ValueError("a range is for numbers; list this option's choices")
        if "choices" in given:
            read["choices"] = _values(name, given["choices"])
        if isinstance(when := given.get("when"), dict):
            read["when"] = {
                k: _values(k, v if isinstance(v, list) else [v]) for k, v in when.items()
            }
        return given | read


class _SpaceFile(Definition):
    base: _Recipe = "fast"
    set: _Options = Field(default_factory=dict)
    vary: dict[str, _AxisInFile] = Field(default_factory=dict, min_length=1)  # type: ignore[assignment]
    first: tuple[_Options, ...] = Field((), min_length=1, max_length=MOST_CHOICES)
    compare: tuple[_Recipe, ...] = Field((), min_length=1, max_length=MOST_CHOICES)

    @model_validator(mode="before")
    @classmethod
    def _searches_or_compares(cls, fields: Any) -> dict[str, Any]:
        given = _with_known_keys(cls, fields)
        if ("vary" in given) == ("compare" in given):
            raise ValueError("a space has either the key vary, to search, or compare")
        if "compare" in given and (others := given.keys() - {"compare", "set"}):
            raise ValueError(f"{min(others)}: only set goes with compare")
        return given

    @field_validator("vary", mode="before")
    @classmethod
    def _with_their_names(cls, axes: Any) -> Any:
        return {name: (name, axes[name]) for name in axes} if isinstance(axes, dict) else axes

    @field_validator("compare")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for name in self.set.keys() & self.vary.keys():
            raise ValueError(f"set: {name} is under vary too")
        for name, value in (pair for entry in self.first for pair in entry.items()):
            if name not in self.vary or self.vary[name].nearest(value) != value:
                raise ValueError(f"first: {name}={spelled(value)} is not among what vary allows")
        for place, (name, axis) in enumerate(self.vary.items()):
            for other in axis.when.keys() & list(self.vary)[place:]:
                raise ValueError(f"vary.{name}: when: {other} must stand above what it decides")
        return self
