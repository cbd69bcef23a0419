"""Opening a safetensors file, with damage reported as bad input."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from qa_models.errors import InputError, reading

HEADER = "spansearch"  # the key of our JSON in a file's metadata


@contextmanager
def opened(path: Path, framework: str = "numpy") -> Iterator[Any]:
    with damage_named(path), safe_open(path, framework) as file:
        yield file


@contextmanager
def damage_named(path: Path) -> Iterator[None]:
    try:
        with reading(path):
            yield
    except SafetensorError as error:
        raise InputError(f"{path} is cut off or damaged: {error}") from error
