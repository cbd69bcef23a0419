"""One page about a run, which needs no other file and no network."""

import base64
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock
from jinja2 import Environment, PackageLoader, StrictUndefined

from qa_models.config import listed
from qa_models.config.rules import lacking
from qa_models.errors import InputError
from qa_models.files.storage import Stored, write_whole
from search.ablation import tables
from search.ablation.effects import measure
from search.report import optuna_study, terminal
from search.report.html import plots
from search.runs.folder import SECTION_FILE, RunFolder
from search.runs.plan import PLAN
from search.runs.records import best_first
from search.scheduling.rungs import rungs_of
from search.spaces.search_space import Space

REPORT = "report.html"
_LOCK = ".report.lock"  # a search and qa-ensemble may both be writing the page


class Section(Stored):
    """The ensemble's part of the page. It is stored, so a search that goes on can keep it."""

    html: str
    script: str

    @property
    def script_hash(self) -> str:
        """With it, the page's policy lets this script run and no other."""
        return base64.b64encode(hashlib.sha256(self.script.encode()).digest()).decode()


def templates(package: str) -> Environment:
    return Environment(
        loader=PackageLoader(package, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


_TEMPLATES = templates("search.report.html")


def open_search(folder: Path) -> RunFolder | None:
    """None for a folder of `qa-train`."""
    return RunFolder(folder) if (folder / PLAN).exists() else None


@contextmanager
def replacing_section(folder: Path, section: Section) -> Iterator[None]:
    """For a new ensemble. The page is made before the block, and written after it."""
    with FileLock(folder / _LOCK):
        if run := open_search(folder):
            running = any(record.status == "running" for record in run.trials.values())
            page = _page(folder, "page.html", section, _values(run, running=running))
        else:
            page = _page(folder, "layout.html", section, {"running": False})
        yield
        write_whole(folder / REPORT, page)


def write_report(run: RunFolder, *, running: bool) -> None:
    values = _values(run, running=running)
    with FileLock(run.folder / _LOCK):
        section = None
        with suppress(InputError):  # there is none yet, or it is damaged and can be made again
            section = Section.read(run.folder / SECTION_FILE)
        write_whole(run.folder / REPORT, _page(run.folder, "page.html", section, values))


def _page(folder: Path, template: str, section: Section | None, values: dict[str, object]) -> bytes:
    name = folder.resolve().name
    page = _TEMPLATES.get_template(template).render(name=name, section=section, **values)
    return page.encode(errors="replace")


def _values(run: RunFolder, *, running: bool) -> dict[str, object]:
    searched = run.contenders
    scored = [record for record in searched if record.progress.best]
    budget = run.searched[0].progress.budget if run.searched else 1
    rungs = [run.plan.epochs * rung.questions / budget for rung in rungs_of(run)]
    importance, ablation = optuna_study.importance(run), measure(run)
    early = optuna_study.first_scores(run)
    axes = run.space.axes if isinstance(run.space, Space) else {}
    effects = ablation.effects if ablation else []
    return {
        "run": run,
        "running": running,
        "written": datetime.now().astimezone(),
        "tally": terminal.tally(run),
        "base": listed({k: v for k, v in run.space.base if not lacking(k, run.space.base)}),
        "sampled": any(map(terminal.is_sampled, searched)) and terminal.SAMPLED,
        "ranked": [(record, terminal.changes(run, record)) for record in best_first(searched)],
        "failed": [record for record in run.trials.values() if record.status == "failed"],
        "numbered": plots.NUMBERED,
        "colours": plots.COLOURS,
        "curves": scored and plots.learning_curves(scored, rungs),
        "compute": scored and plots.score_against_compute(searched),
        "options": axes and len(early) > 1 and plots.score_against_options(early, axes),
        "importance": importance and plots.importance_bars(importance),
        "fewest_for_importance": optuna_study.FEWEST_FOR_IMPORTANCE,
        "intervals": effects and plots.ablation_intervals(effects),
        "headings": tables.HEADINGS,
        "effects": [tables.row(effect) for effect in effects],
        "notes": ablation and tables.notes(run, ablation),
    }
