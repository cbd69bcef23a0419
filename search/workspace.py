"""The files that a worker needs for one trial, and how its own get back to the run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from qa_models.config.start import Start
from qa_models.data.corpus import COMMON, CORPUS, Corpus
from qa_models.data.sources import cached_corpus
from qa_models.errors import InputError
from qa_models.files.storage import cache_folder
from qa_models.models.start import StartFile
from qa_models.training.checkpoint import CHECKPOINT
from qa_models.training.progress import STATE
from search.cluster.store import Store, names_in
from search.records import trial_folder
from search.scratch import scratch_folder


@dataclass
class Workspace:
    """With a store, `run` is this worker's private copy of one trial's files."""

    run: Path
    trial: Path
    store: Store | None = None
    _shared: dict[str, int] = field(default_factory=dict)  # as the store has them, by their times

    def fetch(self, *paths: Path) -> None:
        if self.store:
            names = [path.relative_to(self.run).as_posix() for path in paths if not path.exists()]
            self.store.pull(self.run, names)
            self._shared |= {name: time for name, time in self._files().items() if name in names}

    def share(self) -> None:
        """Store what has changed. The state goes last, as it says that the rest exists."""
        if self.store:
            files = self._files()
            changed = {name for name in files if files[name] != self._shared.get(name)}
            state = {name for name in changed if name.endswith(STATE)}
            self.store.push(self.run, changed - state)
            self.store.push(self.run, state)
            self._shared = files

    def _files(self) -> dict[str, int]:
        return {name: (self.run / name).stat().st_mtime_ns for name in names_in(self.run, "**/*")}


class Source(BaseModel):
    """A run, as a worker on any node reaches it."""

    run: Path | Store
    fingerprint: str  # of its corpus

    def corpus(self) -> Corpus:
        """From a store it comes once to each node, whose workers then map the one copy."""
        if isinstance(store := self.run, Path):
            return Corpus(store / CORPUS)

        def fetch(folder: Path) -> None:
            within = store.model_copy(update={"location": f"{store}/{CORPUS}"})
            within.pull(folder, [name for name in within.names() if not name.startswith(COMMON)])

        return cached_corpus(cache_folder() / "fetched" / self.fingerprint, fetch)

    def start(self, record: Start) -> StartFile:
        """Likewise, so a node needs no hub, and cannot get another revision."""
        if isinstance(self.run, Path):
            return StartFile(self.run / record.file, record)
        folder = cache_folder() / "fetched"
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{record.id}.lock"):
            with suppress(InputError):  # it has not come yet, or is damaged
                return StartFile.read(folder / record.file)
            self.run.pull(folder, [record.file])
            return StartFile.read(folder / record.file)

    @contextmanager
    def workspace(self, number: int) -> Iterator[Workspace]:
        if isinstance(self.run, Path):
            trial = trial_folder(self.run, number)
            # A worker of a killed search can outlive it by a moment.
            with FileLock(trial / ".lock", thread_local=False):
                yield Workspace(self.run, trial)
            return
        with scratch_folder("qa-trial-") as folder:
            space = Workspace(folder, trial_folder(folder, number), self.run)
            space.trial.mkdir(parents=True)
            space.fetch(space.trial / STATE, space.trial / CHECKPOINT)
            yield space
