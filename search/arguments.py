"""`qa-search`'s command line, and what it asks for."""

import argparse
import re
from functools import partial
from typing import Any

from qa_models.cli.command import Once, Parser, positive
from qa_models.cli.options import (
    add_training_options,
    refuse_idle,
    settings,
    start_named,
    with_settings,
)
from qa_models.config import Config
from qa_models.config.fields import spelled
from qa_models.config.recipes import EDITION, recipe
from qa_models.errors import InputError
from search.limits import DEFAULT_KEEP, Limits
from search.plan import Request
from search.spaces.compared import Recipes
from search.spaces.definition import BUILT_IN, Definition, locate, read_definition
from search.spaces.searched import Space

DEFAULT_TRIALS, MOST_SEEDS = 20, 100
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def make_parser(description: str | None) -> Parser:
    parser = Parser("qa-search", description)
    add = parser.add_argument
    add(
        "--space",
        action=Once,
        help=f"{', '.join(BUILT_IN)} or FILE.yaml (default: ablation, or with --from, pretrained)",
    )
    add(
        "--base",
        action=Once,
        metavar="RECIPE",
        help="the recipe that trials vary; see qa-train --list (default: the space's)",
    )
    add(
        "--seeds",
        type=partial(_seeds, least=1),
        metavar="N",
        help="of each recipe in --space papers (default: 1)",
    )
    add(
        "--trials",
        type=positive,
        metavar="N",
        help=f"trials in all (default: {DEFAULT_TRIALS}; no limit with --time or for papers)",
    )
    add("--time", type=duration, metavar="90m", help="time in all, such as 45s, 90m or 1h30m")
    add(
        "--confirm",
        type=partial(_seeds, least=2),
        metavar="SEEDS",
        help="then retrain the winner and each one-factor change of it on this many fresh seeds",
    )
    add("--keep", type=positive, metavar="K", help=f"best checkpoints (default: {DEFAULT_KEEP})")
    add("--dry-run", action="store_true", help="print the plan, the resources and the cost")
    add_training_options(parser)
    add("--cpus-per-trial", type=positive, metavar="N", help="(default: share out the cores)")
    add("--gpus-per-trial", type=_share, metavar="X", help="from 0 to 1 (default: 1, if any)")
    add("--address", metavar="auto|HOST:PORT", help="of a Ray cluster that this node is part of")
    add(
        "--storage",
        metavar="DIR|s3://...",
        help="keep the run in this shared folder or bucket, under the last part of --out",
    )
    return parser


def duration(text: str) -> float:
    part = r"(\d+(?:\.\d+)?)([dhms])"
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, text))
    if not re.fullmatch(f"({part})+", text) or not seconds:
        raise argparse.ArgumentTypeError(f"expected a time such as 45s, 90m or 1h30m, not {text!r}")
    return seconds


def _share(text: str) -> float:
    if not re.fullmatch(r"0|1(\.0*)?|0?\.\d{1,4}", text):
        raise argparse.ArgumentTypeError(f"expected a share of one GPU, from 0 to 1, not {text!r}")
    return float(text)


def _seeds(text: str, least: int) -> int:
    if not text.isdecimal() or not least <= int(text) <= MOST_SEEDS:
        raise argparse.ArgumentTypeError(
            f"expected how many seeds, at least {least} and at most {MOST_SEEDS}, not {text!r}"
        )
    return int(text)


def request_of(arguments: argparse.Namespace, earlier: Request | None = None) -> Request:
    """All but `source`, so that a mistake is found before the data is prepared. Recipes and
    built-in spaces mean what they did when the `earlier` run began.
    """
    given = settings(arguments)
    space = arguments.space or ("pretrained" if start_named(given) else "ablation")
    path = locate(space)
    definition, built_in = read_definition(path), space in BUILT_IN
    if earlier and built_in and earlier.space == space:
        definition = earlier.definition
    if space == "pretrained" and arguments.confirm:
        definition = definition.model_copy(update={"finalists": 0})  # the study takes their time
    edition = earlier.edition if earlier else EDITION
    own = {name: spelled(value) for name, value in definition.set.items()}
    fixed = [name for name in definition.vary if name in given]
    fields: dict[str, Any] = {"fixed": fixed, "edition": edition, "settings": own | given}
    if definition.compare:
        if arguments.base:
            raise InputError(
                f"--space {space} runs its own recipes; leave --base out, or use --set"
            )
        if start_named(own | given) or "pretrained" in definition.compare:
            raise InputError(
                f"--space {space} compares recipes from random weights; to compare starts, make "
                "start_from an axis"
            )
        if arguments.confirm:
            raise InputError("--confirm is for a search's winner; to repeat recipes, use --seeds")
        base = Recipes(definition.compare, own | given, edition).configs()[0]
    else:
        if arguments.seeds:
            raise InputError("--seeds is for --space papers; use --seed to change a search's seed")
        base = with_settings(_base(arguments, definition, own | given, earlier), own | given)
        if arguments.confirm and len(fixed) == len(definition.vary):
            raise InputError("--set fixes every axis, so --confirm has nothing to change")
        if arguments.confirm and definition.finalists:
            raise InputError(
                f"--space {space} spends its time on finalists; "
                "use --confirm with a space that has none"
            )
        try:
            if not built_in and not earlier:  # a built-in one leaves out what its base lacks
                Space.around(base, definition).check()
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    name = space if built_in else path.name
    request = Request(
        space=name, definition=definition, seed=base.seed, requested=base, source="", **fields
    )
    if not earlier and isinstance(searched := request.space_at(1), Space):
        # To fix an axis is a reason of its own.
        refuse_idle({k: v for k, v in (own | given).items() if k not in fixed}, searched.sample())
    return request


def _base(
    arguments: argparse.Namespace,
    definition: Definition,
    given: dict[str, str],
    earlier: Request | None,
) -> Config:
    edition, axis = earlier.edition if earlier else EDITION, definition.vary.get("start_from")
    start = start_named(given) or next(filter(None, axis.choices if axis else ()), None)
    if start is None:
        return recipe(arguments.base or definition.base, edition)
    from qa_models.training.locating import starting_recipe

    named = definition.base if "base" in definition.model_fields_set else None
    chosen = arguments.base or (None if named == "pretrained" else named)
    return starting_recipe(str(start), chosen, edition, earlier.starts if earlier else {})


def limits_of(arguments: argparse.Namespace, request: Request) -> Limits:
    unlimited = arguments.time or request.definition.compare
    return Limits(
        trials=arguments.trials or (None if unlimited else DEFAULT_TRIALS),
        trials_given=bool(arguments.trials),
        seeds=arguments.seeds or 1,
        confirm=arguments.confirm or 0,
        seconds=arguments.time,
        fit_epochs="epochs" not in settings(arguments) | request.definition.set,
        keep=arguments.keep,
        choose_encoders=request.space == "pretrained"
        and not arguments.confirm
        and request.requested.family == "pretrained"
        and "start_from" not in settings(arguments),
    )
