"""Run folders that no training went into."""

from qa_models.training.progress import Progress
from search.runs.folder import RunFolder
from search.runs.plan import PLAN, Plan
from search.runs.records import TrialRecord
from search.scheduling.budget import Clock
from search.scheduling.policy import Job
from search.spaces.definition import BUILT_IN, read_definition
from search.spaces.search_space import Space
from tests.support import TINY, evaluation

BUDGET, NO_LIMIT = 180, Clock(None, 0)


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


def start_next(run, policy):
    """The number of the trial that the policy starts, if it starts any."""
    chosen = policy.next_trial()
    if isinstance(chosen, Job):
        return run.add(policy.purpose, *chosen, budget=100)
    return chosen and chosen.number


def add_trial(run, options, score, status="completed", seed=None, speed=100, **fields):
    """With a `seed`, it is one of `--confirm`'s."""
    point, questions = run.space.completed(options), BUDGET if status == "completed" else 10
    progress = Progress(
        budget=BUDGET,
        questions=questions,
        seconds=questions,
        timed_seconds=1,
        timed_questions=speed,
        evaluations=(evaluation(questions, score),),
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
