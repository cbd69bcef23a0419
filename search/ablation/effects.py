"""What an ablation study has measured so far."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from qa_models.config import listed
from qa_models.evaluation.evaluator import ARTICLES, ByArticle
from search.ablation.intervals import Interval, paired_interval
from search.runs.folder import RunFolder
from search.runs.records import TrialRecord
from search.spaces.axes import Options, Value
from search.spaces.search_space import Space

SCORES = {"f1": "F1", "em": "EM", "avna": "AvNA", "span_f1": "Span F1"}


@dataclass(frozen=True)
class Effect:
    """A changed model minus the winner, over the seeds on which both finished."""

    option: str
    old: Value
    new: Value
    label: str  # with any option that the change brings along
    seeds: int
    diverged: int
    differences: dict[str, Interval]  # empty without a seed
    time_ratio: float | None  # of training

    @property
    def verdict(self) -> str:
        """On F1."""
        f1 = self.differences.get("f1")
        if f1 is None or np.isinf(f1.low):
            finding = "too little for an interval" if f1 else "not measured"
        elif f1.holds_zero:
            finding = "no clear effect: the interval holds zero"
        else:
            finding = "better" if f1.low > 0 else "worse"
        return f"{finding}; {self.diverged} diverged" if self.diverged else finding


@dataclass(frozen=True)
class Ablation:
    winner: TrialRecord
    seeds: int  # asked for
    reruns: list[TrialRecord]  # of the winner, finished
    effects: list[Effect]
    outstanding: int  # trials without a result
    failed: int  # of those

    def rerun_mean(self, score: str) -> float:
        return fmean(getattr(record.progress.evaluations[-1], score) for record in self.reruns)


def measure(run: RunFolder) -> Ablation | None:
    space, confirmation = run.space, run.plan.confirmation
    if confirmation is None or not isinstance(space, Space):
        return None
    winner = run.trials[confirmation.winner]
    records = {r.config: r for r in run.trials.values() if r.purpose == "confirm"}

    def begun(point: Options) -> dict[int, TrialRecord]:
        configs = (
            space.config(point | {"seed": s}) for s in run.plan.fresh_seeds(confirmation.seeds)
        )
        return {config.seed: records[config] for config in configs if config in records}

    control, changes = begun(winner.options), space.one_factor_changes(winner.options)
    arms = [begun(point) for _, point in changes]
    everything = [record for arm in (control, *arms) for record in arm.values()]
    return Ablation(
        winner=winner,
        seeds=confirmation.seeds,
        reruns=list(_completed(control).values()),
        effects=[
            _effect(run, option, winner.options, point, arm, _completed(control))
            for (option, point), arm in zip(changes, arms, strict=True)
        ],
        outstanding=confirmation.seeds * (1 + len(arms)) - sum(r.finished for r in everything),
        failed=sum(record.status == "failed" for record in everything),
    )


def _completed(by_seed: dict[int, TrialRecord]) -> dict[int, TrialRecord]:
    return {seed: record for seed, record in by_seed.items() if record.status == "completed"}


def _effect(
    run: RunFolder,
    option: str,
    winner: Options,
    point: Options,
    arm: dict[int, TrialRecord],
    control: dict[int, TrialRecord],
) -> Effect:
    pairs = [(record, control[seed]) for seed, record in _completed(arm).items() if seed in control]
    scores = [[ByArticle.read(run.trial_folder(r.number) / ARTICLES) for r in p] for p in pairs]
    differences = {
        name: paired_interval(
            np.array([np.subtract(new.points[name], old.points[name]) for new, old in scores]),
            np.array(scores[0][0].questions[name], float),
        )
        for name in SCORES
        if scores and any(scores[0][0].questions[name])
    }
    speeds = [(new.progress.speed or 0, old.progress.speed or 0) for new, old in pairs]
    return Effect(
        option=option,
        old=winner[option],
        new=point[option],
        label=listed({name: v for name, v in point.items() if (name, v) not in winner.items()}),
        seeds=len(pairs),
        diverged=sum(record.status == "diverged" for record in arm.values()),
        differences=differences,
        time_ratio=fmean(old / new for new, old in speeds) if pairs else None,
    )
