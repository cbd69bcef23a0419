"""Prediction files: the leaderboard's CSV, the official `{id: text}` JSON, and JSON Lines."""

import csv
import io
import json
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic import model_validator

from qa_models.data.readers.formats.documents import content, json_records, suffix_of
from qa_models.data.readers.records import Id, Record, Text
from qa_models.data.readers.rows import key_of
from qa_models.errors import InputError, reading, validated
from qa_models.files.spreadsheet import before_inert, inert, retyped_id

HEADER = ["Id", "Predicted"]
LINE_KEYS = ("id", "answer", "start", "end", "confidence", "passage")
TOP_KEY = "top"
_HUGGING_FACE_KEYS = ("prediction_text", "no_answer_probability")
RETYPED = (
    "a spreadsheet seems to have retyped it. Score the original file, or import every column as "
    "text and save again"
)


class _Line(Record):
    id: Id
    answer: Text

    @model_validator(mode="before")
    @classmethod
    def _prediction_first(cls, line: Any) -> Any:
        """Beside a prediction, `answer` is the gold one."""
        keys = (key_of(line, name) for name in ("predictiontext", "prediction", "predicted"))
        return next((line | {"answer": line[key]} for key in keys if key), line)


def submission(answers: Mapping[str, str], ids: Collection[str]) -> bytes:
    """The leaderboard's CSV, checked by reading it back: one row for each of the `ids`."""
    text = io.StringIO()
    rows = [(inert(id), inert(answer)) for id, answer in sorted(answers.items())]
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


def holds_only_predictions(path: Path, ids: Collection[str]) -> bool:
    """Whether replacing it loses nothing else. Labelled questions can have ids and answers too,
    and settings can be an object of texts, so reading as predictions is not enough.
    """
    with reading(path):
        raw = content(path)
    if not raw.strip():
        return True
    try:
        found = read_predictions(path)
    except InputError:
        return False
    if suffix_of(path) == ".csv":
        return len(_csv_rows(path, raw)[0][1]) == len(HEADER)
    if suffix_of(path) == ".jsonl" or isinstance(json.loads(raw), list):
        rows = [row for _, row in json_records(raw)]
        return all(row.keys() <= {*LINE_KEYS, TOP_KEY, *_HUGGING_FACE_KEYS} for row in rows)
    is_ours = raw == as_json(found) and "question" not in map(str.lower, found)
    return is_ours or not found.keys().isdisjoint(ids)


def as_json(answers: Mapping[str, str]) -> bytes:
    return f"{json.dumps(answers, indent=2)}\n".encode()


def _read_lines(path: Path, raw: bytes) -> list[tuple[str, str]]:
    pairs = []
    for place, record in json_records(raw):
        row = validated(_Line, record, f"{path}, {place}")
        pairs.append((row.id, row.answer))
    return pairs


def _read_json(path: Path, raw: bytes) -> list[tuple[str, str]]:
    # Objects are kept as tuples of pairs, because a dict would hide a repeated id.
    pairs = json.loads(raw, object_pairs_hook=tuple)
    if isinstance(pairs, list):  # as Hugging Face's metrics take them
        return _read_lines(path, raw)
    if not isinstance(pairs, tuple):
        raise InputError(f"{path} must hold one JSON object that maps ids to answers, or a list")
    for question, answer in pairs:
        if not isinstance(answer, str):
            raise InputError(f'{path}: the answer to {question!r} must be text, or "" for none')
    return [(question.strip(), answer) for question, answer in pairs]


def _read_csv(path: Path, raw: bytes) -> list[tuple[str, str]]:
    rows = _csv_rows(path, raw)
    header = rows[0][1] if rows else []
    names = [name.strip().capitalize() for name in header]
    if any(names.count(name) != 1 for name in HEADER):
        raise InputError(
            f"{path} must start with the header Id,Predicted, not {','.join(header)[:60]!r}"
        )
    for line, row in rows:
        if len(row) != len(header):
            raise InputError(
                f"{path}, line {line}: expected {len(header)} fields, found {len(row)}; "
                "the file is cut off, or an answer with a comma lacks quotes"
            )
    question, answer = (names.index(name) for name in HEADER)
    return [(row[question].strip(), before_inert(row[answer])) for _, row in rows[1:]]


def _csv_rows(path: Path, raw: bytes) -> list[tuple[int, list[str]]]:
    """Those that are not blank, each with its line."""
    csv.field_size_limit(max(csv.field_size_limit(), len(raw)))  # an answer may be a whole context
    with io.StringIO(raw.decode("utf-8-sig"), newline="") as file:
        # Spreadsheets save with semicolons where the comma is the decimal mark.
        delimiter = max(",;\t", key=file.readline().count)
        file.seek(0)
        reader = csv.reader(file, delimiter=delimiter, strict=True)
        try:
            return [(reader.line_num, row) for row in reader if any(cell.strip() for cell in row)]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: broken CSV ({error})") from None
