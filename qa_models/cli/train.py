"""Train one model, without Ray."""

import argparse

from qa_models.calls.options import TrainOptions
from qa_models.calls.train import DIVERGED, train
from qa_models.cli.command import DONE, FAILED, INTERRUPTED, Once, Parser, run
from qa_models.cli.options import add_training_options, same_command
from qa_models.config.recipes import RECIPES
from qa_models.console import PLAIN, say, show, table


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
    rows = (
        [name, f"{entry.published.f1:.2f}" if entry.published else "", entry.summary]
        for name, entry in RECIPES.items()
    )
    show(table(["Recipe", "Published F1", "What it is"], rows, **PLAIN))
    return DONE


def _train(arguments: argparse.Namespace) -> int:
    options = TrainOptions.of(vars(arguments) | {"list": None})
    folder = options.folder()
    try:
        lines, diverged = train(options, folder)
    except KeyboardInterrupt:
        say(f"Interrupted. To go on: {same_command(arguments, folder)}")
        return INTERRUPTED
    if diverged:
        say(DIVERGED)
    for line in lines:
        print(line)
    return FAILED if diverged else DONE
