"""A run's place in shared storage: a folder that every node mounts, or a prefix in a bucket."""

import os
import secrets
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Self

from pyarrow import fs
from pydantic import BaseModel

from qa_models.errors import InputError
from qa_models.files.storage import write_whole

S3 = "s3://"
PARALLEL = 8  # transfers
MOST_READS = 10


class StorageError(InputError):
    """Bad input if it comes at the start, and a reason to pause if it comes later."""


class Store(BaseModel, frozen=True):
    """Files go by their names within the run. It holds no credential: each node has its own."""

    location: str
    endpoint: str | None = None
    region: str | None = None

    @classmethod
    def at(cls, storage: str, name: str = "") -> Self:
        """The run `name` in `storage`, which has to exist."""
        if "://" not in storage:
            folder = Path(storage).expanduser()
            if not folder.is_dir():
                raise InputError(f"{storage}: no such folder")
            return cls(location=str(folder.absolute() / name))
        path = PurePosixPath(storage.removeprefix(S3).strip("/"))
        if not storage.startswith(S3) or not path.parts or set(path.parts[0]) & set("@:?"):
            raise InputError("storage must be a shared folder, or s3://BUCKET/PREFIX")
        bucket, setting = path.parts[0], os.environ.get
        endpoint = setting("AWS_ENDPOINT_URL_S3") or setting("AWS_ENDPOINT_URL")
        with _reaching(storage):
            region = setting("AWS_REGION") or setting("AWS_DEFAULT_REGION") or "us-east-1"
            region = region if endpoint else fs.resolve_s3_region(bucket)
            if _bucket(endpoint, region).get_file_info(bucket).type == fs.FileType.NotFound:
                raise InputError(f"there is no bucket {S3}{bucket}; create it first")
        return cls(location=f"{S3}{path / name}", endpoint=endpoint, region=region)

    def __str__(self) -> str:
        return self.location

    def read(self, name: str) -> bytes | None:
        """A bucket is asked for a file's size and then for so many bytes, which may be the start
        of a newer and longer file. So a read counts only if the version is the same after it.
        """
        with _reaching(self.location), suppress(FileNotFoundError):
            for _ in range(MOST_READS):
                with self._files.open_input_file(self._path(name)) as file:
                    version, content = file.metadata(), file.read()
                if not self.region or self._version(name) == version:
                    return content
            raise StorageError(f"cannot use {self.location}: {name} keeps changing as it is read")
        return None

    def _version(self, name: str) -> dict[str, bytes]:
        """Its ETag, size and time."""
        with self._files.open_input_file(self._path(name)) as file:
            return file.metadata()

    def write(self, name: str, content: bytes) -> None:
        """Whole or not at all. A bucket sees to that itself."""
        with _reaching(self.location):
            if self.region:
                with self._files.open_output_stream(self._path(name), compression=None) as file:
                    file.write(content)
                return
            path = Path(self._path(name))
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, content, writer=secrets.token_hex(4))

    def remove(self, name: str) -> None:
        with _reaching(self.location), suppress(FileNotFoundError):
            self._files.delete_file(self._path(name))

    def names(self, folder: str = "") -> list[str]:
        """Of the files in a folder and below it, the newest first."""
        selector = fs.FileSelector(self._path(folder), allow_not_found=True, recursive=True)
        with _reaching(self.location):
            found = [info for info in self._files.get_file_info(selector) if info.is_file]
        found.sort(key=lambda info: -(info.mtime_ns or 0))
        paths = (PurePosixPath(info.path).relative_to(self._path("")) for info in found)
        return [str(path) for path in paths if ".." not in path.parts]  # a bucket allows such keys

    def pull(self, folder: Path, names: Iterable[str]) -> None:
        """Copy those that exist into a local copy of the run."""

        def one(name: str) -> None:
            if (content := self.read(name)) is not None:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                write_whole(folder / name, content)

        with ThreadPoolExecutor(PARALLEL) as threads:
            list(threads.map(one, names))

    def push(self, folder: Path, names: Iterable[str]) -> None:
        with ThreadPoolExecutor(PARALLEL) as threads:
            list(threads.map(lambda name: self.write(name, (folder / name).read_bytes()), names))

    @property
    def _files(self) -> fs.FileSystem:
        return _bucket(self.endpoint, self.region) if self.region else fs.LocalFileSystem()

    def _path(self, name: str) -> str:
        return str(PurePosixPath(self.location.removeprefix(S3), name))


def names_in(folder: Path, pattern: str) -> list[str]:
    """The names in a store of the local files that match, without locks and partial files."""
    paths = (path for path in folder.glob(pattern) if path.is_file() and path.name[0] != ".")
    return [path.relative_to(folder).as_posix() for path in paths]


@cache
def _bucket(endpoint: str | None, region: str) -> fs.S3FileSystem:
    return fs.S3FileSystem(
        region=region,
        endpoint_override=endpoint,
        allow_delayed_open=True,  # so that a small file takes one request
        request_timeout=60,
        retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=5),
    )


@contextmanager
def _reaching(location: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"cannot use {location}: {error.strerror or error}") from error
