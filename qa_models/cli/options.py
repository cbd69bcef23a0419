"""The options that several commands share."""

import argparse
import math
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from qa_models.cli.command import Once
from qa_models.training.plan import RUNS


class _Setting(argparse.Action):
    """Collects KEY=VALUE into a dictionary."""

    def __call__(
        self, parser: object, namespace: argparse.Namespace, text: object, option: object = None
    ) -> None:
        key, equals, value = str(text).partition("=")
        if not equals:
            raise argparse.ArgumentError(self, f"expected KEY=VALUE, not {text!r}")
        namespace.set = (namespace.set or {}) | {key.strip(): value.strip()}


def add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from",
        action=Once,
        dest="start_from",
        metavar="MODEL",
        help="start from a Hugging Face encoder, by name or folder, or from a model of ours",
    )
    parser.add_argument(
        "--data",
        action=Once,
        metavar="FILE|DIR|demo",
        help="labelled questions as CSV, TSV, JSON, JSON Lines or Parquet; a folder with train*, "
        "dev* and test*; a prepared corpus; or the generated demo (default: download SQuAD 2.0)",
    )
    parser.add_argument(
        "--dev-share",
        metavar="X",
        help="the share to hold out if there is no dev file (default: 0.2, or less of many)",
    )
    parser.add_argument(
        "--vectors",
        action=Once,
        type=Path,
        metavar="FILE",
        help="word vectors as text or word2vec's .bin (default: download GloVe; --from needs none)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help=f"the folder to write, or to resume (default: a new one in {RUNS}/)",
    )
    parser.add_argument("--epochs", metavar="X", help="a model's budget (default: the recipe's)")
    parser.add_argument("--seed", metavar="N", help="the random seed (default: the recipe's)")
    parser.add_argument(
        "--set",
        action=_Setting,
        metavar="KEY=VALUE",
        help="set any configuration field; may be repeated",
    )
    add_code_option(parser)


def add_code_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--code",
        action="append",
        metavar="FILE.py",
        help="run this file, for the layers that options name as FILE:CLASS; may be repeated",
    )


def add_threshold_options(parser: argparse.ArgumentParser) -> None:
    """Both set `threshold`."""
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--threshold",
        type=_finite,
        metavar="X",
        help="answer if the log of the odds against no answer reaches this; higher abstains more",
    )
    either.add_argument(
        "--always-answer",
        action="store_const",
        dest="threshold",
        const=-math.inf,
        help="give every question its best span",
    )


def _finite(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(float(text)):
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number, such as -1.5, not {text!r}")


def same_command(arguments: argparse.Namespace, folder: Path) -> str:
    """The command line that resumes this one's work."""
    out = [] if arguments.out else ["--out", str(folder)]
    return shlex.join([*invocation(sys.argv[0]), *sys.argv[1:], *out])


def invocation(program: str) -> list[str]:
    """The shortest words that run a script or a program, whether or not it is on the PATH."""
    if program.endswith(".py"):
        return [*invocation(sys.executable), program]
    name = Path(program).name
    return [name if shutil.which(name) == program else program]
