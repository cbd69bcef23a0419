"""The replay of searches, on a table whose early scores say something of its last."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

from benchmarks.search_efficiency.figures import METHODS, random_cost
from benchmarks.search_efficiency.tasks import public_tasks
from tests.support import ROOT, run

ROWS, STEPS = 100, 18


@pytest.fixture
def folder(tmp_path):
    rng, steps = np.random.default_rng(0), np.arange(1, STEPS + 1)
    rate, kind = 10 ** rng.uniform(-5, -1, ROWS), rng.choice(["a", "b"], ROWS)
    quality = 5 - abs(np.log10(rate) + 3.5) + (kind == "a")
    scores = quality[:, None] * steps / (steps + 3) + rng.normal(0, 0.02, (ROWS, STEPS))
    scores[rate > 0.03, 2:] = np.nan
    columns = {"hp_rate": rate, "hp_kind": kind, "hp_constant": 1}
    columns |= {f"score_{n}": scores[:, n - 1] for n in steps} | {f"cost_{n}": n for n in steps}
    pd.DataFrame(columns).to_csv(tmp_path / "task.csv.gz", index=False)
    return tmp_path


def test_random_search_costs_what_it_should_and_a_proposal_takes_the_nearest_unused_row(folder):
    (task,) = public_tasks(folder)
    expected = [1.01 * STEPS * (ROWS + 1) / (top + 1) for top in (5, 2)]
    assert random_cost(1, task) == pytest.approx(expected, rel=0.05)
    assert task.space.axes["hp_rate"].log
    assert task.nearest(task.points[7], used=[]) == 7
    assert task.points[task.nearest(task.points[7], [7])]["hp_kind"] == task.points[7]["hp_kind"]


def test_every_method_is_replayed_and_ours_costs_under_half_of_random(folder):
    options = ["--curves", folder, "--orders", 3, "--workers", 1, 4, "--json"]
    printed = run([sys.executable, "-m", "benchmarks.search_efficiency"], *options, cwd=ROOT).stdout
    results = json.loads(printed)
    assert list(results) == list(METHODS)
    assert 0 < results["ours"]["top5"] < 0.5
    assert 0 < results["ours"]["top2"] < 0.5
