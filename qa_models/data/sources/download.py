"""Fetching SQuAD and GloVe. A file gets its name only once it is known to be whole."""

import functools
import hashlib
import time
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO

import requests
from filelock import FileLock

from qa_models.console import progress_bars
from qa_models.errors import InputError, writing
from qa_models.files.checksums import checksum
from qa_models.files.storage import lock_of

WAITS = (1, 2, 4, 8)  # seconds, before each further try
_SILENCE = 30  # seconds after which a connection counts as lost
_PASSING = (408, 429, 500, 502, 503, 504)  # HTTP statuses that are worth another try
_CHUNK = 2**16


@dataclass(frozen=True)
class Remote:
    url: str
    sha256: str | None  # None for a zip, whose own checksums are verified instead

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


_COURSE = (
    "https://raw.githubusercontent.com/chrischute/squad/"
    "85623adeb9e6639f145081fea9cae2d8f3a26379/data"
)
SQUAD = (
    Remote(
        "https://rajpurkar.github.io/SQuAD-explorer/dataset/train-v2.0.json",
        "68dcfbb971bd3e96d5b46c7177b16c1a4e7d4bdef19fb204502738552dede002",
    ),
    Remote(
        f"{_COURSE}/dev-v2.0.json",
        "e67e5969b6dc6c1642154740806b79263b77fc048c7c11ee60d534eb48ef81e8",
    ),
    Remote(
        f"{_COURSE}/test-v2.0.json",
        "236eb1109ecfa6196db7e9a5a7cfb6011e54548fd3e68be4fb298895f33ce898",
    ),
)
GLOVE = Remote("https://huggingface.co/stanfordnlp/glove/resolve/main/glove.840B.300d.zip", None)


def fetch(remote: Remote, folder: Path) -> Path:
    """The file's place in `folder`, downloading it unless it is there already, and sound."""
    path, partial = folder / remote.name, folder / f".{remote.name}.partial"
    seen = folder / f"{remote.name}.crc32"
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(lock_of(path)):
            if path.exists() and _is_sound(path, remote, seen):
                return path
            # What an earlier call left may be at fault, and is then worth one fresh start.
            for _ in range(1 + partial.exists()):
                _download(remote, partial)
                if _is_sound(partial, remote, seen):
                    return partial.replace(path)
                partial.unlink()
    raise _failure(remote, "its checksum is wrong")


def _download(remote: Remote, partial: Path) -> None:
    """Go on from what `partial` holds. Only tries that get no further count towards giving up."""
    waits, furthest = iter(WAITS), 0
    with partial.open("ab") as file, progress_bars() as bars:
        show = functools.partial(bars.update, bars.add_task(f"Downloading {remote.name}"))
        while True:
            try:
                return _append_rest(remote.url, file, show)
            except requests.RequestException as error:
                if file.tell() > furthest:
                    waits, furthest = iter(WAITS), file.tell()
                answer = error.response if isinstance(error, requests.HTTPError) else None
                lasting = answer is not None and answer.status_code not in _PASSING
                if lasting or (wait := next(waits, None)) is None:
                    status = answer is not None and f"HTTP {answer.status_code} {answer.reason}"
                    raise _failure(remote, status or type(error).__name__) from error
            time.sleep(wait)


def _append_rest(url: str, file: BinaryIO, show: Callable[..., None]) -> None:
    # An offset into a compressed response would mean nothing.
    wanted = {"Range": f"bytes={file.tell()}-", "Accept-Encoding": "identity"}
    headers = wanted if file.tell() else {}
    with requests.get(url, headers=headers, stream=True, timeout=_SILENCE) as response:
        if headers and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # there is no more
        response.raise_for_status()
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            file.truncate(file.seek(0))
        size = "Content-Encoding" not in response.headers and response.headers.get("Content-Length")
        total = file.tell() + int(size) if size else None
        for chunk in response.iter_content(_CHUNK):
            file.write(chunk)
            show(completed=file.tell(), total=total)


def _failure(remote: Remote, cause: str) -> InputError:
    return InputError(
        f"could not download {remote.url} ({cause}); try again, give your own files with "
        "--data DIR --vectors FILE, or try the product with --data demo"
    )


def _is_sound(path: Path, remote: Remote, seen: Path) -> bool:
    """Unpacking takes long, so `seen` keeps the checksum of the archive that last passed."""
    if remote.sha256:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == remote.sha256
    found = str(checksum(path)).encode()
    if not seen.exists() or seen.read_bytes() != found:
        try:
            with zipfile.ZipFile(path) as archive:
                if archive.testzip():
                    return False
        except (EOFError, zipfile.BadZipFile, zlib.error):
            return False
        seen.write_bytes(found)
    return True
