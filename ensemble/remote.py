"""Runs in a bucket: fetched for selection, and given the ensemble afterwards."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from ensemble.answering.saved_model import MODEL
from ensemble.replacing import EARLIER, Replaced, is_ours
from qa_models.console import say
from qa_models.errors import InputError, UnfinishedError
from qa_models.training.checkpoints.files import CHECKPOINT, TRIALS
from qa_models.training.checkpoints.locating import MODEL_FOLDER
from search.report.html.page import REPORT
from search.runs.folder import ENSEMBLE, SUMMARY_FILE
from search.runs.plan import PLAN
from search.runs.remote import working_copy
from search.storage.store import StorageError, Store
from search.storage.synced_folder import SyncedFolder


class Runs:
    """Within its block, every run is a folder. Errors name a run as the user did."""

    def __init__(self, names: Sequence[str]) -> None:
        self.folders: list[Path] = []
        self._names, self._held = names, ExitStack()
        self._copies: dict[Path, SyncedFolder] = {}

    def __enter__(self) -> Self:
        with ExitStack() as held:
            for name in dict.fromkeys(self._names):
                self.folders.append(self._fetched(name, held) if "://" in name else Path(name))
            self._held = held.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._held.close()
        if isinstance(error, InputError):
            error.args = (self._as_given(str(error)),)

    @property
    def first(self) -> str:
        return self._as_given(str(self.folders[0]))

    def name_of(self, checkpoint: Path, run: Path) -> str:
        """Relative to the run, where that means something."""
        in_buckets = any(checkpoint.is_relative_to(folder) for folder in self._copies)
        if checkpoint.is_relative_to(run) or not (in_buckets or run in self._copies):
            return os.path.relpath(checkpoint, run)
        return self._as_given(str(checkpoint))

    def store_ensemble(self, replaced: Replaced | None) -> None:
        """A model counts from its `model.json`, so old and new members never pass for one."""
        if not (files := self._copies.get(self.folders[0])) or not files.store:
            return
        index = f"{ENSEMBLE}/{MODEL_FOLDER}/{MODEL}"
        try:
            if replaced:
                files.push(f"{replaced.folder.name}/**/*")
            gone = [name for name in _of_the_ensemble(files) if not (files.path / name).exists()]
            for name in [index, *gone]:
                files.store.remove(name)
            files.push(f"{ENSEMBLE}/**/*", REPORT, last=[index, SUMMARY_FILE, REPORT])
        except StorageError as error:
            raise UnfinishedError(f"{error}. The ensemble is not stored; run this again") from error

    def _fetched(self, name: str, held: ExitStack) -> Path:
        store = Store.at(name)
        if store.read(PLAN) is None:
            raise InputError(f"{store} holds no search; name STORAGE/NAME, as qa-search printed")
        say(f"Fetching {store}.")
        files = held.enter_context(working_copy(store))
        files.pull(name for name in files.names(TRIALS) if name.endswith(CHECKPOINT))
        if not self.folders:  # the first run's ensemble is about to be replaced
            files.pull(_of_the_ensemble(files))
            for name in {name.partition("/")[0] for name in files.names("")}:
                if EARLIER.fullmatch(name):
                    (files.path / name).mkdir()  # so that its name counts as taken
        self._copies[files.path] = files
        return files.path

    def _as_given(self, text: str) -> str:
        for folder, files in self._copies.items():
            text = text.replace(str(folder), files.shown())
        return text


@contextmanager
def stored_model(run: str) -> Iterator[Path]:
    """The folder of its ensemble's model or, for a run in a bucket, a copy of that."""
    model = f"{ENSEMBLE}/{MODEL_FOLDER}"
    if "://" not in run:
        yield Path(run, model)
        return
    with working_copy(Store.at(run), with_data=False) as files:
        files.pull(files.names(model))
        yield files.path / model


def _of_the_ensemble(files: SyncedFolder) -> list[str]:
    return [name for name in files.names(ENSEMBLE) if is_ours(name.partition("/")[2])]
