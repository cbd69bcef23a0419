"""The records of a JSON, JSON Lines, Parquet or CSV file, each with its place in the file."""

import gzip
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from qa_models.data.readers.formats.tables import table_records
from qa_models.errors import InputError

TABLES = (".csv", ".tsv")
SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet", *TABLES)  # each may be followed by .gz
MAX_FILE_BYTES = 10**9  # unpacked; SQuAD's training questions take 0.04 to 0.13 of this
_REST_OF_LINE = re.compile(r"\S[^\r\n]*")

Placed = tuple[str, Any]


def suffix_of(path: Path) -> str:
    """In lower case, and looking through gzip."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def records(path: Path) -> Iterator[Placed]:
    """The items of a `data` list or of a bare list, or else the file's lines or rows."""
    if (suffix := suffix_of(path)) in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook; save its sheet as CSV in UTF-8")
    if suffix in TABLES:
        return table_records(path, content(path))
    return _parquet(path) if suffix == ".parquet" else json_records(content(path))


def content(path: Path) -> bytes:
    check_size(path, path.stat().st_size)
    raw = io.BytesIO()
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while block := file.read(2**20):  # one read up to the limit would reserve all of it
            raw.write(block)
            check_size(path, raw.tell())
    return raw.getvalue()


def check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} holds over {MAX_FILE_BYTES:,} bytes; divide it into shards")


def json_records(raw: bytes) -> Iterator[Placed]:
    """One document, or one on each line: JSON Lines files are often named .json."""
    text = raw.decode(json.detect_encoding(raw))
    del raw
    for line, value in _documents(text):
        if isinstance(value, dict) and isinstance(items := _under_data(value), list):
            yield from ((f"data[{n}]", item) for n, item in enumerate(items))
        elif isinstance(value, list):
            yield from ((f"[{n}]", item) for n, item in enumerate(value))
        else:
            yield f"line {line}", value


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    """Each with its line."""
    import ujson  # not needed to train from a prepared corpus

    with suppress(ValueError):
        yield 1, ujson.loads(text)
        return
    line, end, counted = 1, 0, 0
    while rest := _REST_OF_LINE.search(text, end):
        start, end = rest.span()
        line, counted = line + text.count("\n", counted, start), start
        try:
            value = ujson.loads(rest[0])
        except ValueError:  # it cannot say where a document ends, or where the fault is
            value, end = json.JSONDecoder().raw_decode(text, start)
        yield line, value


def _under_data(document: dict[str, Any]) -> Any:
    return next((document[key] for key in ("data", "Data", "DATA") if key in document), None)


def _parquet(path: Path) -> Iterator[Placed]:
    import pyarrow as pa  # slow, and not needed to train from a prepared corpus
    import pyarrow.parquet as pq

    number = size = 0
    try:
        with pq.ParquetFile(io.BytesIO(content(path))) as file:
            # Few rows at a time: a context that is stored once is unpacked for each of them.
            for batch in file.iter_batches(batch_size=64):
                check_size(path, size := size + batch.nbytes)
                for row in batch.to_pylist():
                    yield f"row {(number := number + 1)}", row
    except pa.ArrowException as error:
        raise InputError(f"{path} is cut off or is not Parquet: {error}") from error
