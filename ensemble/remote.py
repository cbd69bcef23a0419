"""Runs in a bucket: fetched for selection, and given the ensemble afterwards."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from ensemble.replacing import EARLIER, Replaced, is_ours
from ensemble.saved import MODEL
from qa_models.cli.command import say
from qa_models.errors import InputError, UnfinishedError
from qa_models.training.checkpoint import CHECKPOINT, TRIALS
from qa_models.training.locating import MODEL_FOLDER
from search.cluster.store import StorageError, Store, names_in
from search.cluster.stored_run import working_copy
from search.plan import PLAN
from search.records import ENSEMBLE, SUMMARY
from search.report.page import REPORT


class Runs:
    """Within its block, every run is a folder. Errors name a run as the user did."""

    def __init__(self, names: Sequence[str]) -> None:
        self.folders: list[Path] = []
        self._names, self._held = names, ExitStack()
        self._stores: dict[Path, Store] = {}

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
        in_buckets = any(checkpoint.is_relative_to(folder) for folder in self._stores)
        if checkpoint.is_relative_to(run) or not (in_buckets or run in self._stores):
            return os.path.relpath(checkpoint, run)
        return self._as_given(str(checkpoint))

    def store_ensemble(self, replaced: Replaced | None) -> None:
        """A model counts from its `model.json`, so old and new members never pass for one."""
        folder = self.folders[0]
        if not (store := self._stores.get(folder)):
            return
        index = f"{ENSEMBLE}/{MODEL_FOLDER}/{MODEL}"
        new, last = set(names_in(folder, f"{ENSEMBLE}/**/*")), [index, f"{ENSEMBLE}/{SUMMARY}"]
        try:
            if replaced:
                store.push(folder, names_in(folder, f"{replaced.folder.name}/**/*"))
            for name in [index, *(set(_of_the_ensemble(store)) - new)]:
                store.remove(name)
            store.push(folder, new - set(last))
            store.push(folder, [*last, REPORT])
        except StorageError as error:
            raise UnfinishedError(f"{error}. The ensemble is not stored; run this again") from error

    def _fetched(self, name: str, held: ExitStack) -> Path:
        store = Store.at(name)
        if store.read(PLAN) is None:
            raise InputError(f"{store} holds no search; name STORAGE/NAME, as qa-search printed")
        say(f"Fetching {store}.")
        folder = held.enter_context(working_copy(store))
        store.pull(folder, [name for name in store.names(TRIALS) if name.endswith(CHECKPOINT)])
        if not self.folders:  # the first run's ensemble is about to be replaced
            store.pull(folder, _of_the_ensemble(store))
            for name in {name.partition("/")[0] for name in store.names()}:
                if EARLIER.fullmatch(name):
                    (folder / name).mkdir()  # so that its name counts as taken
        self._stores[folder] = store
        return folder

    def _as_given(self, text: str) -> str:
        for folder, store in self._stores.items():
            text = text.replace(str(folder), str(store))
        return text


def _of_the_ensemble(store: Store) -> list[str]:
    return [name for name in store.names(ENSEMBLE) if is_ours(name.partition("/")[2])]
