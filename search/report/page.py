"""One page about a run, which needs no other file, script or network."""

from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from qa_models.config import listed
from qa_models.storage import write_whole
from search import display, study
from search.ablation import tables
from search.ablation.effects import measure
from search.records import Run, best_first
from search.report import plots
from search.rungs import rungs_for

REPORT = "report.html"

_TEMPLATES = Environment(
    loader=PackageLoader("search.report", ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(run: Run, *, running: bool) -> None:
    searched = run.searched
    scored = [record for record in searched if record.progress.best]
    budget = scored[0].progress.budget if scored else 1
    rungs = [run.plan.epochs * rung / budget for rung in rungs_for(run.space, budget)]
    importance, ablation = study.importance(run), measure(run)
    effects = ablation.effects if ablation else []
    page = _TEMPLATES.get_template("page.html").render(
        run=run,
        name=run.folder.resolve().name,
        running=running,
        written=datetime.now().astimezone(),
        tally=display.tally(run),
        base=listed(dict(run.space.base)),
        ranked=[(record, display.changes(run, record)) for record in best_first(searched)],
        failed=[record for record in run.trials.values() if record.status == "failed"],
        colours=plots.COLOURS,
        curves=scored and plots.learning_curves(scored, rungs),
        compute=scored and plots.score_against_compute(searched),
        importance=importance and plots.importance_bars(importance),
        fewest_for_importance=study.FEWEST_FOR_IMPORTANCE,
        intervals=effects and plots.ablation_intervals(effects),
        headings=tables.HEADINGS,
        effects=[tables.cells(effect) for effect in effects],
        notes=ablation and tables.notes(run, ablation),
    )
    write_whole(run.folder / REPORT, page.encode(errors="replace"))
