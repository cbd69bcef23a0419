"""The Python files that a user has named, in which `FILE:CLASS` finds a layer of their own.

Only these are ever run. What a run or a model has stored serves to ask for them, and no more.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import decode_source
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from qa_models.errors import InputError, reading
from qa_models.files.storage import digest

MOST_BYTES = 1_000_000
type Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Code


class Code(BaseModel, frozen=True):
    """As text, which is how it reaches a worker on any node."""

    sources: dict[str, str] = Field(default_factory=dict)  # by file name, without .py

    @classmethod
    def read(cls, files: Files | None) -> "Code":
        if isinstance(files, Code):
            return files
        several = files if isinstance(files, list | tuple) else [] if files is None else [files]
        sources: dict[str, str] = {}
        for file in several:
            if not isinstance(file, str | os.PathLike) or Path(file).suffix.lower() != ".py":
                raise InputError(f"--code {file}: name a .py file")
            source = _source(path := Path(file))
            if sources.setdefault(path.stem, source) != source:
                raise InputError(f"--code names two files called {path.name}; rename one")
        return cls(sources=sources)

    def only(self, layers: Iterable[str]) -> Self:
        """The files of these layers, all of which must have been named."""
        names = {layer.partition(":")[0]: layer for layer in layers}
        for name in sorted(names.keys() - self.sources):
            raise InputError(
                f"the layer {names[name]} is in {name}.py, which is run only if you name it: "
                f'give --code {name}.py, or code="{name}.py" in Python'
            )
        return type(self)(sources={name: self.sources[name] for name in names})

    @property
    def digests(self) -> dict[str, str]:
        return {name: digest([], source) for name, source in self.sources.items()}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Models that are built within the block may draw on it."""
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)


_in_use: ContextVar[Code] = ContextVar("code")


def named_code() -> Code:
    return _in_use.get(Code())


def _source(path: Path) -> str:
    with reading(path):
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path} is larger than the {MOST_BYTES:,} bytes that code may be")
        try:
            return decode_source(path.read_bytes())
        except SyntaxError as error:
            raise UnicodeError(error) from None
