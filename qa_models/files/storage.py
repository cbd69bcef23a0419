"""Stored files: written whole and then renamed, versioned, and locked against a second writer."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, field_validator

from qa_models.errors import InputError, reading, writing

FORMAT = 7


class Stored(BaseModel):
    """A JSON document that we write and that later releases must still open."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT

    @field_validator("format")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version > FORMAT:
            raise ValueError(f"version {version} needs a newer spansearch")
        return version

    @classmethod
    def read(cls, path: Path) -> Self:
        with reading(path):
            return cls.model_validate(json.loads(path.read_bytes()))

    def write(self, path: Path) -> None:
        write_whole(path, f"{self.model_dump_json(indent=2)}\n".encode())


def write_whole(path: Path, content: bytes, writer: str = "") -> None:
    """Replace `path` so that a reader, or a crash, finds the old content or the new.

    Where no lock keeps writers apart, each needs a name of its own.
    """
    partial = path.with_name(f".{path.name}{writer}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path` only if the block succeeds."""
    with staging(path) as new:
        yield new
        if path.exists():
            shutil.rmtree(path)
        new.rename(path)


@contextmanager
def staging(path: Path) -> Iterator[Path]:
    """An empty folder beside `path`, which is removed unless the block renames it.

    The caller holds a lock, so one that is there already was left by a process that was killed.
    """
    new = path.with_name(f".{path.name}.partial")
    shutil.rmtree(new, ignore_errors=True)
    with writing(path):
        new.mkdir(parents=True)
    try:
        yield new
    finally:
        shutil.rmtree(new, ignore_errors=True)


def check_output_folder(folder: Path, marker: str) -> None:
    """Refuse a folder that cannot be written, or that holds something other than our `marker`."""
    with writing(folder):
        nearest = next(p for p in (folder, *folder.absolute().parents) if p.exists())
        tempfile.TemporaryFile(dir=nearest).close()
        if nearest == folder and not (folder / marker).exists():
            found = sorted(p.name for p in folder.iterdir() if not p.name.startswith("."))
            if found:
                raise InputError(
                    f"{folder} already holds other files, such as {found[0]}; choose another --out"
                )


def cache_folder() -> Path:
    if chosen := os.environ.get("SPANSEARCH_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path  # a bare GPU image has none, and trains without

    return user_cache_path("spansearch")


def lock_of(path: Path) -> Path:
    return path.with_name(f".{path.stem}.lock")


@contextmanager
def locked(folder: Path, name: str = ".lock") -> Iterator[None]:
    """Create `folder` and hold it. The system frees the lock if the process dies."""
    lock = FileLock(folder / name, blocking=False)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"{folder} is in use by another spansearch process") from None
    try:
        yield
    finally:
        lock.release()


def copy_whole(source: Path, target: Path) -> None:
    """Unless `target` exists. It gets its name only once it is whole."""
    if not target.exists():
        with reading(source):
            content = source.read_bytes()
        target.parent.mkdir(parents=True, exist_ok=True)
        write_whole(target, content, writer=str(os.getpid()))


def digest(paths: Iterable[Path], label: str = "") -> str:
    """A short name for the content of these files, in this order."""
    whole = hashlib.sha256(label.encode())
    for path in paths:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:20]
