"""Time and memory of choosing among a run's checkpoints, on dev and on ten copies of it."""

import argparse
import json
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from ensemble.calls.choose import MAX_MODELS, TOP
from ensemble.selection.candidates import Pool, gather
from ensemble.selection.cross_fitting import cross_fit
from ensemble.selection.methods import Selector
from ensemble.selection.results import results_of
from qa_models.data.corpus import Ints
from qa_models.evaluation.evaluator import Evaluator
from qa_models.files.checksums import seal
from qa_models.training.checkpoints.files import CHECKPOINT
from search.runs.folder import trial_file


def measure(run: Path) -> dict[str, float]:
    started = time.perf_counter()
    corpus, candidates = gather([run], TOP)
    selector = Selector(Pool(candidates), Evaluator(corpus), MAX_MODELS)
    results = results_of(selector.choose(np.arange(len(corpus.dev))), cross_fit(selector))
    return {
        "checkpoints": len(candidates),
        "questions": len(corpus.dev),
        "seconds": round(time.perf_counter() - started, 1),
        "peak GB": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),
        **{name: round(result.dev["f1"], 2) for name, result in results.items()},
    }


def enlarge(run: Path, times: int, folder: Path) -> None:
    """A run whose dev holds every question so many times."""
    original, candidates = gather([run], TOP)
    corpus, dev, texts = original.kept_in(folder), original.dev, original.texts("dev")

    def repeated(array: Ints) -> Ints:
        return np.concatenate([array] * times)

    replace(
        dev,
        question_words=repeated(dev.question_words),
        question_bounds=np.append(0, repeated(dev.question_lengths).cumsum()),
        context_of=repeated(dev.context_of),
        article_of=repeated(dev.article_of),
        span=repeated(dev.span),
    ).save(corpus.folder, "dev")
    lists = {name: getattr(texts, name) * times for name in ("ids", "questions", "answers")}
    texts.model_copy(update=lists).write(corpus.folder / "dev.json")
    seal(corpus.folder)
    for number, candidate in enumerate(candidates):
        checkpoint, trial = candidate.load(), folder / trial_file(number)
        trial.mkdir(parents=True)
        probabilities = np.tile(checkpoint.dev_probabilities, times)
        replace(checkpoint, dev_probabilities=probabilities).write(trial / CHECKPOINT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="such as the folder of benchmarks.pool")
    run = parser.parse_args().run
    # A process for each task, so that each has a peak of its own.
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as own,
    ):
        print(json.dumps(own.submit(measure, run).result()), flush=True)
        own.submit(enlarge, run, 10, Path(name)).result()
        print(json.dumps(own.submit(measure, Path(name)).result()))


if __name__ == "__main__":
    main()
