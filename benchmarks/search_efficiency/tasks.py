"""Tables of learning curves: our own, and public ones with a row for each configuration."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.curves import SPACE, read_curves
from qa_models.config import Config
from qa_models.evaluation.evaluator import Evaluation
from search.spaces.axes import Axis, Options, Value
from search.spaces.search_space import Space

Numbers = NDArray[np.float64]
TOPS = {"top5": 0.05, "top2": 0.02}
EVALUATION_SHARE = 0.01  # of a configuration's training
LOG_SCALE = 50  # a positive column that spans over so many times its least value is on one
_STEP = 54_000  # questions that a public table's step stands for, as in a search of real size


class TableSpace(Space):
    """Its axes are a table's columns, which are no options of ours, and it knows no recipe."""

    def config(self, point: Options) -> Config:
        return self.base

    def canonical_form(self, point: Options) -> Hashable:
        return frozenset(point.items())

    def known_good(self) -> list[Options]:
        return []

    def usual(self, name: str) -> Value:
        return None

    def _applies(self, name: str, chosen: Options) -> bool:
        return True


@dataclass(frozen=True)
class Task:
    name: str
    rows: pd.DataFrame  # each configuration's options
    questions: list[int]  # trained on, after each step
    scores: Numbers  # [rows, steps], NaN from a divergence on
    costs: Numbers  # [rows, steps], cumulative
    final: Numbers  # what the rows are judged by

    @cached_property
    def space(self) -> Space:
        axes = {name: _axis(column) for name, column in self.rows.items()}
        return TableSpace(SPACE.base.changed({"epochs": 1}), axes)

    @cached_property
    def points(self) -> list[Options]:
        return self.rows.to_dict("records")

    def top(self, share: float) -> NDArray[np.bool]:
        final = np.nan_to_num(self.final, nan=-np.inf)
        return final >= np.sort(final)[-math.ceil(share * len(final))]

    def step_of(self, questions: float) -> int:
        """The first, from 1, that gets so far."""
        return int(np.searchsorted(self.questions, min(questions, self.questions[-1]))) + 1

    def cost(self, row: int, done: int, step: int) -> float:
        """Of training on from one step to another, and evaluating there."""
        costs = self.costs[row]
        return costs[step - 1] - (costs[done - 1] if done else 0) + EVALUATION_SHARE * costs[-1]

    def nearest(self, point: Options, used: list[int]) -> int:
        """The row that stands for a proposal, with each range scaled to a length of 1."""
        gaps = np.abs(self._places - self._place(point))
        distances = (np.minimum(gaps, 1) ** 2).sum(axis=1)
        distances[used] = np.inf
        return int(distances.argmin())

    @cached_property
    def _places(self) -> Numbers:
        return np.array([self._place(point) for point in self.points], float)

    def _place(self, point: Options) -> list[float]:
        return [
            axis.choices.index(point[name]) if axis.choices else axis.share_of(point[name])
            for name, axis in self.space.axes.items()
        ]


def _axis(column: Any) -> Axis:
    if column.dtype != float:
        return Axis(choices=tuple(column.unique().tolist()))
    low, high = float(column.min()), float(column.max())
    return Axis(min=low, max=high, log=low > 0 and high > LOG_SCALE * low)


def public_tasks(folder: Path) -> list[Task]:
    """From each `TASK.csv.gz`, with columns `hp_NAME`, `score_1` onwards and `cost_1` onwards."""
    tasks = []
    for path in sorted(folder.glob("*.csv.gz")):
        table = pd.read_csv(path)
        scores, costs = (table.filter(regex=f"^{k}_").to_numpy(float) for k in ("score", "cost"))
        scores = np.where(np.isfinite(scores), scores, np.nan)
        rows = table.filter(regex="^hp_").loc[:, lambda columns: columns.nunique() > 1]
        rows = rows.astype(dict.fromkeys(rows.select_dtypes("number"), float))
        questions = [_STEP * step for step in range(1, scores.shape[1] + 1)]
        name = path.name.removesuffix(".csv.gz")
        tasks.append(Task(name, rows, questions, scores, costs, scores[:, -1]))
    return tasks


def own_task() -> Task:
    """A search sees our score, and is judged by final F1."""
    curves = read_curves()
    points = [curve["points"] for curve in curves]
    return Task(
        "our own",
        pd.DataFrame(curve["options"] for curve in curves),
        [point["questions"] for point in points[0]],
        np.array([[Evaluation(**point).score for point in each] for each in points]),
        np.array([[point["training"] for point in each] for each in points]).cumsum(axis=1),
        np.array([each[-1]["f1"] for each in points]),
    )
