"""Keep what a leaderboard run and its ensemble produced, and draw its score against its compute.

python -m benchmarks.headline runs/headline benchmarks/results
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from ensemble.calls.choose import MAX_MODELS
from ensemble.predictor import Predictor
from ensemble.selection.candidates import Pool
from ensemble.selection.cross_fitting import cross_fit
from ensemble.selection.methods import Selector
from ensemble.selection.results import results_of, supported
from qa_models.config.recipes import PUBLISHED
from qa_models.data.corpus import CORPUS, Corpus
from qa_models.evaluation.evaluator import Evaluator
from qa_models.files.tables import write_csv
from qa_models.training.checkpoints.files import CHECKPOINT, OpenCheckpoint
from search.report.html.drawing import BLUE, GREY, INK, canvas, log_across, styled, svg
from search.report.trials_csv import TABLE
from search.runs.folder import ENSEMBLE, SUMMARY, RunFolder

SPANS, PICTURE = "test-spans.csv", "score-against-compute.svg"
TO_BEAT = {
    "the reports' best model, after 3.5 GPU-hours": max(row.f1 for row in PUBLISHED.values()),
    "their best ensemble": 66.90,
}


def write_spans(run: RunFolder, corpus: Corpus, path: Path) -> None:
    texts = corpus.texts("test")
    contexts = (texts.contexts[number] for number in corpus.test.context_of)
    answers = Predictor(run.folder).answers(zip(texts.questions, contexts, strict=True))
    rows = [
        {"id": id, "start": answer.start, "end": answer.end}
        for id, answer in sorted(zip(texts.ids, answers, strict=True))
    ]
    write_csv(path, pd.DataFrame(rows, dtype=object))


def ensembles(run: RunFolder, corpus: Corpus) -> list[tuple[float, float]]:
    """Minutes and cross-fitted F1, had the run ended with each finalist."""
    points, evaluator = [], Evaluator(corpus)
    for finalist in run.finalists:
        earlier = [record for record in run.trials.values() if record.number <= finalist.number]
        paths = [run.trial_folder(record.number) / CHECKPOINT for record in earlier]
        pool = [OpenCheckpoint(path) for path in paths if path.exists()]
        pool.sort(key=lambda checkpoint: -checkpoint.header.evaluation.score)
        selector = Selector(Pool(pool), evaluator, MAX_MODELS, listed=False)
        results = results_of(selector.choose(np.arange(len(corpus.dev))), cross_fit(selector))
        if estimate := results[supported(results)].cross_fitted:
            points.append((sum(r.progress.seconds for r in earlier) / 60, estimate.scores["f1"]))
    return points


@styled
def picture(run: RunFolder, points: list[tuple[float, float]]) -> str:
    figure, axes = canvas(4, "Minutes of one CPU core", f"{run.dev.capitalize()} F1")
    for number, record in enumerate(run.finalists):
        progress = record.progress
        minutes = [
            progress.seconds / 60 * e.questions / progress.questions for e in progress.evaluations
        ]
        label = None if number else "each finalist as it trains, with no threshold tuned"
        axes.plot(minutes, [e.f1 for e in progress.evaluations], ".-", color=GREY, label=label)
    label = "the ensemble, cross-fitted, with the search and every finalist so far"
    axes.plot(*zip(*points, strict=True), "o-", color=BLUE, label=label)
    for name, f1 in TO_BEAT.items():
        axes.axhline(f1, color=INK, linestyle=":", linewidth=1)
        place = {"xycoords": axes.get_yaxis_transform(), "ha": "right", "va": "bottom"}
        axes.annotate(f"{name}: {f1:.1f}", (1, f1), **place)  # type: ignore[arg-type]
    log_across(axes)
    figure.legend(loc="outside upper left", ncols=2)
    return svg(figure)


def main() -> None:
    parser = argparse.ArgumentParser(description="Keep a leaderboard run's results.")
    parser.add_argument("run", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    run, corpus, out = RunFolder(arguments.run), Corpus(arguments.run / CORPUS), arguments.out
    out.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(run.folder / TABLE, out / TABLE)
    shutil.copyfile(run.folder / ENSEMBLE / SUMMARY, out / SUMMARY)
    write_spans(run, corpus, out / SPANS)
    (out / PICTURE).write_text(picture(run, ensembles(run, corpus)), encoding="utf-8")


if __name__ == "__main__":
    main()
