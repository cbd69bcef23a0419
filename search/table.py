"""`trials.csv`"""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from qa_models.files.spreadsheet import inert
from qa_models.files.storage import write_whole
from search.records import Run, TrialRecord

TABLE = "trials.csv"
_SCORES = ("nll", "f1", "em", "avna")
_RANKING = ("score", "tuned_f1", "span_f1")
_LAST = ("questions_per_second", "reused_questions", "purpose", "seed", "dev_sample")
_NAMES = ("start_from", "from", "to")  # columns that may hold any folder's name


def write_table(run: Run) -> None:
    first = ("trial", "status", "epochs", *_SCORES, "seconds")
    columns = list(dict.fromkeys([*first, *run.space.columns, *_RANKING, *_LAST]))
    write_csv(run.folder / TABLE, columns, map(_row, run.trials.values()))


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    text = io.StringIO()
    table = csv.DictWriter(text, columns)
    table.writeheader()
    for row in rows:
        table.writerow({**row, **{key: inert(str(row[key])) for key in _NAMES if key in row}})
    write_whole(path, text.getvalue().encode())


def _row(record: TrialRecord) -> dict[str, object]:
    best = record.progress.best
    options = [pair for pair in record.options.items() if pair[0] != "epochs"]  # a finalist's plan
    return {
        "trial": record.number,
        "status": record.status,
        "epochs": round(record.epochs, 4),
        **{name: round(getattr(best, name), 4) for name in _SCORES + _RANKING if best},
        "seconds": round(record.progress.seconds, 1),
        **{name: "none" if value is None else value for name, value in options},
        "questions_per_second": record.progress.speed and round(record.progress.speed, 1),
        "reused_questions": record.progress.reused_questions,
        "purpose": record.purpose,
        "seed": record.config.seed,
        "dev_sample": best and best.sample,
    }
