"""Searching, and training one model."""

from __future__ import annotations  # so that help can show names that are imported late

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from qa_models.calls import train as training
from qa_models.calls.options import TrainOptions
from qa_models.config.code import Files
from qa_models.console import say
from qa_models.data.sources.in_memory import Data
from qa_models.errors import UnfinishedError
from search.calls import searching
from search.calls.options import SearchOptions
from spansearch.isolation import in_own_process
from spansearch.runs import Place, Run

if TYPE_CHECKING:
    from ensemble.predictor import Predictor


@overload
def search(data: Data | None = None, *, dry_run: Literal[True], **options: Any) -> None: ...
@overload
def search(data: Data | None = None, **options: Any) -> Run: ...
def search(  # type: ignore[misc]
    data: Data | None = None,
    *,
    start_from: Place | None = None,
    space: Place | Mapping[str, Any] | None = None,
    time: str | timedelta | None = None,
    trials: int | None = None,
    out: Place | None = None,
    base: str | None = None,
    set: Mapping[str, object] | None = None,
    code: Files | None = None,
    epochs: float | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    confirm: int | None = None,
    keep: int | None = None,
    dev_share: float | None = None,
    vectors: Place | None = None,
    cpus_per_trial: int | None = None,
    gpus_per_trial: float | None = None,
    address: str | None = None,
    storage: Place | None = None,
    dry_run: bool = False,
) -> Run | None:
    """As `qa-search`: run, resume or extend a search. A `dry_run` only prints the plan.

    `data` is a path, a DataFrame or a list of rows; or a dictionary of those, by `train`, `dev` and
    `test`. `space` is a name, a YAML file, or a dictionary with that file's keys.
    """
    options = SearchOptions.of(locals())
    folder = options.folder()
    if dry_run:
        print(in_own_process(searching.dry_run, options, folder))
        return None
    with _resumable(folder):
        return Run(in_own_process(_search, options, folder), options.code)


def train(
    data: Data | None = None,
    *,
    start_from: Place | None = None,
    recipe: str | None = None,
    out: Place | None = None,
    set: Mapping[str, object] | None = None,
    code: Files | None = None,
    epochs: float | None = None,
    seed: int | None = None,
    dev_share: float | None = None,
    vectors: Place | None = None,
) -> Predictor:
    """As `qa-train`: train one model without Ray, or go on with it, and open its best checkpoint.

    `data` is as in `search`.
    """
    options = TrainOptions.of(locals())
    with _resumable(folder := options.folder()):
        lines, diverged = in_own_process(training.train, options, folder)
    for line in lines:
        say(line)
    if diverged:
        raise UnfinishedError(training.DIVERGED)

    from ensemble.predictor import Predictor

    return Predictor(folder, code=options.code)


def _search(options: SearchOptions, folder: Path) -> str:
    from search.report.html.page import REPORT

    with searching.searched(options, folder) as outcome:
        if outcome.reason == "signal":
            raise KeyboardInterrupt
        if outcome.out_of_time:
            say(f"Time ran out with trials unfinished. To go on, raise time and {_again(folder)}")
        if problem := outcome.problem(_again(folder)):
            raise UnfinishedError(problem)
        say(f"Report: {outcome.place}/{REPORT}")
        return outcome.place


@contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say(f"Interrupted. To go on, {_again(folder)}")
        raise


def _again(folder: Path) -> str:
    return f"make the same call with out={os.fspath(folder)!r}"
