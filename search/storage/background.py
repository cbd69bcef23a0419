"""Repeating a task on a store while a search runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from search.storage.store import StorageError


@contextmanager
def repeating(task: Callable[[], None], seconds: float) -> Iterator[None]:
    """In a thread, for the length of the block. If the store is out of reach, it is tried again."""
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(seconds):
            with suppress(StorageError):
                task()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
