"""Score predictions as the official SQuAD 2.0 script does."""

import argparse
import json
from pathlib import Path

from qa_models.calls.score import score
from qa_models.cli.command import DONE, Parser, run
from qa_models.evaluation.scoring import described


def main() -> None:
    parser = Parser("qa-score", __doc__)
    parser.add_argument("gold", type=Path, metavar="GOLD", help="a file of labelled questions")
    parser.add_argument(
        "predictions", type=Path, metavar="PREDICTIONS", help=".csv, .json or .jsonl"
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument(
        "--only-predicted", action="store_true", help="skip the questions that have no prediction"
    )
    run(parser, _score)


def _score(arguments: argparse.Namespace) -> int:
    scores = score(arguments.gold, arguments.predictions, arguments.only_predicted)
    if arguments.json:
        print(json.dumps(scores))
    else:
        scored, total = scores["questions"], scores["questions"] + scores["missing"]
        print(f"{described(scores, 4)} on {scored:,} of {total:,} questions")
    return DONE
