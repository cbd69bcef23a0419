"""A run in a store, opened as a working copy of its small files.

The driver writes the plan, the records and the reports. Workers write the weights and the logs.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from qa_models.config.start import STARTS
from qa_models.data.corpus import CORPUS, MANIFEST, Corpus
from qa_models.errors import InputError
from qa_models.evaluation.evaluator import ARTICLES
from qa_models.training.checkpoints.files import TRIALS
from search.runs.folder import RECORD, SECTION_FILE, SUMMARY_FILE
from search.runs.plan import PLAN
from search.storage.lease import leased
from search.storage.scratch import scratch_folder
from search.storage.store import Store
from search.storage.synced_folder import SyncedFolder

if TYPE_CHECKING:
    from qa_models.models.start import StartFile

_MARKER = ".spansearch"  # for the time before there is a plan
_MANIFEST = f"{CORPUS}/{MANIFEST}"


@contextmanager
def working_copy(store: Store, *, with_data: bool = True) -> Iterator[SyncedFolder]:
    """For reading. It has the run's plan and records and, `with_data`, its corpus and starts."""
    with _empty_copy(store) as files:
        _fill(files, store, with_data=with_data)
        yield files


@contextmanager
def held_copy(store: Store) -> Iterator[SyncedFolder]:
    """For searching. It keeps other searches out, and the store within seconds of the copy."""
    _names(store)  # someone else's files are refused before a lease is put among them
    with _empty_copy(store) as files, leased(store, files.lost):
        _fill(files, store)
        # Trials that began just before a head was lost have no record. Their numbers come again.
        for name in store.names(TRIALS):
            if not files.path.joinpath(*PurePosixPath(name).parts[:2], RECORD).exists():
                store.remove(name)
        with files.syncing():
            yield files


def share_corpus(files: SyncedFolder, corpus: Corpus) -> None:
    """Put it where workers can read it, unless it came from there."""
    if files.store and not (files.path / CORPUS).exists():
        corpus.kept_in(files.path)
        files.store.write(_MARKER, b"")
        files.store.remove(_MANIFEST)
        files.push(f"{CORPUS}/*", last=[_MANIFEST])


def share_start(files: SyncedFolder, start: StartFile) -> None:
    if files.store and start.record.file not in files.names(STARTS):
        files.store.write(start.record.file, start.path.read_bytes())


@contextmanager
def _empty_copy(store: Store) -> Iterator[SyncedFolder]:
    with scratch_folder("qa-run-") as scratch:
        folder = scratch / (PurePosixPath(store.prefix).name or "run")
        folder.mkdir()
        yield SyncedFolder(folder, store)


def _fill(files: SyncedFolder, store: Store, *, with_data: bool = True) -> None:
    names = _names(store)
    wanted = [name for name in names if PurePosixPath(name).name in (RECORD, ARTICLES)]
    if with_data and PLAN in names and _MANIFEST in names:
        wanted += [name for name in names if name.startswith((f"{CORPUS}/", f"{STARTS}/"))]
    files.pull([PLAN, SUMMARY_FILE, SECTION_FILE, *wanted])


def _names(store: Store) -> list[str]:
    names = store.names()
    visible = [name for name in names if name[0] != "."]
    if visible and not {PLAN, _MARKER} & set(names):
        raise InputError(
            f"{store} already holds other files, such as {min(visible)}; choose another --out"
        )
    return names
