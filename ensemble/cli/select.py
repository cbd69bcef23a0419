"""Choose an ensemble on dev and write the submission."""

import argparse
import sys

from ensemble.calls.choose import MAX_MODELS, TOP, EnsembleOptions, choose
from qa_models.cli.command import DONE, Parser, run
from qa_models.cli.options import add_code_option, add_threshold_options
from qa_models.training.plan import RUNS


def main() -> None:
    parser = Parser("qa-ensemble", __doc__)
    add = parser.add_argument
    add(
        "runs",
        nargs="*",
        metavar="RUN",
        help="folders of qa-search or qa-train, or runs in a bucket; the result goes into the "
        f"first (default: the newest search in {RUNS}/)",
    )
    add("--top", metavar="K", help=f"best checkpoints to try (default: {TOP})")
    add("--max-models", metavar="N", help=f"members (default: {MAX_MODELS})")
    add(
        "--method",
        choices=["greedy", "top-k", "single"],
        help="what to submit (default: an ensemble if it clearly leads, or else the single model)",
    )
    add(
        "--members",
        nargs="+",
        action="extend",
        metavar="MEMBER",
        help="average these with equal weights: trial numbers, checkpoints or their folders",
    )
    add_threshold_options(parser)
    add_code_option(parser)
    run(parser, _ensemble)


def _ensemble(arguments: argparse.Namespace) -> int:
    built, first = choose(EnsembleOptions.of(vars(arguments)))

    from ensemble.calls.conclusion import conclude

    conclude(built, first, sys.stdout)
    return DONE
