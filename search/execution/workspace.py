"""What a worker needs for one trial: its part of the machine, and the run's files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import ray
import torch
from filelock import FileLock
from pydantic import BaseModel

from qa_models.config.start import Start
from qa_models.data.corpus import COMMON, CORPUS, Corpus
from qa_models.data.sources.opening import cached_corpus
from qa_models.errors import InputError
from qa_models.files.storage import cache_folder
from qa_models.models.start import StartFile
from qa_models.training.checkpoints.files import CHECKPOINT
from qa_models.training.progress import STATE
from search.execution.compute.resources import USERS_HOME
from search.runs.folder import trial_file
from search.storage.scratch import scratch_folder
from search.storage.store import Store
from search.storage.synced_folder import SyncedFolder


def claim(threads: int) -> None:
    """Use what Ray gave this process, and no more."""
    os.environ["HOME"] = os.environ.get(USERS_HOME) or str(Path.home())
    torch.set_num_threads(threads)
    os.environ["RAYON_NUM_THREADS"] = str(threads)  # an encoder's tokenizer
    if not ray.get_gpu_ids():
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


class RunLocation(BaseModel):
    """A run, as a worker on any node reaches it."""

    run: Path | Store
    fingerprint: str  # of its corpus

    def corpus(self) -> Corpus:
        """From a store it comes once to each node, whose workers then map the one copy."""
        if isinstance(store := self.run, Path):
            return Corpus(store / CORPUS)

        def fetch(folder: Path) -> None:
            files = SyncedFolder(folder, store.within(CORPUS))
            files.pull(name for name in files.names("") if not name.startswith(COMMON))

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
            SyncedFolder(folder, self.run).pull([record.file])
            return StartFile.read(folder / record.file)

    @contextmanager
    def workspace(self, number: int) -> Iterator[SyncedFolder]:
        """The run's own folder or, of a store, a private copy of this trial's files."""
        if isinstance(self.run, Path):
            # A worker of a killed search can outlive it by a moment.
            with FileLock(self.run / trial_file(number, ".lock"), thread_local=False):
                yield SyncedFolder(self.run)
            return
        with scratch_folder("qa-trial-") as folder:
            (folder / trial_file(number)).mkdir(parents=True)
            files = SyncedFolder(folder, self.run)
            files.pull(trial_file(number, name) for name in (STATE, CHECKPOINT))
            yield files
