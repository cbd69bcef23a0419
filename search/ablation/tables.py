"""`ablation.csv` and `ablation.md`"""

import math
from collections.abc import Callable

import pandas as pd

from qa_models.config import listed
from qa_models.config.options.fields import spelled
from qa_models.console import markdown_table
from qa_models.files.storage import write_whole
from qa_models.files.tables import write_csv
from search.ablation.effects import SCORES, Ablation, Effect, measure
from search.ablation.intervals import Interval
from search.runs.folder import RunFolder
from search.runs.records import Run

CSV, MARKDOWN = "ablation.csv", "ablation.md"
HEADINGS = ("Change", "Seeds", *(f"Δ {name}" for name in SCORES.values()), "Time", "On F1")
_ENDS = ("", "_low", "_high")


def write_ablation(run: RunFolder) -> None:
    if ablation := measure(run):
        scores = [name + end for name in SCORES for end in _ENDS]
        columns = ["option", "from", "to", "seeds", "diverged", *scores, "time_ratio", "verdict"]
        rows = pd.DataFrame(map(_csv_row, ablation.effects), columns=columns, dtype=object)
        write_csv(run.folder / CSV, rows, users_text=["from", "to"])
        write_whole(run.folder / MARKDOWN, markdown(run, ablation).encode())


def markdown(run: Run, ablation: Ablation) -> str:
    rows = ([_code(effect.label), *row(effect)[1:]] for effect in ablation.effects)
    before, *after = notes(run, ablation, _code)
    return "\n\n".join([before, markdown_table(HEADINGS, rows), *after]) + "\n"


def row(effect: Effect) -> list[str]:
    """Under `HEADINGS`."""
    return [
        effect.label,
        str(effect.seeds),
        *(_interval(effect.differences.get(name)) for name in SCORES),
        f"{effect.time_ratio:.2f}x" if effect.time_ratio else "",
        effect.verdict,
    ]


def notes(run: Run, ablation: Ablation, quoted: Callable[[str], str] = str) -> list[str]:
    """What a reader of the table must know. The first one introduces it."""
    winner, reruns = ablation.winner, len(ablation.reruns)
    options = quoted(listed(winner.options))
    about = (
        f"Each change against trial {winner.number} ({options}), on {run.dev} "
        f"after {run.plan.epochs:g} epochs, with {ablation.seeds} fresh seeds shared by all rows."
    )
    if reruns:
        means = ", ".join(f"{label} {ablation.rerun_mean(n):.2f}" for n, label in SCORES.items())
        about += f" Retrained on {reruns} of them, that trial has {means}."
    method = (
        "A figure is the changed model minus that trial, with a 95% interval over seeds and dev "
        "articles. The intervals are not adjusted for the number of rows, so about one row in "
        "twenty will exclude zero by chance. Time is training time, relative to that trial's."
    )
    unfinished = f"Unfinished: {ablation.outstanding} of the study's trials have no result."
    return [about, method, *([unfinished] if ablation.outstanding else [])]


def _code(text: str) -> str:
    """In Markdown, whatever a `start_from` in it holds."""
    return "`{}`".format(" ".join(text.replace("`", "'").split()))


def _interval(interval: Interval | None) -> str:
    if interval is None:
        return ""
    estimate, low, high = interval
    return f"{estimate:+.2f}" + (f" [{low:+.2f}, {high:+.2f}]" if math.isfinite(low) else "")


def _csv_row(effect: Effect) -> dict[str, object]:
    return {
        "option": effect.option,
        "from": spelled(effect.old),
        "to": spelled(effect.new),
        "seeds": effect.seeds,
        "diverged": effect.diverged,
        **{
            name + end: round(value, 4)
            for name, interval in effect.differences.items()
            for end, value in zip(_ENDS, interval, strict=True)
            if math.isfinite(value)
        },
        "time_ratio": effect.time_ratio and round(effect.time_ratio, 3),
        "verdict": effect.verdict,
    }
