"""The scores of a comparison of recipes, beside the published ones."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, stdev

from rich.table import Table

from qa_models.config.recipes import PUBLISHED
from qa_models.console import table
from search.runs.records import Run, TrialRecord

_SCORES = {"avna": "AvNA", "em": "EM", "f1": "F1"}


def comparison(run: Run) -> Table:
    """Only trials that spent the whole budget count, so that every row is at equal budget."""
    scores = table(
        ["recipe"],
        title=f"{run.dev.capitalize()} scores after {run.plan.epochs:g} epochs",
        caption="Ours: the best checkpoint on all of dev, as a mean ± s.d. over several seeds. "
        "Theirs: as published, after up to 30 epochs of SQuAD 2.0, "
        "on 5,951 dev questions and another machine.",
    )
    ours = [f"our\n{name}" for name in (*_SCORES.values(), "q/s")]
    theirs = [f"their\n{name}" for name in (*_SCORES.values(), "It/s")]
    for name in ("seeds", *ours, *theirs):
        scores.add_column(name, justify="right", overflow="fold")

    for name in run.plan.definition.compare:
        published = PUBLISHED.get(name)
        records = [record for record in run.trials.values() if record.options["recipe"] == name]
        completed = [record for record in records if record.status == "completed"]
        others = Counter(record.status for record in records if record.status != "completed")
        scores.add_row(
            name + "".join(f" ({count} {status})" for status, count in others.items()),
            str(len(completed)),
            *(_mean_and_spread(_scores(completed, score)) for score in _SCORES),
            f"{fmean(r.progress.speed or 0 for r in completed):,.0f}" if completed else "",
            *(f"{getattr(published, score):.2f}" if published else "" for score in _SCORES),
            f"{published.speed:.0f}" if published and published.speed else "",
        )
    return scores


def _scores(records: Sequence[TrialRecord], name: str) -> list[float]:
    return [getattr(record.progress.best, name) for record in records]


def _mean_and_spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return "".join(f"{value:.2f}" for value in values)
    return f"{fmean(values):.2f}\n±{stdev(values):.2f}"
