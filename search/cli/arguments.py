"""`qa-search`'s command line."""

from qa_models.cli.command import Once, Parser
from qa_models.cli.options import add_training_options
from search.calls.request import DEFAULT_TRIALS
from search.runs.limits import DEFAULT_KEEP
from search.spaces.definition import BUILT_IN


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
        metavar="N",
        help="of each recipe in --space papers (default: 1)",
    )
    add(
        "--trials",
        metavar="N",
        help=f"trials in all (default: {DEFAULT_TRIALS}; no limit with --time or for papers)",
    )
    add("--time", metavar="90m", help="time in all, such as 45s, 90m or 1h30m")
    add(
        "--confirm",
        metavar="SEEDS",
        help="then retrain the winner and each one-factor change of it on this many fresh seeds",
    )
    add("--keep", metavar="K", help=f"best checkpoints (default: {DEFAULT_KEEP})")
    add("--dry-run", action="store_true", help="print the plan, the resources and the cost")
    add_training_options(parser)
    add("--cpus-per-trial", metavar="N", help="(default: share out the cores)")
    add("--gpus-per-trial", metavar="X", help="from 0 to 1 (default: what its model needs)")
    add("--address", metavar="auto|HOST:PORT", help="of a Ray cluster that this node is part of")
    add(
        "--storage",
        metavar="DIR|s3://...|gs://...",
        help="keep the run in this shared folder or bucket, under the last part of --out",
    )
    return parser
