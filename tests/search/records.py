"""Run folders that no training went into."""

from dataclasses import replace

from qa_models.training.progress import Progress
from search.calls.options import SearchOptions
from search.cli.arguments import make_parser
from search.runs.folder import RunFolder
from search.runs.limits import Limits
from search.runs.plan import PLAN, Plan
from search.runs.records import Run, TrialRecord
from search.scheduling.budget import Situation
from search.scheduling.policy import next_step, surplus
from search.spaces.definition import BUILT_IN, read_definition
from search.spaces.search_space import Space
from tests.support import TINY, evaluation

BUDGET = 180  # questions, and an epoch; the rungs are at 10 and 30


def ablation_around(base):
    return Space.around(base, read_definition(BUILT_IN["ablation"]))


def definition_of(folder, text):
    (folder / "mine.yaml").write_text(text, encoding="utf-8")
    return read_definition(folder / "mine.yaml")


def plan_of(space="ablation", base=TINY, **fields):
    blank = {"seed": 0, "fixed": [], "source": "", "fingerprint": "", "demo": True, "versions": {}}
    return Plan(space=space, requested=base, epochs=1, **blank | fields)


def new_run(folder, space="ablation", base=TINY, **fields):
    """`space` is a built-in one's name, or YAML."""
    if space not in BUILT_IN:
        space, fields["definition"] = "mine.yaml", definition_of(folder, space)
    plan_of(space, base, **fields).write(folder / PLAN)
    return RunFolder(folder)


def situation(seconds=0, slots=1, given_up=(), time=None, **limits):
    return Situation(Limits(seconds=time, **limits), seconds, slots, BUDGET, 100, set(given_up))


def start_next(run, now=None):
    """The job that the policy gives, if any, with its trial recorded as running."""
    if (job := next_step(run, now or situation())) is None:
        return None
    number = job.number or run.add(job.purpose, job.options, job.config, job.config.budget(BUDGET))
    run.update(number, status="running")
    return replace(job, number=number)


def end_stretch(run, job, score=50, speed=100, slots=1):
    """As its worker and the supervisor would. `score` may be of the config and the questions."""
    progress = run.trials[job.number].progress
    end = job.pause_at or progress.budget
    places = [rung.questions for rung in job.rungs if progress.questions < rung.questions < end]
    found = [
        evaluation(place, score(job.config, place) if callable(score) else score)
        for place in [*places, end]
    ]
    timed = {"seconds": end / speed, "timed_seconds": end / speed, "timed_questions": end}
    changes = {"questions": end, "evaluations": (*progress.evaluations, *found), **timed}
    progress = progress.model_copy(update=changes)
    run.update(job.number, progress=progress, status="completed" if progress.over else "paused")
    for record in surplus(run, slots):
        run.update(record.number, status="stopped")


def play(run, now=None, score=50, speed=lambda config: 100):
    """One worker's jobs until there are no more, on a clock that only they move."""
    now, jobs = now or situation(), []
    while job := start_next(run, now):
        before = run.trials[job.number].progress.seconds
        end_stretch(run, job, score, speed(job.config))
        now = replace(now, seconds=now.seconds + run.trials[job.number].progress.seconds - before)
        jobs.append(job)
    return jobs


def in_memory(*arguments, **fields):
    return Run(new_run(*arguments, **fields).plan)


def add_trial(run, options, score, status="completed", seed=None, speed=100, **fields):
    """With a `seed`, it is one of `--confirm`'s."""
    point, questions = run.space.completed(options), BUDGET if status == "completed" else 10
    progress = Progress(
        budget=BUDGET,
        questions=questions,
        seconds=questions,
        timed_seconds=1,
        timed_questions=speed,
        evaluations=tuple(evaluation(n, score) for n in (10, 30, BUDGET) if n <= questions),
    )
    record = TrialRecord(
        number=len(run.trials) + 1,
        purpose="search" if seed is None else "confirm",
        options=point,
        config=run.space.config(point | {"seed": seed or 0}),
        status=status,
        progress=progress,
        **fields,
    )
    run.record(record)
    return run.trial_folder(record.number)


def options_of(words):
    return SearchOptions.of(vars(make_parser("").parse_args(words)))
