"""What each idea adds to a word model's cross-fitted F1, with its interval over dev's articles.

    OMP_NUM_THREADS=1 python -m benchmarks.abstaining --data DIR --vectors FILE

Three models train at once, with one seed and on equally many questions. Their average then gets
the second looks.
"""

import argparse
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from benchmarks.abstaining.made_up import Change, with_neighbours, with_swapped_words
from benchmarks.abstaining.second_look import judged, margin_of, own_sentences
from benchmarks.abstaining.training import Trained, train
from benchmarks.printing import print_table
from benchmarks.thresholds import held_out_points
from ensemble.selection.greedy.threshold import shrunk_threshold
from ensemble.selection.groups import groups_of, interval
from qa_models.config import Config
from qa_models.config.recipes import recipe
from qa_models.data.corpus import Corpus, Floats
from qa_models.data.sources.opening import open_corpus
from qa_models.evaluation.decoding import total_margin
from qa_models.evaluation.evaluator import Evaluator
from qa_models.evaluation.inference import predict
from qa_models.models.building import build
from qa_models.models.family import Model

TRAININGS: dict[str, Change | None] = {
    "The recipe": None,
    "With questions that have a word swapped": with_swapped_words,
    "With questions asked of the next paragraph": with_neighbours,
}


class Table:
    def __init__(self, config: Config, corpus: Corpus, models: Sequence[Trained]) -> None:
        self._config, self._corpus, self._models = config, corpus, models
        self._evaluator, (_, self._group_of) = Evaluator(corpus), groups_of(corpus.dev)

    def trainings(self) -> Iterator[list[str]]:
        outcomes = (self._evaluator.outcomes(model.on_dev) for model in self._models)
        points = [self._points(each.spans.margin, each.gain) for each in outcomes]
        for name, own in zip(TRAININGS, points, strict=True):
            yield self._row(name, own, points[0])

    def second_looks(self) -> Iterator[list[str]]:
        evaluator, split = self._evaluator, self._evaluator.split
        mixture = np.mean([model.on_dev for model in self._models], axis=0)
        outcomes = evaluator.outcomes(mixture)
        spans, gain = outcomes.spans, outcomes.gain
        control = self._points(spans.margin, gain)
        yield self._row("The average of the three", control, control)

        short, moved = own_sentences(evaluator.inputs, spans)
        reread = np.mean([predict(self._restored(model), short) for model in self._models], axis=0)
        again = margin_of(moved, reread, short.split)
        both = self._points((spans.margin + again) / 2, gain)
        yield self._row("With the span's sentence read again, alone", both, control)

        margins = np.array([margin_of(spans, model.on_dev, split) for model in self._models])
        total = total_margin(mixture, split.context_lengths, evaluator.reach)
        lengths = np.log([spans.last - spans.first + 1, split.question_lengths])
        signs = [spans.margin, total, again, margins.mean(axis=0), margins.std(axis=0), *lengths]
        judge = gain * (judged(signs, gain, self._group_of) > 0)
        yield self._row("With a judge of margins, agreement and lengths", judge, control)

    def _restored(self, trained: Trained) -> Model:
        weights = {name: torch.from_numpy(weight) for name, weight in trained.weights.items()}
        config = self._config.fitted_to(self._corpus.profile)
        return build(config, self._corpus.vector_size, learned=weights)

    def _points(self, margin: Floats, gain: Floats) -> Floats:
        return held_out_points(shrunk_threshold, margin, gain, self._group_of)

    def _row(self, name: str, points: Floats, control: Floats) -> list[str]:
        mean, low, high = interval(points - control, self._group_of)
        gain = "" if points is control else f"{mean:+.2f} ({low:+.2f} to {high:+.2f})"
        return [name, f"{self._evaluator.abstaining_f1 + points.mean():.2f}", gain]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data")
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--recipe", default="fast")
    parser.add_argument("--epochs", type=float, default=2.5)
    arguments = parser.parse_args()
    corpus = open_corpus(arguments.data, arguments.vectors)
    config = recipe(arguments.recipe).changed({"epochs": arguments.epochs})
    with ProcessPoolExecutor(len(TRAININGS), get_context("spawn")) as pool:
        models = list(pool.map(partial(train, config, corpus.folder), TRAININGS.values()))
    table = Table(config, corpus, models)
    print_table(["Model", "F1", "Gain"], chain(table.trainings(), table.second_looks()))


if __name__ == "__main__":
    main()
