"""`qa-search`'s command line."""

import argparse
import re
from functools import partial

from qa_models.cli.command import Once, Parser, positive
from qa_models.cli.options import (
    add_training_options,
)
from search.cli.request import DEFAULT_TRIALS
from search.runs.limits import DEFAULT_KEEP
from search.spaces.definition import BUILT_IN

MOST_SEEDS = 100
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
        metavar="DIR|s3://...|gs://...",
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
