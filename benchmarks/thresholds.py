"""Cross-fitted F1 of single checkpoints under each rule for the no-answer threshold.

python -m benchmarks.thresholds RUN
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import numpy as np

from ensemble.selection.candidates import gather
from ensemble.selection.greedy.threshold import shrunk_threshold
from ensemble.selection.groups import FOLDS, groups_of
from qa_models.data.corpus import Floats, Ints
from qa_models.evaluation.decoding import best_threshold
from qa_models.evaluation.evaluator import Evaluator

Rule = Callable[[Floats, Floats], float]
RULES: dict[str, Rule] = {
    "zero": lambda margin, gain: 0,
    "the best on the other articles": best_threshold,
    "ours": shrunk_threshold,
}
CHECKPOINTS, SHIFTS = 30, (0, 1, 2)


def held_out_points(rule: Rule, margin: Floats, gain: Floats, group_of: Ints) -> Floats:
    """[questions], over abstaining, each with the threshold that suits the other folds."""
    others = (group_of % FOLDS != fold for fold in range(FOLDS))
    thresholds = np.array([rule(margin[each], gain[each]) for each in others])
    return gain * (margin >= thresholds[group_of % FOLDS])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a search with many checkpoints")
    corpus, candidates = gather([parser.parse_args().run], CHECKPOINTS)
    evaluator, (_, group_of) = Evaluator(corpus), groups_of(corpus.dev)
    outcomes = [evaluator.outcomes(candidate.dev_probabilities()) for candidate in candidates]
    for name, rule in RULES.items():
        for shift in SHIFTS:
            gain = fmean(
                held_out_points(rule, each.spans.margin + move, each.gain, group_of).mean()
                for each in outcomes
                for move in (-shift, shift)
            )
            print(f"{name}, margins moved by {shift}: F1 {evaluator.abstaining_f1 + gain:.2f}")


if __name__ == "__main__":
    main()
