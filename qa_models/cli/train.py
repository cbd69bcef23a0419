"""Train one model, without Ray."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from qa_models.cli.command import DONE, FAILED, INTERRUPTED, Once, Parser, run, say
from qa_models.cli.options import (
    add_training_options,
    open_data,
    output_folder,
    refuse_idle,
    same_command,
    settings,
    start_named,
    with_settings,
)
from qa_models.config import Config, listed
from qa_models.config.recipes import EDITION, FIRST_EDITION, RECIPES, recipe
from qa_models.config.start import Start
from qa_models.data.origin import Origin
from qa_models.errors import InputError
from qa_models.files.storage import Stored, check_output_folder, locked

if TYPE_CHECKING:
    from qa_models.evaluation.judge import Evaluation
    from qa_models.training.trial import Trial

MARKER = "train.json"


class Plan(Stored):
    config: Config
    source: str  # the corpus's
    edition: int = FIRST_EDITION  # of the recipes
    starts: dict[str, Start] = Field(default_factory=dict)  # by `start_from`
    origin: Origin | None = None


def main() -> None:
    parser = Parser("qa-train", __doc__)
    parser.add_argument(
        "--recipe",
        action=Once,
        metavar="NAME",
        help="what to train; see --list (default: fast, or with --from what suits that model)",
    )
    parser.add_argument("--list", action="store_true", help="show the recipes and exit")
    add_training_options(parser)
    run(parser, lambda arguments: _list() if arguments.list else _train(arguments))


def _list() -> int:
    width = max(map(len, RECIPES))
    print(f"{'Recipe':{width}}  Published F1  What it is")
    for name, entry in RECIPES.items():
        f1 = f"{entry.published.f1:.2f}" if entry.published else ""
        print(f"{name:{width}}  {f1:>12}  {entry.summary}")
    return DONE


def _train(arguments: argparse.Namespace) -> int:
    given = settings(arguments)
    default = "pretrained" if start_named(given) else "fast"
    folder = output_folder(arguments, arguments.recipe or default)
    stored = Plan.read(folder / MARKER) if (folder / MARKER).exists() else None
    edition, known = (stored.edition, stored.starts) if stored else (EDITION, {})
    config = with_settings(_recipe(arguments.recipe, start_named(given), edition, known), given)
    if not stored:
        refuse_idle(given, [config])
    check_output_folder(folder, MARKER)

    from qa_models.data.sources import origin_of
    from qa_models.training.starts import open_start
    from qa_models.training.trial import Trial

    start, starts = None, {}
    if config.start_from:
        start = open_start(config.start_from, folder, known)
        start.record.check(config)
        starts = {config.start_from: start.record}
    corpus = open_data(arguments, config, start.record if start else None, folder)
    with locked(folder):
        source, origin = corpus.manifest.source, origin_of(arguments.data, folder)
        plan = Plan(config=config, source=source, edition=edition, starts=starts, origin=origin)
        _start_or_match(folder, plan)
        corpus = corpus.kept_in(folder)
        trial = Trial(config, corpus, folder, start=start and start.kept_in(folder))
        say("\n".join([corpus.describe(), *(s.describe(name) for name, s in starts.items())]))
        try:
            _follow(trial)
        except KeyboardInterrupt:
            say(f"Interrupted. To go on: {same_command(arguments, folder)}")
            return INTERRUPTED
        finally:
            trial.close()

    if trial.progress.diverged:
        say("Training diverged: it blew up or collapsed. Try a lower learning_rate.")
    if best := trial.progress.best:
        _conclude(trial, best, folder)
    return FAILED if trial.progress.diverged else DONE


def _conclude(trial: "Trial", best: "Evaluation", folder: Path) -> None:
    corpus, first = trial.trainer.corpus, trial.progress.evaluations[0]
    dev, task = "Demo dev" if corpus.manifest.demo else "Dev", corpus.manifest.task
    if not first.questions:
        kept = " Training did not beat that, so it is the model that is kept." * (best is first)
        print(f"As it came: {dev.lower()} F1 {first.f1:.2f}, EM {first.em:.2f}.{kept}")
    tuned = f" (F1 {best.tuned_f1:.2f} with a threshold tuned on them)" * (not task.always_answers)
    print(
        f"{dev} F1 {best.f1:.2f}, EM {best.em:.2f}{' by characters' * task.by_characters}, AvNA "
        f"{best.avna:.2f} on {len(corpus.dev):,} questions, after {best.epochs:.3g} epochs{tuned}"
    )
    if corpus.test_is_labelled:
        from qa_models.evaluation.scoring import described
        from qa_models.training.held_out import held_out_scores

        scores = described(held_out_scores(folder, corpus, trial.trainer.start))
        print(f"Held out: {scores} on {len(corpus.test):,} test questions")
    print(f"Model: {folder}")


def _recipe(chosen: str | None, start: str | None, edition: int, known: dict[str, Start]) -> Config:
    if start is None:
        return recipe(chosen or "fast", edition)
    from qa_models.training.locating import starting_recipe

    return starting_recipe(start, chosen, edition, known)


def _start_or_match(folder: Path, plan: Plan) -> None:
    if not (folder / MARKER).exists():
        plan.write(folder / MARKER)
        return
    stored = Plan.read(folder / MARKER)
    if stored.source != plan.source:
        raise InputError(f"{folder} was trained on other data or vectors; choose another --out")
    if differences := stored.config.differences(plan.config):
        raise InputError(f"{folder} was trained with {listed(differences)}; choose another --out")


def _follow(trial: "Trial") -> None:
    from tqdm import tqdm

    trainer = trial.trainer
    size = sum(weight.numel() for weight in trainer.model.parameters() if weight.requires_grad)
    say(
        f"Training {size:,} parameters on {trainer.device.type} in "
        f"{'bfloat16' if trainer.bfloat16 else 'float32'}, {trainer.config.step_size} questions "
        "a step."
    )
    if trainer.start and trainer.start.record.answers_as(trainer.config):
        trial.as_it_came()
    shown = 0
    with tqdm(
        total=trainer.budget, initial=trainer.seen, unit="q", leave=False, disable=None
    ) as bar:
        while not trial.progress.over:
            trial.advance(seconds=2)
            bar.update(trainer.seen - bar.n)
            for e in trial.progress.evaluations[shown:]:
                bar.clear()
                say(
                    f"epoch {e.epochs:.3g}: dev NLL {e.nll:.3f}, F1 {e.f1:.2f}, EM {e.em:.2f}, "
                    f"tuned F1 {e.tuned_f1:.2f}, span F1 {e.span_f1:.2f}"
                )
                shown += 1
