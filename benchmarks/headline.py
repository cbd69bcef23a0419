"""Keep what a run and its ensemble produced, and draw every kept run's score against its time.

python -m benchmarks.headline runs/pretrained benchmarks/results/pretrained
"""

import argparse
import json
import shutil
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from ensemble.build import SUBMISSIONS
from qa_models.data.corpus import CORPUS, Corpus
from qa_models.evaluation.predictions import read_predictions
from qa_models.files.tables import write_csv
from search.report.html.drawing import BLUE, GREY, canvas, log_across, styled, svg
from search.report.trials_csv import TABLE
from search.runs.folder import ENSEMBLE, SUMMARY, RunFolder

SPANS, TIME, PICTURE = "test-spans.csv", "time.json", "score-against-compute.svg"
PUBLISHED = {
    "Google's BERT, on the test half": 81.7,
    "Microsoft's nlnet, on the test half": 78.3,
    "the best without a pretrained language model, on both halves": 74.9,
    "the two source reports' best ensemble": 66.9,
}
_COLOURS = BLUE, "#c4560c"
_LOWEST = 65


def write_spans(run: Path, path: Path) -> None:
    """The submission without SQuAD's text: where each answer first occurs in its context."""
    corpus = Corpus(run / CORPUS)
    texts, rows = corpus.texts("test"), []
    answers = read_predictions(run / ENSEMBLE / SUBMISSIONS["test"])
    for id, number in sorted(zip(texts.ids, corpus.test.context_of, strict=True)):
        answer = answers[id].strip()
        start = texts.contexts[number].index(answer)
        rows.append({"id": id} | ({"start": start, "end": start + len(answer)} if answer else {}))
    write_csv(path, pd.DataFrame(rows, columns=["id", "start", "end"], dtype=object))


def draw(axes: Axes, track: Path, colour: str) -> None:
    trials = pd.read_csv(track / TABLE).query(f"f1 >= {_LOWEST}")
    label = f"{track.name}: each trial above {_LOWEST}, for its own time"
    axes.plot(trials.seconds / 60, trials.f1, "o", color=colour, fillstyle="none", label=label)
    summary, time = (json.loads((track / name).read_bytes()) for name in (SUMMARY, TIME))
    place = time["minutes"], (summary["cross_fitted"] or summary["dev"])["f1"]
    label = f"{track.name}: submitted, for the whole search"
    axes.plot(*place, "o", color=colour, markersize=9, label=label)
    axes.annotate(f"{place[1]:.1f}", place, (8, 0), textcoords="offset points", va="center")


@styled
def picture(results: Path) -> str:
    figure, axes = canvas(4.5, "Minutes on a machine with two cores", "Dev F1")
    for number, path in enumerate(sorted(results.glob(f"*/{TIME}"))):
        draw(axes, path.parent, _COLOURS[number % len(_COLOURS)])
    for name, f1 in PUBLISHED.items():
        axes.axhline(f1, color=GREY, linestyle=":", linewidth=1)
        place = {"xycoords": axes.get_yaxis_transform(), "va": "bottom"}
        axes.annotate(f"{name}: {f1:.1f}", (0.01, f1), **place)  # type: ignore[arg-type]
    log_across(axes)
    axes.margins(x=0.1)
    figure.legend(loc="outside upper left", ncols=2)
    return svg(figure)


def main() -> None:
    parser = argparse.ArgumentParser(description="Keep a headline run's results.")
    parser.add_argument("run", type=Path)
    parser.add_argument("out", type=Path, help="the picture goes beside this folder")
    arguments = parser.parse_args()
    run, out = arguments.run, arguments.out
    out.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(run / TABLE, out / TABLE)
    shutil.copyfile(run / ENSEMBLE / SUMMARY, out / SUMMARY)
    write_spans(run, out / SPANS)
    minutes = round(RunFolder(run).plan.seconds / 60, 1)
    (out / TIME).write_text(json.dumps({"minutes": minutes}) + "\n", encoding="utf-8")
    (out.parent / PICTURE).write_text(picture(out.parent), encoding="utf-8")


if __name__ == "__main__":
    main()
