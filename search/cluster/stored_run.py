"""A run in shared storage, as its driver sees it: through a private copy of the small files.

The driver writes the plan, the records and the reports. Workers write the weights and the logs.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from qa_models.config.start import STARTS
from qa_models.data.corpus import CORPUS, MANIFEST
from qa_models.errors import InputError
from qa_models.evaluation.judge import ARTICLES
from qa_models.training.checkpoint import TRIALS
from search.cluster.lease import leased
from search.cluster.store import PARALLEL, StorageError, Store, names_in
from search.mirror import Mirror
from search.plan import PLAN
from search.records import ENSEMBLE, RECORD, SECTION, SUMMARY
from search.scratch import scratch_folder

if TYPE_CHECKING:
    from qa_models.models.start import StartFile

SYNC_SECONDS = 5
_MARKER = ".spansearch"  # for the time before there is a plan
_MANIFEST = f"{CORPUS}/{MANIFEST}"
_OF_THE_ENSEMBLE = (f"{ENSEMBLE}/{SUMMARY}", f"{ENSEMBLE}/{SECTION}")


def _names(store: Store) -> list[str]:
    names = store.names()
    visible = [name for name in names if name[0] != "."]
    if visible and not {PLAN, _MARKER} & set(names):
        raise InputError(
            f"{store} already holds other files, such as {min(visible)}; choose another --out"
        )
    return names


@contextmanager
def working_copy(store: Store) -> Iterator[Path]:
    """The run's plan, records, corpus and starts, if there is a run, in a temporary folder."""
    names = _names(store)
    wanted = [n for n in names if PurePosixPath(n).name in (RECORD, ARTICLES)]
    if PLAN in names and _MANIFEST in names:
        wanted += [name for name in names if name.startswith((f"{CORPUS}/", f"{STARTS}/"))]
    with scratch_folder("qa-run-") as scratch:
        folder = Path(scratch, PurePosixPath(store.location).name)
        folder.mkdir()
        store.pull(folder, [PLAN, *_OF_THE_ENSEMBLE, *wanted])
        yield folder


@contextmanager
def stored_run(store: Store) -> Iterator[tuple[Path, StoredRun]]:
    """Hold the run, and keep the store within a few seconds of the folder."""
    _names(store)  # someone else's files are refused before a lease is put among them
    with leased(store) as lost, working_copy(store) as folder:
        mirror, done = StoredRun(store, folder, lost), threading.Event()
        mirror.forget_unrecorded()

        def follow() -> None:
            while not done.wait(SYNC_SECONDS):
                with suppress(StorageError):  # the next round tries again
                    mirror.sync()

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield folder, mirror
        finally:
            done.set()
            follower.join()
            with suppress(StorageError):  # a search that ends in order has synced by now
                mirror.sync()


class StoredRun(Mirror):
    store: Store

    def __init__(self, store: Store, folder: Path, lost: threading.Event) -> None:
        self.store, self._folder, self._lost = store, folder, lost
        self._has_corpus = (folder / _MANIFEST).exists()
        self._written: list[str] = []  # the search appends to these two, and `sync` takes from them
        self._unwanted: list[str] = []
        self._removed: set[str] = set()
        self._versions = self._top_level()
        self._syncing = threading.Lock()

    @property
    def lost(self) -> bool:
        return self._lost.is_set()

    def shown(self, path: Path) -> str:
        return f"{self.store}/{self._name(path)}".removesuffix("/.")

    def forget_unrecorded(self) -> None:
        """Trials that began just before a head was lost. Their numbers will be used again."""
        for name in self.store.names(TRIALS):
            trial = Path(*PurePosixPath(name).parts[:2])
            if not (self._folder / trial / RECORD).exists():
                self.store.remove(name)

    def share_corpus(self) -> None:
        if not self._has_corpus:
            self.store.write(_MARKER, b"")
            self.store.remove(_MANIFEST)  # it comes last, as the sign of a whole corpus
            self.store.push(self._folder, set(names_in(self._folder, f"{CORPUS}/*")) - {_MANIFEST})
            self.store.push(self._folder, [_MANIFEST])

    def share_start(self, start: StartFile) -> None:
        if start.record.file not in self.store.names(STARTS):
            self.store.write(start.record.file, start.path.read_bytes())

    def changed(self, path: Path) -> None:
        self._written.append(self._name(path))

    def fetch(self, path: Path) -> None:
        self.store.pull(self._folder, [self._name(path)])

    def remove(self, path: Path) -> None:
        if (name := self._name(path)) not in self._removed:
            self._removed.add(name)
            self._unwanted.append(name)

    def newest_first(self, folder: Path) -> list[Path]:
        names = self.store.names(self._name(folder))
        return [self._folder / name for name in names if name.endswith(".safetensors")]

    def sync(self) -> None:
        """Records go before removals, so a trial's state goes only once its end is stored."""
        with self._syncing:
            if self.lost:
                return
            unwanted, written, versions = self._unwanted[:], self._written[:], self._top_level()
            fresh = [name for name in versions if versions[name] != self._versions.get(name)]
            self.store.push(self._folder, fresh)
            self.store.push(self._folder, set(written))
            self._versions = versions
            del self._written[: len(written)]
            # qa-ensemble may have run meanwhile. Its members are spared from then on.
            self.store.pull(self._folder, _OF_THE_ENSEMBLE[:1])
            with ThreadPoolExecutor(PARALLEL) as threads:
                list(threads.map(self.store.remove, unwanted))
            del self._unwanted[: len(unwanted)]

    def _top_level(self) -> dict[str, int]:
        return {n: (self._folder / n).stat().st_mtime_ns for n in names_in(self._folder, "*")}

    def _name(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()
