"""Safetensors files with a JSON header and checksums. Damage is reported as bad input."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from qa_models.errors import InputError, reading
from qa_models.files.checksums import damaged
from qa_models.files.storage import Stored, write_whole

HEADER = "spansearch"  # the key of our JSON in a file's metadata
_CHECKSUMS = "checksums"  # a tensor: of that JSON, then of each other tensor in order of name
_BACKENDS = {"numpy": "pread", "pt": "mmap"}


def write_tensors(
    path: Path, tensors: Mapping[str, ArrayLike], header: Stored, writer: str = ""
) -> None:
    arrays = {name: np.asarray(tensors[name], order="C") for name in sorted(tensors)}
    text = header.model_dump_json()
    checksums = [zlib.crc32(text.encode()), *map(_checksum, arrays, arrays.values())]
    content = save(arrays | {_CHECKSUMS: np.array(checksums, np.int64)}, {HEADER: text})
    write_whole(path, content, writer)


class TensorFile:
    """Held open, so it stays as it was if the file is replaced or removed. Torch's tensors are
    mapped; NumPy's are copies in any case, and a map would keep each in memory a second time.

    A tensor is checked when it is first read, unless the file is `trusted`. Files of formats 1
    and 2 have no checksums.
    """

    def __init__(self, path: Path, framework: str = "numpy", *, trusted: bool = False) -> None:
        self.path = path
        with self._naming_damage():
            self._file: Any = safe_open(path, framework, backend=_BACKENDS[framework])
            self._header = (self._file.metadata() or {}).get(HEADER, "{}")
            stored = set(self._file.keys())
            self._names = sorted(stored - {_CHECKSUMS})
            self._unchecked: dict[str, int] = {}
            if _CHECKSUMS in stored and not trusted:
                first, *rest = self._file.get_tensor(_CHECKSUMS).tolist()
                if first != zlib.crc32(self._header.encode()) or len(rest) != len(self._names):
                    raise damaged(path)
                self._unchecked = dict(zip(self._names, rest, strict=True))
        self.has_checksums = _CHECKSUMS in stored

    def header[Header: Stored](self, kind: type[Header]) -> Header:
        with reading(self.path):
            return kind.model_validate_json(self._header)

    def tensor(self, name: str) -> Any:
        with self._naming_damage():
            tensor = self._file.get_tensor(name)
        if name in self._unchecked:
            if _checksum(name, np.asarray(tensor)) != self._unchecked[name]:
                raise damaged(self.path)
            del self._unchecked[name]
        return tensor

    def tensors(self, prefix: str = "") -> dict[str, Any]:
        """Those whose names start so, by the rest of their names."""
        names = (name for name in self._names if name.startswith(prefix))
        return {name.removeprefix(prefix): self.tensor(name) for name in names}

    def check(self) -> None:
        for name in list(self._unchecked):
            self.tensor(name)

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            with reading(self.path):
                yield
        except SafetensorError as error:
            raise InputError(f"{self.path} is cut off or damaged: {error}") from error


def _checksum(name: str, array: np.ndarray[Any, Any]) -> int:
    return zlib.crc32(array.data, zlib.crc32(f"{name} {array.dtype} {array.shape}".encode()))
