"""One search at a time on a stored run. A bucket has no locks, and a lost head frees nothing."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from qa_models.console import say
from qa_models.errors import InputError
from search.storage.background import repeating
from search.storage.store import StorageError, Store

LEASE = ".lease"
BEAT_SECONDS, MISSED_BEATS = 3.0, 5


@contextmanager
def leased(store: Store, lost: threading.Event) -> Iterator[None]:
    """Rewrite a file every few seconds. One that stays the same is free, whatever the clocks say.

    `lost` is set if another search takes the run over, as it may after a long silence.
    """
    _wait_until_free(store)
    token = secrets.token_hex(8).encode()

    def ours() -> bool:
        return (store.read(LEASE) or b"").startswith(token)

    def renew() -> None:
        if not lost.is_set() and ours():
            store.write(LEASE, token + secrets.token_hex(8).encode())
        else:
            lost.set()

    store.write(LEASE, token)
    try:
        with repeating(renew, BEAT_SECONDS):
            yield
    finally:
        with suppress(StorageError):
            if ours():
                store.remove(LEASE)


def _wait_until_free(store: Store) -> None:
    if (first := store.read(LEASE)) is None:
        return
    for beat in range(MISSED_BEATS):
        time.sleep(BEAT_SECONDS)
        if (now := store.read(LEASE)) is None:
            return
        if now != first:
            raise InputError(f"{store} is in use by another spansearch process")
        if beat == 1:
            say(f"The last search in {store} did not end cleanly; making sure that it has gone.")
