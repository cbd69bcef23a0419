"""What a search's driver and storage must carry as trials multiply.

Trials are stand-ins that only report, under the real Tune, records and report. Times are the
driver's processor time.
"""

from search.execution.compute.local_ray import local_ray  # isort: skip  (it must come before Ray)

import argparse
import random
import signal
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ray import tune

from qa_models.config.recipes import recipe
from qa_models.data.corpus import COMMON, Corpus
from qa_models.data.sources.opening import open_corpus
from qa_models.evaluation.evaluator import Evaluation
from qa_models.training.progress import STATE, Progress
from qa_models.training.trial import Trial
from search import driver
from search.calls.options import SearchOptions
from search.calls.request import limits_of, request_of
from search.execution import tuning
from search.execution.compute.resources import Allocation, Demand
from search.execution.worker import Report
from search.runs.folder import RunFolder
from search.runs.limits import Limits
from search.runs.records import Run, TrialRecord
from search.scheduling.budget import Situation
from search.scheduling.policy import next_step
from search.spaces.search_space import Space
from search.storage.synced_folder import SyncedFolder

SPACE = """
vary:
  learning_rate: {min: 1e-4, max: 1e-2, log: true}
  dropout: {min: 0, max: 0.5}
  hidden_size: {min: 16, max: 256}
  optimizer: [adam, adamw]
  characters: [false, true]
"""
TIMED_REPORTS, BUDGET = 400, 10**6


class Logical:
    """A machine with as many cores as it is told."""

    waits, demand = False, Demand()

    def __init__(self, trials: int) -> None:
        self.allocation = Allocation(trials, 1, 0)

    def reserve(self, demand: Demand) -> None:
        """Stand-ins need none."""

    def slots(self) -> int:
        return self.allocation.slots

    def running(self) -> AbstractContextManager[Path]:
        return local_ray(self.slots(), 0)


def reporting(folder: Path, corpus: Path, trials: int) -> tuple[float, Path]:
    """Milliseconds a report, with so many trials at once and 20 reports a second."""
    text = Report(progress=Progress(budget=BUDGET), status="running", place="").model_dump_json()
    pause = trials / tuning.REPORTS_A_SECOND

    class StandIn(tune.Trainable):
        def step(self) -> dict[str, Any]:
            time.sleep(pause)
            return {"report": text, "done": False}

    reported: set[int] = set()
    times: list[float] = []
    update = Run.update

    def counted(run: Run, number: int, **changes: object) -> None:
        update(run, number, **changes)
        reported.add(number)
        if len(reported) == trials:
            times.append(time.process_time())
            if len(times) == TIMED_REPORTS + 1:
                signal.raise_signal(signal.SIGINT)

    (folder / "space.yaml").write_text(SPACE)
    options = SearchOptions.of({"space": f"{folder}/space.yaml", "trials": trials})
    request, out = request_of(options), Path(tempfile.mkdtemp(dir=folder))
    with (
        patch.object(tuning, "TrialWorker", StandIn),
        patch.object(Run, "update", counted),
        redirect_stderr(StringIO()),
    ):
        limits = limits_of(options, request)
        driver.search(SyncedFolder(out), request, {}, Corpus(corpus), limits, Logical(trials))
    return 1000 * (times[TIMED_REPORTS] - times[0]) / TIMED_REPORTS, out


def proposing(run: Run, ended: int, running: int) -> float:
    """Milliseconds for one more proposal, with so many trials ended and so many under way."""
    space, rng = run.space, random.Random(0)
    assert isinstance(space, Space)
    run.trials.clear()
    (base,) = space.known_good()
    for number in range(1, ended + running + 2):  # an odd number, so it is Optuna's turn
        point = base | {"dropout": rng.uniform(0, 0.5)} if number > 1 else base
        scores = dict.fromkeys(("em", "f1", "avna", "tuned_f1", "span_f1"), rng.uniform(50, 70))
        last = Evaluation(questions=BUDGET, epochs=1, nll=1, **scores)
        run.trials[number] = TrialRecord(
            number=number,
            options=point,
            config=space.config(point),
            status="completed" if number <= ended else "running",
            progress=Progress(
                budget=BUDGET, questions=BUDGET, evaluations=(last,) * (number <= ended)
            ),
        )
    now, times = Situation(Limits(), 0, running + 1, BUDGET, 6000), []
    for _ in range(10):
        start = time.process_time()
        next_step(run, now)
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times[-9:])


def sizes(folder: Path, corpus: Corpus, name: str) -> str:
    trial = Trial(recipe(name).changed({"pretraining": "none"}), corpus, folder / name)
    trial.trainer.step()
    trial.save()
    trial.close()
    weights = sum(weight.nbytes for weight in trial.trainer.model.parameters())
    state, dev = (folder / name / STATE).stat().st_size, corpus.dev.context_lengths
    return (
        f"{name}: state {state / 1e6:.0f} MB, checkpoint {(weights + 8 * dev.sum()) / 1e6:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--vectors", type=Path)
    arguments = parser.parse_args()
    corpus = open_corpus(arguments.data, arguments.vectors)
    # A process can start a private Ray only once, since Ray remembers its token.
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as own,
    ):
        for trials in (4, 16, 64):
            each, run = own.submit(reporting, Path(name), corpus.folder, trials).result()
            print(f"{trials} trials at once: {each:.1f} ms a report", flush=True)
        for ended, running in ((1000, 100), (5000, 1000)):
            each = proposing(RunFolder(run), ended, running)
            print(f"{ended} ended and {running} running: {each:.0f} ms a proposal", flush=True)
        print(*(sizes(Path(name), corpus, each) for each in ("fast", "bidaf-char-conv")), sep="\n")
    files = [path for path in corpus.folder.iterdir() if COMMON not in path.name]
    print(f"The corpus: {sum(path.stat().st_size for path in files) / 1e6:.0f} MB for each node")


if __name__ == "__main__":
    main()
