"""A run's place in shared storage: a folder that every node mounts, or a prefix in a bucket."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Self

import pyarrow as pa
from pyarrow import fs
from pydantic import BaseModel

from qa_models.errors import InputError
from qa_models.files.storage import write_whole

MOST_READS = 10
_PATIENCE = 60  # seconds


class StorageError(InputError):
    """Bad input if it comes at the start, and a reason to pause if it comes later."""


class Store(BaseModel, frozen=True):
    """Files go by their names within the run. It holds no credential: each node has its own."""

    bucket: str = ""  # as in s3://NAME; none for a folder
    prefix: str
    endpoint: str | None = None  # the head finds these two out for all nodes
    region: str | None = None

    @classmethod
    def at(cls, storage: str, name: str = "") -> Self:
        """The run `name` in `storage`, which has to exist."""
        scheme, is_url, rest = storage.partition("://")
        if not is_url:
            folder = Path(storage).expanduser()
            if not folder.is_dir():
                raise InputError(f"{storage}: no such folder")
            return cls(prefix=str(folder.absolute() / name))
        bucket, _, prefix = rest.partition("/")
        if not bucket or set(bucket) & set("@:?"):
            raise InputError(
                "storage must be a shared folder, or s3://BUCKET/PREFIX, gs://BUCKET/PREFIX or "
                "the like, with no credentials in it"
            )
        endpoint, region, setting = None, None, os.environ.get
        with _reaching(storage):
            if scheme == "s3":
                endpoint = setting("AWS_ENDPOINT_URL_S3") or setting("AWS_ENDPOINT_URL")
                region = setting("AWS_REGION") or setting("AWS_DEFAULT_REGION") or "us-east-1"
                region = region if endpoint else fs.resolve_s3_region(bucket)
            elif scheme == "gs":
                endpoint = setting("STORAGE_EMULATOR_HOST")  # as Google's own clients do
            files, root = _open(bucket := f"{scheme}://{bucket}", endpoint, region)
            if files.get_file_info(root).type == fs.FileType.NotFound:
                raise InputError(f"there is no bucket {bucket}; create it first")
        return cls(
            bucket=bucket,
            prefix=_joined("/", prefix.strip("/"), name),
            endpoint=endpoint,
            region=region,
        )

    def __str__(self) -> str:
        return f"{self.bucket}{self.prefix}"

    def within(self, folder: str) -> Self:
        return self.model_copy(update={"prefix": _joined(self.prefix, folder)})

    def read(self, name: str) -> bytes | None:
        """A bucket is asked for a file's size and then for so many bytes, which may be the start
        of a newer and longer file. So a read counts only if the version is the same after it.
        """
        with self._file(name) as (files, path), suppress(FileNotFoundError):
            for _ in range(MOST_READS):
                with files.open_input_file(path) as file:
                    version, content = file.metadata(), file.read()
                if not self.bucket:  # a folder's open file stays as it was
                    return content
                with files.open_input_file(path) as file:
                    if file.metadata() == version:
                        return content
            raise StorageError(f"cannot use {self}: {name} keeps changing as it is read")
        return None

    def write(self, name: str, content: bytes) -> None:
        """Whole or not at all. A bucket sees to that itself."""
        with self._file(name) as (files, path):
            if self.bucket:
                with files.open_output_stream(path, compression=None) as file:
                    file.write(content)
            else:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                write_whole(Path(path), content, writer=secrets.token_hex(4))

    def remove(self, name: str) -> None:
        with self._file(name) as (files, path), suppress(FileNotFoundError):
            files.delete_file(path)

    def names(self, folder: str = "") -> list[str]:
        """Of the files in a folder and below it, the newest first."""
        with self._file("") as (files, root):
            below = fs.FileSelector(_joined(root, folder), allow_not_found=True, recursive=True)
            found = [info for info in files.get_file_info(below) if info.is_file]
        found.sort(key=lambda info: -(info.mtime_ns or 0))
        paths = (PurePosixPath(info.path).relative_to(root) for info in found)
        return [str(path) for path in paths if ".." not in path.parts]  # a bucket allows such keys

    @contextmanager
    def _file(self, name: str) -> Iterator[tuple[fs.FileSystem, str]]:
        with _reaching(str(self)):
            files, root = _open(self.bucket, self.endpoint, self.region)
            yield files, _joined(root + self.prefix, name)


def _joined(*parts: str) -> str:
    return str(PurePosixPath(*parts))


@cache
def _open(bucket: str, endpoint: str | None, region: str | None) -> tuple[fs.FileSystem, str]:
    """The file system, and the bucket's path in it."""
    if not bucket:
        return fs.LocalFileSystem(), ""
    if bucket.startswith("s3://"):
        files = fs.S3FileSystem(
            region=region,
            endpoint_override=endpoint,
            allow_delayed_open=True,  # so that a small file takes one request
            request_timeout=_PATIENCE,
            retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=5),
        )
        return files, bucket.removeprefix("s3://")
    if bucket.startswith("gs://"):
        scheme, _, host = (endpoint or "").rpartition("://")
        files = fs.GcsFileSystem(
            anonymous=bool(endpoint),
            scheme=scheme or "https",
            endpoint_override=host or None,
            retry_time_limit=timedelta(seconds=_PATIENCE),  # its own is a quarter of an hour
        )
        return files, bucket.removeprefix("gs://")
    return fs.FileSystem.from_uri(bucket)


@contextmanager
def _reaching(location: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ImportError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise StorageError(f"cannot use {location}: {cause}") from error
