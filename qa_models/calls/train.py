"""Training one model in a folder, with its progress shown."""

from pathlib import Path
from typing import TYPE_CHECKING

from qa_models.calls.options import TrainOptions, start_named
from qa_models.calls.settings import base_recipe, open_data, refuse_idle, with_settings
from qa_models.console import duration, heartbeat, progress_bars, say
from qa_models.files.storage import check_output_folder, locked
from qa_models.training.plan import TRAINING_PLAN, TrainingPlan

if TYPE_CHECKING:
    from qa_models.training.trial import Trial

DIVERGED = "Training diverged: it blew up or collapsed. Try a lower learning_rate."


def train(options: TrainOptions, folder: Path) -> tuple[list[str], bool]:
    """What there is to say of the best checkpoint, and whether training diverged."""
    with heartbeat(lambda: "Preparing, or scoring the model."), options.code.in_use():
        trial = _trained(options, folder)
        return _conclusion(trial, folder), trial.progress.diverged


def _trained(options: TrainOptions, folder: Path) -> "Trial":
    given, marker = options.settings, folder / TRAINING_PLAN
    stored = TrainingPlan.read(marker) if marker.exists() else None
    key, base = base_recipe(options.recipe, "fast", start_named(given), stored)
    config = with_settings(base, given)
    if not stored:
        refuse_idle(given, [config])
    check_output_folder(folder, TRAINING_PLAN)
    code = options.code.only(config.own_layers)

    from qa_models.models.word.encoders.own import try_out
    from qa_models.runtime.hardware import refuse_unusable_gpu
    from qa_models.training.checkpoints.starts import open_start
    from qa_models.training.trial import Trial

    refuse_unusable_gpu()
    try_out(config.own_layers, config.width)
    start, starts = None, {}
    if config.start_from:
        start = open_start(config.start_from, folder, stored.starts if stored else {})
        start.record.check(config)
        starts = {config.start_from: start.record}
    corpus, origin = open_data(options, config, start.record if start else None, folder)
    with locked(folder):
        plan = TrainingPlan(
            config=config,
            source=corpus.manifest.source,
            recipes={key: base},
            starts=starts,
            origin=origin,
            data_name=options.data_name,
            code=code.sources,
        )
        if marker.exists():
            plan.check_continues(TrainingPlan.read(marker), str(folder))
        else:
            plan.write(marker)
        corpus = corpus.kept_in(folder)
        trial = Trial(config, corpus, folder, start=start and start.kept_in(folder))
        say("\n".join([corpus.describe(), *(s.describe(name) for name, s in starts.items())]))
        try:
            _follow(trial)
        finally:
            trial.close()
    return trial


def _conclusion(trial: "Trial", folder: Path) -> list[str]:
    if (best := trial.progress.best) is None:
        return []
    corpus, first, lines = trial.trainer.corpus, trial.progress.evaluations[0], []
    dev, task = "Demo dev" if corpus.manifest.demo else "Dev", corpus.manifest.task
    if not first.questions:
        kept = " Training did not beat that, so it is the model that is kept." * (best is first)
        lines.append(f"As it came: {dev.lower()} F1 {first.f1:.2f}, EM {first.em:.2f}.{kept}")
    tuned = f" (F1 {best.tuned_f1:.2f} with a threshold tuned on them)" * (not task.always_answers)
    lines.append(
        f"{dev} F1 {best.f1:.2f}, EM {best.em:.2f}{' by characters' * task.by_characters}, AvNA "
        f"{best.avna:.2f} on {len(corpus.dev):,} questions, after {best.epochs:.3g} epochs{tuned}"
    )
    if corpus.test_is_labelled:
        from qa_models.evaluation.scoring import described
        from qa_models.training.checkpoints.held_out import held_out_scores

        scores = described(held_out_scores(folder, corpus, trial.trainer.start))
        lines.append(f"Held out: {scores} on {len(corpus.test):,} test questions")
    return [*lines, f"Model: {folder}"]


def _follow(trial: "Trial") -> None:
    trainer = trial.trainer
    size = sum(weight.numel() for weight in trainer.model.parameters() if weight.requires_grad)
    say(
        f"Training {size:,} parameters on {trainer.device.type} in "
        f"{'bfloat16' if trainer.bfloat16 else 'float32'}, {trainer.config.step_size} questions "
        "a step."
    )
    if trainer.start and trainer.start.record.answers_as(trainer.config):
        trial.evaluate_start()
    shown = 0
    with progress_bars() as bars, heartbeat(lambda: _status(trial)):
        bar = bars.add_task("Training", total=trainer.budget, completed=trainer.seen)
        while not trial.progress.over:
            trial.advance(seconds=2)
            bars.update(bar, completed=trainer.seen)
            for e in trial.progress.evaluations[shown:]:
                say(
                    f"epoch {e.epochs:.3g}: dev NLL {e.nll:.3f}, F1 {e.f1:.2f}, EM {e.em:.2f}, "
                    f"tuned F1 {e.tuned_f1:.2f}, span F1 {e.span_f1:.2f}"
                )
                shown += 1


def _status(trial: "Trial") -> str:
    progress, epoch = trial.progress, len(trial.trainer.corpus.train)
    done = f"At epoch {progress.questions / epoch:.2f} of {progress.budget / epoch:.3g}"
    if not progress.speed:
        return done
    left = duration(progress.seconds_left(epoch))
    return f"{done}, {progress.speed:,.0f} questions a second, about {left} left"
