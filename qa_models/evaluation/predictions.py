"""Prediction files: the leaderboard's CSV, the official `{id: text}` JSON, and JSON Lines."""

import csv
import io
import json
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from pydantic import BaseModel

from qa_models.data.documents import content, json_records, suffix_of
from qa_models.data.squad import Id
from qa_models.errors import InputError, reading, validated
from qa_models.files.spreadsheet import inert, retyped_id

HEADER = ["Id", "Predicted"]
RETYPED = (
    "a spreadsheet seems to have retyped it. Score the original file, or import every column as "
    "text and save again"
)


class _Line(BaseModel, coerce_numbers_to_str=True):
    id: Id
    answer: str


def submission(answers: Mapping[str, str], ids: Collection[str]) -> bytes:
    """The leaderboard's CSV, checked by reading it back: one row for each of the `ids`."""
    text = io.StringIO()
    rows = [(inert(id), answer) for id, answer in sorted(answers.items())]
    csv.writer(text).writerows([HEADER, *rows])
    raw = text.getvalue().encode()
    expected = [(id.strip(), answers.get(id)) for id in sorted(ids)]
    if _read_csv(Path("the new submission"), raw) != expected:
        raise ValueError("the new submission does not hold exactly one answer for every question")
    return raw


def read_predictions(path: Path) -> dict[str, str]:
    """Answers by question id. No answer is the empty text; `NA` and `null` are answers."""
    read = {".csv": _read_csv, ".json": _read_json, ".jsonl": _read_lines}.get(suffix_of(path))
    if read is None:
        raise InputError(f"{path}: predictions must be a .csv, a .json or a .jsonl file")
    with reading(path):
        pairs = read(path, content(path))
    for question, count in Counter(question for question, _ in pairs).most_common(1):
        if count > 1:
            cause = f"; {RETYPED}" if retyped_id([question], []) else ""
            raise InputError(f"{path} has {count} predictions for the id {question!r}{cause}")
    return dict(pairs)


def _read_lines(path: Path, raw: bytes) -> list[tuple[str, str]]:
    pairs = []
    for place, record in json_records(raw):
        row = validated(_Line, record, f"{path}, {place}")
        pairs.append((row.id, row.answer))
    return pairs


def _read_json(path: Path, raw: bytes) -> list[tuple[str, str]]:
    # Objects are kept as tuples of pairs, because a dict would hide a repeated id.
    pairs = json.loads(raw, object_pairs_hook=tuple)
    if not isinstance(pairs, tuple):
        raise InputError(f"{path} must hold one JSON object that maps ids to answers")
    for question, answer in pairs:
        if not isinstance(answer, str):
            raise InputError(f'{path}: the answer to {question!r} must be text, or "" for none')
    return [(question.strip(), answer) for question, answer in pairs]


def _read_csv(path: Path, raw: bytes) -> list[tuple[str, str]]:
    with io.StringIO(raw.decode("utf-8-sig"), newline="") as file:
        # Spreadsheets save with semicolons where the comma is the decimal mark.
        delimiter = max(",;\t", key=file.readline().count)
        file.seek(0)
        reader = csv.reader(file, delimiter=delimiter, strict=True)
        try:
            rows = [(reader.line_num, row) for row in reader if any(cell.strip() for cell in row)]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: broken CSV ({error})") from None
    header = rows[0][1] if rows else []
    names = [name.strip().capitalize() for name in header]
    if any(names.count(name) != 1 for name in HEADER):
        raise InputError(
            f"{path} must start with the header Id,Predicted, not {delimiter.join(header)[:60]!r}"
        )
    for line, row in rows:
        if len(row) != len(header):
            raise InputError(
                f"{path}, line {line}: expected {len(header)} fields, found {len(row)}; "
                "the file is cut off, or an answer with a comma lacks quotes"
            )
    question, answer = (names.index(name) for name in HEADER)
    return [(row[question].strip(), row[answer]) for _, row in rows[1:]]
