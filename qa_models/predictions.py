"""Prediction files: the leaderboard's CSV and the official `{id: text}` JSON."""

import csv
import io
import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from qa_models.errors import InputError, reading
from qa_models.storage import write_whole

HEADER = ["Id", "Predicted"]


def write_submission(path: Path, answers: Mapping[str, str]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([HEADER, *sorted(answers.items())])
    write_whole(path, text.getvalue().encode())


def read_predictions(path: Path) -> dict[str, str]:
    """Answers by question id. No answer is the empty text; `NA` and `null` are answers."""
    read = {".csv": _read_csv, ".json": _read_json}.get(path.suffix.lower())
    if read is None:
        raise InputError(f"{path}: predictions must be a .csv or a .json file")
    with reading(path):
        pairs = read(path)
    for question, count in Counter(question for question, _ in pairs).most_common(1):
        if count > 1:
            raise InputError(f"{path} has {count} predictions for the id {question!r}")
    return dict(pairs)


def _read_json(path: Path) -> list[tuple[str, str]]:
    # Objects are kept as tuples of pairs, because a dict would hide a repeated id.
    pairs = json.loads(path.read_bytes(), object_pairs_hook=tuple)
    if not isinstance(pairs, tuple):
        raise InputError(f"{path} must hold one JSON object that maps ids to answers")
    for question, answer in pairs:
        if not isinstance(answer, str):
            raise InputError(f'{path}: the answer to {question!r} must be text, or "" for none')
    return list(pairs)


def _read_csv(path: Path) -> list[tuple[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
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
