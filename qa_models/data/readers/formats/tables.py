"""CSV and TSV, as people, spreadsheets, pandas and `datasets` write them."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from qa_models.data.readers.formats.nested_values import unpacked
from qa_models.data.readers.records import other_keys
from qa_models.data.readers.rows import Row, lacking, needs
from qa_models.errors import InputError

SEPARATORS = ",;\t|"  # spreadsheets use semicolons where the comma is the decimal mark
_HEADER_WITHIN = 20  # lines, which leaves room for a title


def table_records(path: Path, raw: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    """Rows are numbered as a spreadsheet shows them."""
    text = raw.decode("utf-8-sig")
    try:
        above, start, separator = _header(path, text)
        names, *rows = _cells(path, text[start:], separator)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    names = [name or "" for name in names]

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, cells in enumerate(rows, above + 2):
            if not any(cell and cell.strip() for cell in cells):
                continue
            if any(name and cell is None for name, cell in zip(names, cells, strict=True)):
                raise InputError(
                    f"{path}, row {number} has {cells.index(None)} of {len(names)} cells; the file "
                    "is cut off, a cell with a line break lacks quotes, or an empty one was dropped"
                )
            yield number, dict(zip(names, cells, strict=True))

    return with_answers_unpacked(str(path), names, records())


def with_answers_unpacked(
    table: str, names: list[str], records: Iterable[tuple[int, dict[str, Any]]]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Of any table with these columns, whose records come with their rows' numbers."""
    try:
        keys = {name: name for name in Row.model_fields} | other_keys(Row, tuple(names))
    except ValueError as error:
        raise InputError(f"{table}: {error}") from None
    for name in (name for name in keys.values() if names.count(name) > 1):
        raise InputError(f"{table} has {names.count(name)} columns named {name!r}; keep one")
    for number, record in records:
        for key in (keys["answers"], keys["answer"], keys["answer_start"]):
            if isinstance(record.get(key), str):
                context = "" if key == keys["answer_start"] else str(record.get(keys["context"]))
                record[key] = unpacked(record[key], context, f"{table}, row {number}")
        yield f"row {number}", record


def _header(path: Path, text: str) -> tuple[int, int, str]:
    """The lines above it, where it starts, and its separator."""
    start, nearest = 0, list[str]()
    for number, line in enumerate(islice(io.StringIO(text, newline=""), _HEADER_WITHIN)):
        for separator in SEPARATORS:
            names = next(csv.reader([line[:10_000]], delimiter=separator), [])
            if not lacking(names):
                return number, start, separator
            if (number == 0 and len(names) > len(nearest)) or len(lacking(names)) < len(
                lacking(nearest)
            ):
                nearest = names
        start += len(line)
    raise InputError(f"{path}: {needs(lacking(nearest), nearest)}")


def _cells(path: Path, text: str, separator: str) -> list[list[Any]]:
    """All as text, so that `007` and `NA` stay what they are. A short row ends in None."""
    import pandas as pd  # slow, and not needed to train from a prepared corpus

    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    # A TSV that was written by hand has no quoting, so a quotation mark may open a cell.
    for quoting in [csv.QUOTE_MINIMAL, csv.QUOTE_NONE][: 1 + (separator == "\t")]:
        try:
            table = pd.read_csv(
                io.StringIO(text, newline=""),
                sep=separator,
                quoting=quoting,
                header=None,
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                engine="python",  # the others fill a short row with blanks, as if unanswerable
            )
            return table.to_numpy().tolist()
        except pd.errors.ParserError as error:
            problem = error
    raise InputError(
        f"{path} is cut off, or a cell with a separator or a quotation mark lacks quotes: {problem}"
    )
