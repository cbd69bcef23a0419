"""The options that `qa-train` and `qa-search` share."""

import argparse
import shlex
import shutil
import sys
from datetime import datetime
from pathlib import Path

RUNS = Path("runs")


def add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        metavar="DIR|demo",
        help="a folder with train*, dev* and test* as JSON, JSON Lines or Parquet; a training "
        "file alone; a prepared corpus; or the generated demo (default: download SQuAD 2.0)",
    )
    parser.add_argument(
        "--vectors",
        type=Path,
        metavar="FILE",
        help="word vectors as text, .gz or .zip (default: download GloVe)",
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
        type=_setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="set any configuration field; may be repeated",
    )


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key.strip(), value.strip()


def settings(arguments: argparse.Namespace) -> dict[str, str]:
    """The configuration fields that the command line sets."""
    named = {"epochs": arguments.epochs, "seed": arguments.seed}
    return dict(arguments.set) | {key: value for key, value in named.items() if value is not None}


def output_folder(arguments: argparse.Namespace, name: str) -> Path:
    return arguments.out or RUNS / f"{name}-{datetime.now():%Y%m%d-%H%M%S}"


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
