"""Write a fine-tuned encoder as a folder that transformers loads."""

import argparse
from pathlib import Path

from qa_models.cli.command import DONE, Parser, run


def main() -> None:
    parser = Parser("qa-export", __doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a folder of qa-search or qa-train, a model/ or a member")
    add("folder", type=Path, metavar="DIR", help="a new or empty folder")
    run(parser, _export)


def _export(arguments: argparse.Namespace) -> int:
    from ensemble.calls.export import export

    export(arguments.model, arguments.folder)
    print(f"Exported, with its tokenizer and a model card: {arguments.folder}")
    return DONE
