"""Divergence that leaves every number finite."""

from collections.abc import Sequence

from qa_models.evaluation.evaluator import Evaluation

SETTLING_STEPS = 100  # before which a model may be confidently wrong from its random weights
_LEARNED_SPAN_F1, _LEARNED_GAIN = 20, 5


def blew_up(last: Evaluation, steps: int, guessing_nll: float) -> bool:
    """Whether it is far worse than a uniform guess."""
    return steps >= SETTLING_STEPS and last.nll > 2 * guessing_nll


def collapsed(evaluations: Sequence[Evaluation], abstaining_f1: float) -> bool:
    """Whether it has lost most of what it had clearly learned.

    Plain F1 is no guide, as it also falls when a healthy model first dares to answer. Nor is NLL
    alone, which rises with overfitting.
    """
    best, last = max(evaluations, key=lambda e: e.score), evaluations[-1]
    gain, left = best.tuned_f1 - abstaining_f1, last.tuned_f1 - abstaining_f1
    lost_spans = best.span_f1 >= _LEARNED_SPAN_F1 and last.span_f1 < best.span_f1 / 2
    lost_gain = gain >= _LEARNED_GAIN and left < gain / 4
    return last.nll > best.nll and (lost_spans or lost_gain)
