"""Questions that a Python caller holds. They are written out, and read as any file is."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qa_models.data.readers.formats.documents import check_size, content, suffix_of
from qa_models.data.readers.formats.tables import with_answers_unpacked
from qa_models.data.readers.questions import Contents
from qa_models.errors import InputError, reading

if TYPE_CHECKING:
    import pandas as pd

type Rows = str | os.PathLike[str] | pd.DataFrame | Iterable[Mapping[str, Any]]
type Data = Rows | Mapping[str, Rows]  # by split
_SPLITS = {"train": "train", "dev": "dev", "validation": "dev", "test": "test"}


@dataclass(frozen=True)
class InMemory:
    files: dict[str, bytes]  # by a name that tells its split and its format
    labels: dict[str, str]  # what errors call each


def source_of(data: Data) -> str | InMemory:
    if isinstance(data, str | os.PathLike):
        return os.fspath(data)
    if not isinstance(data, Mapping) or "data" in data:  # SQuAD's own shape has that key
        return _held({"train": (data, "the data")})
    splits = {_SPLITS.get(k, ""): (rows, f"the {k} data") for k, rows in data.items()}
    if "" in splits or "train" not in splits or len(splits) < len(data):
        raise InputError(
            "a dictionary of data must have the key train, and may have dev and test; this has "
            + (", ".join(map(repr, list(data)[:8])) or "none")
        )
    return _held(splits)


@contextmanager
def on_disk(source: str | InMemory | None) -> Iterator[str | None]:
    """As `--data` would name it."""
    if not isinstance(source, InMemory):
        yield source
        return
    with tempfile.TemporaryDirectory() as folder:
        for name, raw in source.files.items():
            Path(folder, name).write_bytes(raw)
        try:
            yield folder
        except InputError as error:
            message = str(error)
            for name, label in source.labels.items():
                path = str(Path(folder, name))
                message = re.sub(rf"(?<={re.escape(path)}), \[(\d+)\]", r", row \1", message)
                message = message.replace(path, label)
            raise InputError(message) from None


@contextmanager
def contents_of(rows: Rows) -> Iterator[Contents]:
    """Errors within the block name the rows as the caller knows them."""
    if isinstance(rows, str | os.PathLike):
        yield Contents.read(Path(rows))
        return
    with on_disk(held := _held({"train": (rows, "the data")})) as folder:
        yield Contents.read(*(Path(str(folder), name) for name in held.files))


def _held(splits: Mapping[str, tuple[Any, str]]) -> InMemory:
    files, labels = {}, {}
    for split, (rows, label) in splits.items():
        if isinstance(rows, str | os.PathLike):
            with reading(path := Path(rows)):
                name, raw, label = split + suffix_of(path), content(path), str(path)
        else:
            name, raw = f"{split}.json", _as_json(rows, label)
        files[name], labels[name] = raw, label
    return InMemory(files, labels)


def _as_json(rows: Any, label: str) -> bytes:
    if not isinstance(rows, Iterable) or isinstance(rows, bytes):
        raise InputError(f"{label} must be a path, a DataFrame or a list of rows, not {rows!r:.60}")
    if hasattr(rows, "columns"):
        rows = _table_rows(rows, label)
    raw = json.dumps(rows if isinstance(rows, Mapping) else list(rows), default=_plain).encode()
    check_size(Path(label), len(raw))
    return raw


def _table_rows(table: Any, label: str) -> Iterable[dict[str, Any]]:
    """A cell of answers may still be the text that a CSV had."""
    if hasattr(table, "to_pandas"):  # Arrow's and Polars'
        table = table.to_pandas()
    named = [name for name in table.index.names if name and name not in table.columns]
    table = table.reset_index(named).rename(columns=str)
    names, cells = list(table.columns), table.astype(object).where(table.notna(), None)
    records = (dict(zip(names, row, strict=True)) for row in cells.to_numpy().tolist())
    return (row for _, row in with_answers_unpacked(label, names, enumerate(records)))


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers; and dates and the like, in columns that are not read."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
