"""Finding the checkpoints that an ensemble may draw on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

from qa_models.checkpoint import CHECKPOINT, Checkpoint, read_header
from qa_models.cli.options import RUNS
from qa_models.data.corpus import Corpus
from qa_models.errors import InputError
from search.plan import PLAN

T = TypeVar("T")


@dataclass(frozen=True)
class Candidate:
    path: Path
    checkpoint: Checkpoint  # in memory, so a search that is still running cannot change it


def newest_run() -> Path:
    plans = list(RUNS.glob(f"*/{PLAN}"))
    if not plans:
        raise InputError(f"there is no search in {RUNS}/; run one, or name a run's folder")
    return max(plans, key=lambda path: path.stat().st_mtime_ns).parent


def gather(runs: Sequence[Path], top: int) -> tuple[Corpus, list[Candidate]]:
    """The first run's corpus, and the best checkpoints of searches and `qa-train` folders."""
    paths = {path.resolve(): path for run in runs for path in _checkpoints(run)}.values()
    corpus = Corpus(runs[0] / "corpus")
    headers = dict(_still_there(paths, read_header))
    for path, header in headers.items():
        if header.corpus != corpus.manifest.fingerprint:
            raise InputError(f"{path} was trained on other data or vectors than {runs[0]}")
    best = sorted(headers, key=lambda path: -headers[path].evaluation.score)
    return corpus, [Candidate(*pair) for pair in islice(_still_there(best, Checkpoint.read), top)]


def _still_there(paths: Iterable[Path], read: Callable[[Path], T]) -> Iterator[tuple[Path, T]]:
    """A running search removes a checkpoint when it drops out of the best."""
    for path in paths:
        try:
            yield path, read(path)
        except InputError:
            if path.exists():
                raise


def _checkpoints(run: Path) -> list[Path]:
    if not run.is_dir():
        raise InputError(f"{run}: no such folder")
    found = sorted([*run.glob(CHECKPOINT), *run.glob(f"trials/*/{CHECKPOINT}")])
    if not found:
        raise InputError(f"{run} holds no checkpoint; name a folder of qa-search or qa-train")
    return found
