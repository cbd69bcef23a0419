"""A space as a YAML file gives it, checked so that every error names its key."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from qa_models.config import parsed
from qa_models.config.fields import spelled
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
        with _at(str(path)):
            return _definition(_load(content))


def _load(content: bytes) -> object:
    """Every scalar stays text, to be read as `--set` reads it: YAML's own types would guess."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return YAML(typ="base", pure=True).load(content)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise InputError(f"line {line}: {error.problem.partition(' with value')[0]}") from None
    except (YAMLError, AssertionError) as error:  # it asserts that it knows the %YAML version
        raise InputError(f"not YAML text: {error}") from None


@contextmanager
def _at(key: object) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InputError(f"{key}: {first_problem(error)}") from None
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def _definition(document: object) -> Definition:
    given = _mapping(document, Definition)
    if ("vary" in given) == ("compare" in given):
        raise InputError("a space has either the key vary, to search, or compare")
    if "compare" in given and (others := given.keys() - {"compare", "set"}):
        raise InputError(f"{min(others)}: only set goes with compare")
    readers = {
        "base": _recipe,
        "set": _options,
        "vary": _axes,
        "include_base": _text,
        "finalists": _text,
        "first": lambda entries: [_options(entry) for entry in _list(entries)],
        "compare": lambda names: list(dict.fromkeys(map(_recipe, _list(names)))),
    }
    fields = {}
    for key, value in given.items():
        with _at(key):
            fields[key] = readers[key](value)
    definition = Definition.model_validate(fields)
    for name in definition.set.keys() & definition.vary.keys():
        raise InputError(f"set: {name} is under vary too")
    for entry in definition.first:
        for name, value in entry.items():
            if name not in definition.vary or not _holds(definition.vary[name], value):
                raise InputError(f"first: {name}={spelled(value)} is not among what vary allows")
    return definition


def _holds(axis: Axis, value: Value) -> bool:
    return axis.nearest(value) == value


def _axes(document: object) -> dict[str, Axis]:
    entries, axes = _mapping(document), {}
    for name, entry in entries.items():
        with _at(name):
            if name in _SAME_FOR_ALL:
                raise InputError(f"cannot vary, because {_SAME_FOR_ALL[name]}")
            axes[name] = _axis(name, {"choices": entry} if isinstance(entry, list) else entry)
            for other in axes[name].when:
                if other == name or other in entries.keys() - axes.keys():
                    raise InputError(f"when: {other} must stand above the option that it decides")
    return axes


def _axis(name: str, document: object) -> Axis:
    if not isinstance(document, dict):
        raise InputError("expected a list of choices, or min and max; a fixed value goes under set")
    fields: dict[str, Any] = {}
    for key, value in _mapping(document, Axis).items():
        with _at(key):
            if key == "choices":
                fields[key] = _values(name, _list(value))
            elif key == "when":
                fields[key] = {other: _values(other, v) for other, v in _mapping(value).items()}
            elif key in ("min", "max"):
                fields[key] = _value(name, value)
                if type(fields[key]) not in (int, float):
                    raise InputError("a range is for numbers; list this option's choices")
            else:
                fields[key] = _text(value)
    axis = Axis.model_validate(fields)
    if axis.whole and not isinstance(axis.step, int | None):
        raise InputError("step: expected a whole number")
    return axis


def _options(document: object) -> Options:
    return {name: _value(name, value) for name, value in _mapping(document).items()}


def _values(name: str, document: object) -> tuple[Value, ...]:
    values = _list(document) if isinstance(document, list) else [document]
    return tuple(dict.fromkeys(_value(name, value) for value in values))


def _value(name: str, document: object) -> Value:
    text = ",".join(map(_text, _list(document))) if isinstance(document, list) else _text(document)
    return plain(parsed(name, "none" if text in ("null", "~", "None") else text))


def _recipe(document: object) -> str:
    recipe(name := _text(document))
    return name


def _mapping(document: object, keys: type[BaseModel] | None = None) -> dict[str, object]:
    if not isinstance(document, dict) or not document:
        raise InputError("expected lines of the form `key: value`")
    for key in map(_text, document):
        if keys and key not in keys.model_fields:
            raise unknown("key", key, keys.model_fields, f"use {', '.join(keys.model_fields)}")
    return document


def _list(document: object) -> list[object]:
    if not isinstance(document, list) or not 0 < len(document) <= MOST_CHOICES:
        raise InputError(f"expected a list of 1 to {MOST_CHOICES} entries, as in [a, b]")
    return document


def _text(document: object) -> str:
    if not isinstance(document, str):
        raise InputError("expected a single value")
    return document
