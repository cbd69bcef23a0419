"""A run as Python sees it: its trials, and its ensemble."""

from __future__ import annotations  # so that help can show names that are imported late

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ensemble.calls.choose import EnsembleOptions, choose
from qa_models.calls.options import threshold_of
from qa_models.config.code import Code, Files
from qa_models.errors import InputError
from qa_models.training.plan import TRAINING_PLAN
from search.runs.plan import PLAN

if TYPE_CHECKING:
    import pandas as pd

    from ensemble.predictor import Predictor

type Place = str | os.PathLike[str]


class Run:
    """The folder of a search or of `train`, or a search in a bucket. It is read afresh each time,
    so it can follow a search that is still going.
    """

    def __init__(self, path: Place, code: Code) -> None:
        self.path = str(path) if "://" in str(path) else Path(path).absolute()
        self._code = code

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each, with the columns of `trials.csv`."""
        from search.report.trials_csv import table_of, table_of_training
        from search.runs.folder import RunFolder

        with self._folder() as folder:
            searched = (folder / PLAN).exists()
            table = table_of(RunFolder(folder)) if searched else table_of_training(folder)
        return table.fillna(float("nan")).infer_objects()

    def ensemble(
        self,
        *others: Place,
        top: int | None = None,
        max_models: int | None = None,
        method: Literal["greedy", "top-k", "single"] | None = None,
        members: Sequence[int | Place] | None = None,
        threshold: float | None = None,
        always_answer: bool = False,
        code: Files | None = None,
    ) -> Predictor:
        """As `qa-ensemble`: choose one among this run's checkpoints and those of `others`, store it
        in this run, and open it.
        """
        from ensemble.calls.conclusion import conclude
        from ensemble.predictor import Predictor
        from ensemble.remote import stored_model

        runs = [self, *others]
        named = [*(run._code for run in reversed(runs) if isinstance(run, Run)), Code.read(code)]
        options = EnsembleOptions.of(
            {
                "runs": runs,
                "top": top,
                "max_models": max_models,
                "method": method,
                "members": members,
                "threshold": threshold_of(threshold, always_answer),
                "code": Code(sources={k: v for each in named for k, v in each.sources.items()}),
            }
        )
        built, place = choose(options)
        conclude(built, place, sys.stderr)
        with stored_model(place) as folder:
            return Predictor(folder, code=options.code)

    @contextmanager
    def _folder(self) -> Iterator[Path]:
        if isinstance(self.path, Path):
            yield self.path
            return
        from search.runs.remote import working_copy
        from search.storage.store import Store

        with working_copy(Store.at(self.path), with_data=False) as files:
            yield files.path


def open_run(path: Place, *, code: Files | None = None) -> Run:
    """`code` names the files of any layers of your own, which its ensemble will need."""
    run = Run(path, Code.read(code))
    with run._folder() as folder:
        if not any((folder / name).is_file() for name in (PLAN, TRAINING_PLAN)):
            raise InputError(f"{path} holds no run; name the folder of a search, or of training")
    return run
