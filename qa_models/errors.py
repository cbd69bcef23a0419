"""The errors that a user is told of in one line."""

import errno
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path

from pydantic import BaseModel, ValidationError

_SIDES_OF_UNIONS = ("constrained-int", "constrained-float")


class InputError(Exception):
    """Bad input. Commands print the message as one line and exit with code 2."""


class UnfinishedError(Exception):
    """A failure after something was changed, so commands exit with code 1 and not 2."""


def refuse_hidden(*packages: str) -> None:
    """Name a user's file that Python would import in place of one of ours, without running it."""
    for name in packages:
        spec = find_spec(name)
        found = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
        if found and Path(found).resolve().parent != Path(__file__).resolve().parents[1] / name:
            raise ImportError(f"{found} hides spansearch's own package {name!r}; rename it")


def is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return error is not None and is_disk_full(error.__cause__)


def unknown(kind: str, name: str, known: Iterable[str], otherwise: str) -> InputError:
    close = get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]}?" if close else otherwise
    return InputError(f"unknown {kind} {name!r}; {hint}")


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


def first_problem(error: ValidationError) -> str:
    """Word a validation error as `place: problem`."""
    problem = error.errors()[0]
    parts = [part for part in problem["loc"] if part not in _SIDES_OF_UNIONS]
    place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in parts)
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "model_type":
        message = "Input should be a JSON object"
    return f"{place.lstrip('.')}: {message}" if place else message


def validated[Model: BaseModel](kind: type[Model], value: object, place: str) -> Model:
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        raise InputError(f"{place}, {first_problem(error)}") from None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the ways in which reading `path` can fail into an InputError that names it."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is cut off or is not JSON: {error}") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply to be read") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error}); save it as UTF-8") from error
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error
    except (EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is cut off or damaged: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write under `path` into an InputError that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror or error}") from error
