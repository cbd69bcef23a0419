"""Replay searches on recorded learning curves: how much compute does each need to reach a score?

    python -m benchmarks.search_efficiency

The searchers and schedulers are the real ones. Only training is looked up, in the table that
`benchmarks.curves` wrote. Trials run one at a time.
"""

import search.execution.compute.local_ray  # noqa: F401  # isort: skip  (it must come before Ray)

import argparse
import logging
import math
import random
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch
from scipy.stats import spearmanr

from benchmarks.curves import SPACE, read_curves
from qa_models.console import markdown_table
from qa_models.evaluation.evaluator import Evaluation
from qa_models.training.progress import Progress
from search.runs.records import Run
from search.scheduling.budget import Clock
from search.scheduling.halving import REDUCTION, rungs_for
from search.scheduling.policy import Job, Policy
from search.scheduling.sampler import proposals
from search.spaces.axes import Options
from search.spaces.search_space import Space

Curve = list[dict[str, Any]]
Trials = Iterator[tuple[float, float]]  # each one's seconds, and its final F1 if it got that far
TABLE = {frozenset(row["options"].items()): row["points"] for row in read_curves()}
CURVES: list[Curve] = list(TABLE.values())
BUDGET = CURVES[0][-1]["questions"]
RUNGS = rungs_for(SPACE, BUDGET)


def _in_full(curve: Curve) -> float:
    """Without early stopping, only the last evaluation is needed."""
    return sum(point["training"] for point in curve) + curve[-1]["evaluating"]


def _cut_after(curve: Curve, points: int) -> tuple[float, float]:
    seconds = sum(point["training"] + point["evaluating"] for point in curve[:points])
    return seconds, curve[-1]["f1"] if points == len(curve) else 0


def at_random(seed: int) -> Trials:
    for curve in random.Random(seed).sample(CURVES, len(CURVES)):
        yield _in_full(curve), curve[-1]["f1"]


def stock(seed: int) -> Trials:
    """OptunaSearch and ASHAScheduler as they come, on F1, with our rungs."""
    space = {name: tune.choice(list(axis.choices)) for name, axis in SPACE.axes.items()}
    searcher = OptunaSearch(metric="f1", mode="max", seed=seed)
    searcher.set_search_properties("f1", "max", space)
    asha = ASHAScheduler("questions", "f1", "max", BUDGET, RUNGS[0], REDUCTION)
    controller = cast(Any, None)
    for name in map(str, count()):
        curve = TABLE[frozenset((searcher.suggest(name) or {}).items())]
        trial = cast(Any, SimpleNamespace(trial_id=name))
        asha.on_trial_add(controller, trial)
        for points, point in enumerate(curve, 1):
            result = point | {"training_iteration": points}
            if asha.on_trial_result(controller, trial, result) == asha.STOP:
                break
            searcher.on_trial_result(name, result)
        searcher.on_trial_complete(name, result)
        yield _cut_after(curve, points)


class _Unknown(Space):
    def known_good(self) -> list[Options]:
        return []


def ours(space: Space, seed: int) -> Trials:
    run = Run(cast(Any, SimpleNamespace(seed=seed, epochs=1, space_at=lambda _: space)))
    policy = Policy(run, "search", proposals(run, space), Clock(None, 0), rungs=RUNGS)
    while isinstance(job := policy.next_trial(), Job):
        record = run.trials[run.add("search", *job, BUDGET)]
        curve, progress = TABLE[frozenset(record.options.items())], record.progress
        for point in curve:
            evaluations = (*progress.evaluations, Evaluation(**point))
            progress = Progress(
                budget=BUDGET, questions=point["questions"], evaluations=evaluations
            )
            if not policy.continues(record.number, progress):
                break
        status = "completed" if progress.over else "stopped"
        run.update(record.number, progress=progress, status=status)
        yield _cut_after(curve, len(progress.evaluations))


METHODS: dict[str, Callable[[int], Trials]] = {
    "Random search": at_random,
    "Stock Optuna and ASHA on F1": stock,
    "Ours, from no known recipe": partial(ours, _Unknown(SPACE.base, SPACE.axes)),
    "Ours, base recipe first": partial(ours, SPACE),
}


def seconds_to_reach(trials: Trials, targets: list[float]) -> list[float]:
    """Infinite for a target not reached in the time that training all of them would take."""
    reached, spent, most = [math.inf] * len(targets), 0.0, sum(map(_in_full, CURVES)) + 1
    for seconds, f1 in trials:
        if (spent := spent + seconds) > most or max(reached) < math.inf:
            break
        reached = [min(r, spent) if f1 >= t else r for r, t in zip(reached, targets, strict=True)]
    return reached


def main() -> None:
    parser = argparse.ArgumentParser(description="Replay searches on recorded learning curves.")
    parser.add_argument("--orders", type=int, default=200)
    orders = parser.parse_args().orders
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)

    final = [curve[-1]["f1"] for curve in CURVES]
    print(f"Rank correlation with final F1 ({min(final):.1f} to {max(final):.1f}):\n")
    rows = []
    for rung in range(len(RUNGS)):
        early = [Evaluation(**curve[rung]) for curve in CURVES]
        score, f1 = (spearmanr([getattr(e, n) for e in early], final)[0] for n in ("score", "f1"))
        rows.append([f"{early[0].questions:,}", f"{score:.2f}", f"{f1:.2f}"])
    print(markdown_table(["Questions seen", "Our score", "F1"], rows))

    ranks = [len(CURVES) // 4, len(CURVES) // 8, len(CURVES) // 16, 1]
    targets = [sorted(final)[-rank] for rank in ranks]
    print(f"\nMedian minutes over {orders} orders (share of random's; how often reached):\n")
    headings = [f"Top {rank}, F1 {f1:.1f}" for rank, f1 in zip(ranks, targets, strict=True)]
    baseline, rows = None, []
    for name, method in METHODS.items():
        seconds = np.array([seconds_to_reach(method(seed), targets) for seed in range(orders)])
        medians = np.median(seconds, axis=0)
        baseline = medians if baseline is None else baseline
        cells = [
            f"{median / 60:.1f} ({median / theirs:.2f}; {reached:.0%})"
            for median, theirs, reached in zip(
                medians, baseline, np.isfinite(seconds).mean(axis=0), strict=True
            )
        ]
        rows.append([name, *cells])
    print(markdown_table(["Method", *headings], rows))


if __name__ == "__main__":
    main()
