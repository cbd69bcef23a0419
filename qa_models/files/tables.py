"""Writing a table of results as CSV."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from qa_models.files.spreadsheet import inert
from qa_models.files.storage import write_whole


def write_csv(path: Path, rows: pd.DataFrame, users_text: Iterable[str] = ()) -> None:
    """A spreadsheet runs nothing in the columns that hold `users_text`."""
    safe = {name: rows[name].map(inert, na_action="ignore") for name in users_text if name in rows}
    write_whole(path, rows.assign(**safe).to_csv(index=False, lineterminator="\r\n").encode())
