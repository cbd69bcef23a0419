"""Hyperparameter search and ensembling for extractive question answering.

    run = spansearch.search(data="mine.csv", start_from="deepset/tinyroberta-squad2", time="30m")
    model = run.ensemble()
    model.answer("Who wrote it?", "Ada wrote it in 1843.")

A keyword is its command-line option's name, with `_` for `-`.
"""

from qa_models.errors import InputError, UnfinishedError, refuse_hidden

refuse_hidden("ensemble", "search")

from spansearch.models import export, load  # noqa: E402
from spansearch.questions import read_questions, score  # noqa: E402
from spansearch.runs import Run, open_run  # noqa: E402
from spansearch.training import search, train  # noqa: E402

__all__ = [
    "InputError",
    "Run",
    "UnfinishedError",
    "export",
    "load",
    "open_run",
    "read_questions",
    "score",
    "search",
    "train",
]
