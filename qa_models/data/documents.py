"""The records of a JSON, JSON Lines or Parquet file, each with its place in the file."""

import gzip
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qa_models.errors import InputError

SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet")  # each may be followed by .gz
MAX_FILE_BYTES = 10**9  # unpacked; SQuAD's training questions take 0.04 to 0.13 of this
_SPACE = re.compile(r"\s*")

Placed = tuple[str, Any]


def suffix_of(path: Path) -> str:
    """In lower case, and looking through gzip."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def records(path: Path) -> Iterator[Placed]:
    """The items of a `data` list or of a bare list, or else the file's lines or rows."""
    return _parquet(path) if suffix_of(path) == ".parquet" else json_records(content(path))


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
    """One document or many: JSON Lines files are often named .json."""
    text = raw.decode(json.detect_encoding(raw))
    del raw
    decoder, line, counted, start = json.JSONDecoder(), 1, 0, _after_space(text, 0)
    while True:
        value, end = decoder.raw_decode(text, start)
        line, counted = line + text.count("\n", counted, start), start
        if isinstance(value, dict) and isinstance(items := _under_data(value), list):
            yield from ((f"data[{n}]", item) for n, item in enumerate(items))
        elif isinstance(value, list):
            yield from ((f"[{n}]", item) for n, item in enumerate(value))
        else:
            yield f"line {line}", value
        if (start := _after_space(text, end)) == len(text):
            return


def _under_data(document: dict[str, Any]) -> Any:
    return next((document[key] for key in ("data", "Data", "DATA") if key in document), None)


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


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
