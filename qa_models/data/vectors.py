"""Reading word vectors in GloVe's text layout, from .txt, .gz or .zip."""

import gzip
import io
import zipfile
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from qa_models.errors import InputError, reading

Vector = NDArray[np.float16]


def read_vectors(path: Path, wanted: Container[str]) -> dict[str, Vector]:
    """The vectors of the `wanted` tokens. Every row's width is checked, wanted or not."""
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
            found = row.count(" ")
            width = width or found
            if not width:
                raise InputError(f"{path}, line {number}: expected a word and numbers, by spaces")
            rows += 1
            if found > width and not _is_number(row.split(" ")[-width - 1]):
                continue  # a token with spaces in it, which the tokenizer never produces
            if found != width:
                raise InputError(
                    f"{path}, line {number}: a vector of width {found} where the first has "
                    f"{width}; the file is cut off or mixes widths"
                )
            if token in wanted and token not in vectors:
                vectors[token] = _parse(values, f"{path}, line {number}")
    if promised_rows not in (None, rows):
        raise InputError(f"{path} has {rows} vectors, but its first line says {promised_rows}")
    if not vectors:
        raise InputError(f"{path} has no vector for any word of the data")
    return vectors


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
    if not (np.abs(vector) <= np.finfo(np.float16).max).all():
        raise InputError(f"{place}: a value is not finite, or is beyond 65504")
    return vector.astype(np.float16)
