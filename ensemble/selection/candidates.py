"""Finding the checkpoints that an ensemble may draw on."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nsmallest
from itertools import chain
from pathlib import Path
from typing import Any

from qa_models.data.corpus import CORPUS, Corpus, Floats
from qa_models.errors import InputError
from qa_models.training.checkpoints.files import CHECKPOINT, TRIALS, OpenCheckpoint, homes_of
from qa_models.training.plan import RUNS
from search.runs.folder import trial_file
from search.runs.plan import PLAN


class Pool(Sequence[Floats]):
    """The candidates' dev probabilities, read when they are needed."""

    def __init__(self, candidates: Sequence[OpenCheckpoint]) -> None:
        self._candidates = candidates

    def __len__(self) -> int:
        return len(self._candidates)

    def __getitem__(self, number: Any) -> Any:
        return self._candidates[number].dev_probabilities()


def default_run(members: Sequence[str]) -> Path:
    """The first member's run if all are paths, and otherwise the newest search."""
    if members and not any(member.isdecimal() for member in members):
        path = _member(members[0], run=Path())
        for folder in path.absolute().parents:
            if (folder / CORPUS).is_dir():
                return folder
        raise InputError(f"{path} is in no run's folder; name the RUN that it was trained in")
    plans = list(RUNS.glob(f"*/{PLAN}"))
    if not plans:
        raise InputError(f"there is no search in {RUNS}/; run one, or name a run's folder")
    return max(plans, key=lambda path: path.stat().st_mtime_ns).parent


def gather(runs: Sequence[Path], top: int) -> tuple[Corpus, list[OpenCheckpoint]]:
    """The first run's corpus, and the best checkpoints of searches and `qa-train` folders."""
    paths = {path.resolve(): path for run in runs for path in _checkpoints(run)}.values()
    corpus = Corpus(runs[0] / CORPUS)
    # One by one, as each holds a file open until it is dropped.
    candidates = _matching(corpus, _still_there(paths))
    return corpus, nsmallest(top, candidates, key=lambda c: -c.header.evaluation.score)


def gather_listed(run: Path, members: Sequence[str]) -> tuple[Corpus, list[OpenCheckpoint]]:
    """A member is a trial's number in `run`, a checkpoint, or the folder of one."""
    paths = [_member(member, run) for member in members]
    resolved = [path.resolve() for path in paths]
    for member, path in zip(members, resolved, strict=True):
        if resolved.count(path) > 1:
            raise InputError(f"--members names {member} twice")
    corpus = Corpus(run / CORPUS)
    return corpus, list(_matching(corpus, map(OpenCheckpoint, paths)))


def _member(member: str, run: Path) -> Path:
    path = run / trial_file(int(member)) if member.isdecimal() else Path(member)
    if not (found := path if path.is_file() else path / CHECKPOINT).is_file():
        raise InputError(f"--members {member}: there is no {found}")
    return found


def _matching(corpus: Corpus, found: Iterable[OpenCheckpoint]) -> Iterator[OpenCheckpoint]:
    """Any models can be averaged that answered the same dev, whatever they were trained on."""
    alike, run = {corpus.manifest.fingerprint}, corpus.folder.parent
    for candidate in found:
        if candidate.header.corpus not in alike:
            if training_corpus(candidate, corpus).dev_digest != corpus.dev_digest:
                raise InputError(f"{candidate.path} was scored on another dev than {run}")
            alike.add(candidate.header.corpus)
        yield candidate


def training_corpus(candidate: OpenCheckpoint, first: Corpus) -> Corpus:
    """The `first` run's, or that of the candidate's own run."""
    folders = (home / CORPUS for home in homes_of(candidate.path) if (home / CORPUS).is_dir())
    for corpus in chain([first], map(Corpus, folders)):
        if corpus.manifest.fingerprint == candidate.header.corpus:
            return corpus
    raise InputError(
        f"{candidate.path} is not of {first.folder.parent}'s data, nor in a run with its own"
    )


def _still_there(paths: Iterable[Path]) -> Iterator[OpenCheckpoint]:
    """A running search removes a checkpoint when it drops out of the best."""
    for path in paths:
        try:
            yield OpenCheckpoint(path)
        except InputError:
            if path.exists():
                raise


def _checkpoints(run: Path) -> list[Path]:
    if not run.is_dir():
        raise InputError(f"{run}: no such folder")
    found = sorted([*run.glob(CHECKPOINT), *run.glob(f"{TRIALS}/*/{CHECKPOINT}")])
    if not found:
        raise InputError(f"{run} holds no checkpoint; name a folder of qa-search or qa-train")
    return found
