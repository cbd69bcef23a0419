"""Where a run's files last. A run that is just a folder needs nothing done for that."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qa_models.models.start import StartFile
    from search.cluster.store import Store


class Mirror:
    """Paths are those of the driver's folder. `StoredRun` does the same for shared storage."""

    store: Store | None = None

    @property
    def lost(self) -> bool:
        """Whether the run can no longer be written."""
        return False

    def shown(self, path: Path) -> str:
        """Where the user finds it."""
        return str(path)

    def share_corpus(self) -> None:
        """Put the folder's corpus where workers can read it."""

    def share_start(self, start: StartFile) -> None:
        """The same for weights that trials start from."""

    def changed(self, path: Path) -> None:
        """The driver has written something that must outlive it."""

    def fetch(self, path: Path) -> None:
        """The driver is about to read what a worker wrote."""

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)

    def sync(self) -> None:
        """Return when all that has been asked for is done."""

    def newest_first(self, folder: Path) -> list[Path]:
        found = folder.glob("*.safetensors")
        return sorted(found, key=lambda path: -path.stat().st_mtime_ns)
