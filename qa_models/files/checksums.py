"""Checksums of a folder's files, by which damage is found before the files are used."""

import zlib
from collections.abc import Callable
from pathlib import Path

from qa_models.errors import InputError, reading
from qa_models.files.storage import Stored

CHECKSUMS = "checksums.json"


class _Checksums(Stored):
    crc32: dict[str, int]  # by the name of a file beside this one


def seal(folder: Path, pattern: str = "*") -> None:
    """Record what these files are now."""
    paths = sorted(path for path in folder.glob(pattern) if path.name != CHECKSUMS)
    _Checksums(crc32={path.name: checksum(path) for path in paths}).write(folder / CHECKSUMS)


def verify(folder: Path, wanted: Callable[[str], bool]) -> None:
    """Refuse a file that has changed or gone since. Folders of formats 1 and 2 have no record."""
    if (folder / CHECKSUMS).exists():
        for name, expected in _Checksums.read(folder / CHECKSUMS).crc32.items():
            if wanted(name) and checksum(folder / name) != expected:
                raise damaged(folder / name)


def checksum(path: Path) -> int:
    total = 0
    with reading(path), path.open("rb") as file:
        while block := file.read(2**20):
            total = zlib.crc32(block, total)
    return total


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is cut off or damaged: it does not match its checksum")
