"""One method's cost on one task, as a share of random search's."""

import logging
import warnings

import numpy as np

from benchmarks.search_efficiency import ours, stock
from benchmarks.search_efficiency.replay import Method, replay
from benchmarks.search_efficiency.tasks import TOPS, Numbers, Task

METHODS: dict[str, tuple[str, type[Method]]] = {
    "ours": ("Ours", ours.Ours),
    "ours-even": ("Ours, drawing evenly from each range", ours.OursDrawingEvenly),
    "ray": ("Ray's ASHA with OptunaSearch", stock.RaysAsha),
    "optuna": ("Optuna's TPE with Hyperband", stock.OptunasHyperband),
    "promotion": ("ASHA with promotion", stock.PromotingAsha),
}
RANDOM_ORDERS, PATIENCE = 2000, 3


def random_cost(workers: int, task: Task) -> Numbers:
    orders = range(RANDOM_ORDERS)
    return np.mean([replay(stock.Random(task, workers, seed))[0] for seed in orders], axis=0)


def figures(name: str, workers: int, orders: int, task: Task, random: Numbers) -> dict[str, float]:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    everything = sum(task.cost(row, 0, len(task.questions)) for row in range(len(task.rows)))
    most = min(PATIENCE * random.max(), everything)
    replays = [replay(METHODS[name][1](task, workers, seed), most) for seed in range(orders)]
    costs = np.array([np.minimum(reached, spent + random) for reached, spent in replays])
    found = np.mean([np.isfinite(reached[-1]) for reached, _ in replays])
    return dict(zip(TOPS, (costs.mean(axis=0) / random).tolist(), strict=True)) | {"found": found}
