"""`trials.csv`: a row for each trial."""

import pandas as pd

from qa_models.files.tables import write_csv
from search.runs.folder import RunFolder
from search.runs.records import TrialRecord

TABLE = "trials.csv"
_SCORES = ("nll", "f1", "em", "avna")
_RANKING = ("score", "tuned_f1", "span_f1")
_LAST = ("questions_per_second", "reused_questions", "purpose", "seed", "dev_sample")


def write_table(run: RunFolder) -> None:
    first = ("trial", "status", "epochs", *_SCORES, "seconds")
    columns = list(dict.fromkeys([*first, *run.space.columns, *_RANKING, *_LAST]))
    rows = pd.DataFrame(map(_row, run.trials.values()), columns=columns, dtype=object)
    write_csv(run.folder / TABLE, rows, users_text=["start_from"])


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
