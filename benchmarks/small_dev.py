"""What choosing on a small dev gives on the rest of it: the default, against always ensembling.

python -m benchmarks.small_dev RUN
"""

import argparse
from pathlib import Path
from statistics import fmean

import numpy as np

from ensemble.answering.members import average
from ensemble.calls.choose import MAX_MODELS, TOP
from ensemble.selection.candidates import Pool, gather
from ensemble.selection.cross_fitting import cross_fit
from ensemble.selection.methods import Selector
from ensemble.selection.results import results_of, supported
from qa_models.data.corpus import Corpus, Floats
from qa_models.evaluation.evaluator import F1, Evaluator

SIZES, DRAWS = (100, 500, 2000), 10


def one_draw(corpus: Corpus, pool: list[Floats], size: int, seed: int) -> dict[str, float]:
    """Dev is about `size` questions on random paragraphs."""
    dev, whole = corpus.dev, Evaluator(corpus)
    place = np.random.default_rng(seed).permutation(len(dev.context_bounds))[dev.context_of]
    small = place <= np.sort(place)[size]
    tokens = np.repeat(small, dev.context_lengths)
    selector = Selector(
        [p[:, tokens] for p in pool], Evaluator(corpus, np.flatnonzero(small)), MAX_MODELS
    )
    choices = selector.choose(np.arange(small.sum()))
    default = supported(results_of(choices, cross_fit(selector)))
    f1 = {}
    for method, selection in choices.selections.items():
        outcomes = whole.outcomes(average((w, pool[m]) for m, w in selection.weights.items()))
        f1[method] = float(outcomes.at(selection.threshold)[~small, F1].mean())
    return {
        "single": f1["single"],
        "greedy": f1["greedy"],
        "default": f1[default],
        "its members": len(choices.selections[default].weights),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a search with many checkpoints")
    corpus, candidates = gather([parser.parse_args().run], TOP)
    pool = list(Pool(candidates))
    for size in SIZES:
        draws = [one_draw(corpus, pool, size, seed) for seed in range(DRAWS)]
        means = (f"{key} {fmean(draw[key] for draw in draws):.2f}" for key in draws[0])
        print(f"{size} questions: {', '.join(means)}", flush=True)


if __name__ == "__main__":
    main()
