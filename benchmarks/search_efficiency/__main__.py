"""What does a search cost until one of the best configurations has been trained to its end?

    python -m benchmarks.search_efficiency [--curves DIR] [--only ours] [--json]

Each figure is a mean cost over random search's with as many workers, as a geometric mean over the
tasks. A search that has not got there for three times random's cost, or for that of training every
row, is charged what it has spent and a random search besides.
"""

import argparse
import json
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import gmean

from benchmarks.search_efficiency.figures import METHODS, figures, random_cost
from benchmarks.search_efficiency.tasks import TOPS, own_task, public_tasks
from qa_models.console import markdown_table, say


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.search_efficiency", description=__doc__)
    add = parser.add_argument
    add("--curves", type=Path, metavar="DIR", help="of TASK.csv.gz (default: our own table)")
    add("--only", nargs="+", choices=METHODS, default=list(METHODS))
    add("--workers", nargs="+", type=int, default=[1, 8], help="the first heads the JSON")
    add("--orders", type=int, help="replays of each task (default: 40, or 200 of our own table)")
    add("--json", action="store_true")
    arguments = parser.parse_args()
    if not (tasks := public_tasks(arguments.curves) if arguments.curves else [own_task()]):
        parser.error(f"{arguments.curves} holds no TASK.csv.gz")
    orders = arguments.orders or (40 if arguments.curves else 200)
    results: dict[str, dict[int, dict[str, Any]]] = {name: {} for name in arguments.only}
    with ProcessPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        for workers in arguments.workers:
            randoms = list(pool.map(partial(random_cost, workers), tasks))
            for name in results:
                found = pool.map(partial(figures, name, workers, orders), tasks, randoms)
                each = dict(zip((task.name for task in tasks), found, strict=True))
                means = {top: float(gmean([f[top] for f in each.values()])) for top in TOPS}
                results[name][workers] = means | {"tasks": each}
                say(f"{name} on {workers}: {' and '.join(f'{x:.3f}' for x in means.values())}")
    if arguments.json:
        first = arguments.workers[0]
        print(json.dumps({name: by[first] | {"workers": by} for name, by in results.items()}))
    else:
        print(_table(results))


def _table(results: dict[str, dict[int, dict[str, Any]]]) -> str:
    rows = [
        [
            METHODS[name][0],
            str(workers),
            *(f"{result[top]:.2f}" for top in TOPS),
            f"{max(each[top] for each in result['tasks'].values() for top in TOPS):.2f}",
            f"{np.mean([each['found'] for each in result['tasks'].values()]):.0%}",
        ]
        for name, by_workers in results.items()
        for workers, result in by_workers.items()
    ]
    rows.sort(key=lambda row: int(row[1]))
    headings = ["Search", "Workers", "Top 5%", "Top 2%", "Worst task", "Reached the top 2%"]
    return markdown_table(headings, rows)


if __name__ == "__main__":
    main()
