"""A local folder that stands for a run in a store. The driver, workers and ensembling use it."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from qa_models.files.storage import write_whole
from search.storage.background import repeating
from search.storage.store import StorageError, Store

PARALLEL = 8  # transfers
SYNC_SECONDS = 5


class SyncedFolder:
    """Without a `store`, the folder is the run itself, and nothing is copied. Files go by their
    names within the run.
    """

    def __init__(self, path: Path, store: Store | None = None) -> None:
        self.path, self.store = path, store
        self.lost = threading.Event()  # set if the store has become someone else's
        self._times: dict[str, int] = {}  # of local files, when they were last the store's
        self._to_upload: list[str] = []  # one thread appends to these, and `sync` takes from them
        self._to_remove: list[str] = []
        self._removed: set[str] = set()
        self._syncing = threading.Lock()

    def shown(self, name: str = "") -> str:
        """Where the user finds it."""
        return str(self.store.within(name) if self.store else self.path / name)

    def names(self, folder: str) -> list[str]:
        """Of the run's files there, whoever wrote them, the newest first."""
        return (self.store or Store(prefix=str(self.path.absolute()))).names(folder)

    def pull(self, names: Iterable[str]) -> None:
        """Download those that exist."""

        def download(store: Store, name: str) -> None:
            if (content := store.read(name)) is not None:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                write_whole(self.path / name, content)
                self._times[name] = (self.path / name).stat().st_mtime_ns

        self._for_each(names, download)

    def push(self, *patterns: str, last: Sequence[str] = ()) -> None:
        """Upload the files that match and have changed. The `last` say that the rest are there."""
        paths = (path for pattern in patterns if self.store for path in self.path.glob(pattern))
        changed = {
            name
            for path in paths
            if path.name[0] != "." and path.is_file()  # no locks, and no partial files
            if self._times.get(name := path.relative_to(self.path).as_posix())
            != path.stat().st_mtime_ns
        }
        for names in [changed - set(last), *({name} & changed for name in last)]:
            self._for_each(names, self._upload)

    def upload_later(self, name: str) -> None:
        if self.store:
            self._to_upload.append(name)

    def remove(self, name: str) -> None:
        """From a store, it goes at the next `sync`."""
        if not self.store:
            (self.path / name).unlink(missing_ok=True)
        elif name not in self._removed:
            self._removed.add(name)
            self._to_remove.append(name)

    def sync(self) -> None:
        """Push the top folder, and do what was put off. Uploads come before removals, so that a
        trial's state goes only once its end is stored.
        """
        with self._syncing:
            if not self.lost.is_set():
                removals, uploads = self._to_remove[:], self._to_upload[:]
                self.push("*")
                self._for_each(set(uploads), self._upload)
                del self._to_upload[: len(uploads)]
                self._for_each(removals, Store.remove)
                del self._to_remove[: len(removals)]

    @contextmanager
    def syncing(self) -> Iterator[None]:
        """Every few seconds, and at the end."""
        try:
            with repeating(self.sync, SYNC_SECONDS):
                yield
        finally:
            with suppress(StorageError):  # a search that ends in order has synced by now
                self.sync()

    def _upload(self, store: Store, name: str) -> None:
        time = (self.path / name).stat().st_mtime_ns
        store.write(name, (self.path / name).read_bytes())
        self._times[name] = time

    def _for_each(self, names: Iterable[str], transfer: Callable[[Store, str], None]) -> None:
        if store := self.store:
            with ThreadPoolExecutor(PARALLEL) as threads:
                list(threads.map(lambda name: transfer(store, name), names))
