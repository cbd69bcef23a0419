"""The options that several commands share."""

import argparse
import math
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from qa_models.cli.command import Once
from qa_models.config import Config, parsed
from qa_models.config.rules import DORMANT, FAMILY_OF, default, lacking
from qa_models.console import say
from qa_models.errors import InputError
from qa_models.training.plan import RUNS, BasePlan, recipe_in

if TYPE_CHECKING:
    from qa_models.config.start import Start
    from qa_models.data.corpus import Corpus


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
        type=_share,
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
        type=_setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="set any configuration field; may be repeated",
    )


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a share between 0 and 1, such as 0.2, not {text!r}")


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


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key.strip(), value.strip()


def settings(arguments: argparse.Namespace) -> dict[str, str]:
    """The configuration fields that the command line sets."""
    named = {name: getattr(arguments, name) for name in ("start_from", "epochs", "seed")}
    return dict(arguments.set) | {key: value for key, value in named.items() if value is not None}


def base_recipe(
    chosen: str | None, usual: str, start: str | None, earlier: BasePlan | None
) -> tuple[str, Config]:
    """What the settings change, with its key among a run's recipes."""
    if start is None:
        return chosen or usual, recipe_in(earlier, chosen or usual)
    from qa_models.training.checkpoints.locating import recipe_from

    return recipe_from(start, chosen, earlier)


def with_settings(config: Config, given: Mapping[str, str]) -> Config:
    """An option of the other family is refused even at its default value."""
    config = config.changed(given)
    for name in given:
        if FAMILY_OF.get(name, config.family) != config.family:
            raise InputError(f"{name} needs {lacking(name, config)}")
    return config


def refuse_idle(given: Mapping[str, str], configs: Iterable[Config]) -> None:
    """An option that was set in vain, as it has an effect in none of these configurations."""
    idle = {
        name: "" for name in given if name in DORMANT and parsed(name, given[name]) != default(name)
    }
    for config in configs:
        if not (idle := {name: need for name in idle if (need := lacking(name, config))}):
            return
    for name, need in idle.items():
        raise InputError(f"{name}={given[name]} needs {need}")


def start_named(given: Mapping[str, object]) -> str | None:
    name = given.get("start_from")
    return None if name in (None, "none") else str(name)


def open_data(
    arguments: argparse.Namespace, config: Config, start: "Start | None", run: Path
) -> "Corpus":
    from qa_models.training.checkpoints.starts import corpus_for

    corpus = corpus_for(config, start, arguments.data, arguments.vectors, run, arguments.dev_share)
    if arguments.vectors and config.start_from:
        say(f"--vectors is not read, as {config.start_from} needs none.")
    return corpus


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
