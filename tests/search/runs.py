"""Run folders that no training went into."""

from qa_models.training.progress import Progress
from search.plan import PLAN, Plan
from search.records import Run, TrialRecord
from search.spaces.definition import BUILT_IN, read_definition
from search.spaces.searched import Space
from tests.support import TINY, evaluation

BUDGET = 180


def ablation_around(base):
    return Space.around(base, read_definition(BUILT_IN["ablation"]))


def definition_of(folder, text):
    (folder / "mine.yaml").write_text(text, encoding="utf-8")
    return read_definition(folder / "mine.yaml")


def new_run(folder, space="ablation", base=TINY, **fields):
    """`space` is a built-in one's name, or YAML."""
    named = {"space": space}
    if space not in BUILT_IN:
        named = {"space": "mine.yaml", "definition": definition_of(folder, space)}
    blank = {"seed": 0, "fixed": [], "source": "", "fingerprint": "", "demo": True, "versions": {}}
    Plan(requested=base, epochs=1, **(blank | named | fields)).write(folder / PLAN)
    return Run(folder)


def add_trial(run, options, score, status="completed", seed=None, speed=100, **fields):
    """With a `seed`, it is one of `--confirm`'s."""
    cell, questions = run.space.completed(options), BUDGET if status == "completed" else 10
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
        options=cell,
        config=run.space.config(cell | {"seed": seed or 0}),
        status=status,
        progress=progress,
        **fields,
    )
    run.record(record)
    return run.trial_folder(record.number)
