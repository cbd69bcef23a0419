"""Each method's scores, and the method that they support."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel

from ensemble.selection.cross_fitting import CrossFit
from ensemble.selection.groups import Unit, groups_of, interval
from ensemble.selection.methods import Choices, Method
from qa_models.data.corpus import Inputs
from qa_models.data.task import NEVER
from qa_models.evaluation.evaluator import F1, mean_scores
from qa_models.evaluation.scoring import all_scores, described, score_answer
from search.ablation.intervals import Interval

LABELS: dict[Method, str] = {
    "members": "listed members",
    "greedy": "greedy ensemble",
    "top-k": "uniform top-k",
    "single": "best single model",
    "start": "model as it came",
}
HEADINGS = ("Method", "Models", "F1 as chosen", "Cross-fitted F1", "EM", "AvNA", "Lead over single")
RULE = (
    "By default, an ensemble is submitted only if the whole interval of its lead is above zero. "
    "--method overrides that."
)
CAVEAT = (
    "The search itself also saw dev, to pick trials and to keep checkpoints, and the best of these "
    "rows is picked on dev too. So even a cross-fitted score leans high."
)


class Estimate(BaseModel):
    scores: dict[str, float]
    f1_interval: tuple[float, float]
    lead: float  # in F1, over the best single model
    lead_interval: tuple[float, float]


class Result(BaseModel):
    models: int
    dev: dict[str, float]  # on the questions that it was chosen on
    cross_fitted: Estimate | None

    def row(self, method: Method) -> list[str]:
        """Under HEADINGS."""
        row = [LABELS[method], str(self.models), f"{self.dev['f1']:.2f}"]
        if (e := self.cross_fitted) is None:
            return [*row, "", "", "", ""]
        lead = "{:+.2f} ({:+.2f} to {:+.2f})".format(e.lead, *e.lead_interval)
        return [
            *row,
            "{:.2f} ({:.2f} to {:.2f})".format(e.scores["f1"], *e.f1_interval),
            *(f"{e.scores[name]:.2f}" for name in ("em", "avna")),
            "" if method == "single" else lead,
        ]


class HeldOut(BaseModel):
    """Of the submission, on a labelled test file."""

    questions: int
    scores: dict[str, float]
    f1_interval: tuple[float, float]  # by characters, if dev's F1 is
    unit: Unit

    @classmethod
    def of(cls, answers: Sequence[str], test: Inputs) -> Self:
        pairs = zip(answers, test.texts.answers, strict=True)
        f1 = [score_answer(*pair, by_characters=test.task.by_characters).f1 for pair in pairs]
        unit, group_of = groups_of(test.split)
        return cls(
            questions=len(answers),
            scores=all_scores(answers, test.texts.answers),
            f1_interval=_within(interval(np.array(f1), group_of), 0, 100),
            unit=unit,
        )

    def __str__(self) -> str:
        low, high = self.f1_interval
        return (
            f"Held out: {described(self.scores)} on {self.questions:,} test questions, which had "
            f"no say in any choice. F1's 95% interval over {self.unit}s is {low:.2f} to {high:.2f}."
        )


def results_of(choices: Choices, held_out: CrossFit | None) -> dict[Method, Result]:
    return {
        method: Result(
            models=len(selection.weights),
            dev=mean_scores(selection.scores)._asdict(),
            cross_fitted=_estimate(held_out, method) if held_out else None,
        )
        for method, selection in choices.selections.items()
    }


def _estimate(held_out: CrossFit, method: Method) -> Estimate:
    rows = held_out.scores(method)
    lead = interval(rows[:, F1] - held_out.scores("single")[:, F1], held_out.group_of)
    return Estimate(
        scores=mean_scores(rows)._asdict(),
        f1_interval=_within(interval(rows[:, F1], held_out.group_of), 0, 100),
        lead=lead.estimate,
        lead_interval=_within(lead, -100, 100),
    )


def _within(found: Interval, least: float, most: float) -> tuple[float, float]:
    return max(least, found.low), min(most, found.high)


def supported(results: Mapping[Method, Result]) -> Method:
    """The best single model, unless an ensemble's whole interval is ahead of it. Of two that are,
    the better by cross-fitted F1, or on a tie the simpler.
    """
    ahead = {
        method: estimate.lead
        for method, result in reversed(list(results.items()))
        if (estimate := result.cross_fitted) and estimate.lead_interval[0] > 0
    }
    return max(ahead, key=ahead.__getitem__, default="single")


def abstention(threshold: float) -> str:
    return "always answering" if threshold == NEVER else f"no-answer threshold {threshold:g}"


def explanation(unit: str | None) -> str:
    if unit is None:
        return "Dev is too small to hold any of it out, so these scores are optimistic."
    return (
        f"Cross-fitted: members, weights and threshold are chosen on some {unit}s and scored on "
        f"the others. In brackets, a 95% interval over {unit}s."
    )
