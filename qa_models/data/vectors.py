"""Reading word vectors, in GloVe's text layout or in word2vec's binary one."""

import gzip
import io
import re
import zipfile
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from qa_models.errors import InputError, reading

Vector = NDArray[np.float16]
_LONGEST_TOKEN = 1000  # bytes


def read_vectors(path: Path, wanted: Container[str], first: int = 0) -> dict[str, Vector]:
    """The vectors of the `wanted` tokens and of the `first` rows. Every row's width is checked."""
    binary = path.name.lower().removesuffix(".gz").endswith(".bin")
    vectors = (_binary if binary else _text)(path, wanted, first)
    if not any(token in wanted and vector.any() for token, vector in vectors.items()):
        raise InputError(f"{path} has no vector for any word of the data")
    return vectors


def _binary(path: Path, wanted: Container[str], first: int) -> dict[str, Vector]:
    """After a line with the counts, each token is followed by a space and its 32-bit numbers."""
    vectors: dict[str, Vector] = {}
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with reading(path), opener(path, "rb") as file:
        if not (header := re.fullmatch(rb"(\d+) ([1-9]\d{0,4}) ?\r?\n", file.readline(40))):
            raise InputError(
                f"{path} is a binary model, but not in word2vec's layout; give its text form, a "
                ".vec or .txt file"
            )
        rows, size = int(header[1]), 4 * int(header[2])
        for number in range(1, rows + 1):
            letters = b"".join(islice(iter(partial(file.read, 1), b" "), _LONGEST_TOKEN))
            if len(values := file.read(size)) < size:
                raise InputError(f"{path} is cut off in vector {number:,} of {rows:,}")
            token = letters.lstrip(b"\n").decode(errors="replace")  # word2vec may cut a letter
            if (number <= first or token in wanted) and token not in vectors:
                vectors[token] = _halved(np.frombuffer(values, "<f4"), f"{path}, vector {number}")
        if file.read(9).strip():
            raise InputError(f"{path} goes on after the {rows:,} vectors that its first line says")
    return vectors


def _text(path: Path, wanted: Container[str], first: int) -> dict[str, Vector]:
    vectors: dict[str, Vector] = {}
    width = rows = 0
    promised_rows = None
    with reading(path), _open_text(path) as lines:
        for number, line in enumerate(lines, 1):
            row = line.rstrip(" \n")
            if not row:
                continue
            token, _, values = row.partition(" ")
            if not width and token.isdecimal() and values.isdecimal():
                promised_rows, width = int(token), int(values)  # word2vec's and fastText's header
                continue
            width = width or len(list(takewhile(_is_number, reversed(values.split(" ")))))
            if not width:
                raise InputError(f"{path}, line {number}: expected a word and numbers, by spaces")
            rows += 1
            found = row.count(" ")
            if found > width and (promised_rows or _has_phrase(row, width)):
                continue  # a token with spaces in it, which the tokenizer never produces
            if found != width:
                raise InputError(
                    f"{path}, line {number}: a vector of width {found} where the first has "
                    f"{width}; the file is cut off or mixes widths"
                )
            if token and (rows <= first or token in wanted) and token not in vectors:
                vectors[token] = _parse(values, f"{path}, line {number}")
    if promised_rows not in (None, rows):
        raise InputError(f"{path} has {rows} vectors, but its first line says {promised_rows}")
    return vectors


def _has_phrase(row: str, width: int) -> bool:
    """Whether the field before the vector ends a token, as in "Windows 7", and is not a value."""
    field, value = row.split(" ")[-width - 1 :][:2]
    return not _is_number(field) or (field.isdecimal() and not value.lstrip("-").isdecimal())


@contextmanager
def _open_text(path: Path) -> Iterator[IO[str]]:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        opener = gzip.open if suffix == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig") as text:
            yield text
        return
    with zipfile.ZipFile(path) as archive:
        # macOS adds hidden files to the archives that it makes.
        names = [n for n in archive.namelist() if n[-1] != "/" and Path(n).name[0] != "."]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files, not one; unpack the one to use")
        with io.TextIOWrapper(archive.open(names[0]), encoding="utf-8-sig") as text:
            yield text


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _parse(values: str, place: str) -> Vector:
    try:
        vector = np.array(values.split(" "), dtype=np.float64)
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None
    return _halved(vector, place)


def _halved(vector: NDArray[np.floating], place: str) -> Vector:
    if not (np.abs(vector) <= np.finfo(np.float16).max).all():
        raise InputError(f"{place}: a value is not finite, or is beyond 65504")
    return vector.astype(np.float16)
