"""Putting a finished ensemble in the place of `RUN/ensemble`, and losing nothing by it."""

import filecmp
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ensemble.report.summary import Summary
from qa_models.errors import InputError
from search.runs.folder import ENSEMBLE, SECTION, SUMMARY

# Within the folder, all that any release writes. Anything else there is the user's.
_OURS = re.compile(
    r"""(test|dev)_submission\.csv | (ensemble|report)\.json | \.lock | model/(
        model\.json | member-\d+\.safetensors | starts/[0-9a-f]{20}\.safetensors
        | (vectors-[0-9a-f]{20}/)? (checksums\.json | vocabulary(\.[a-z]+)*\.(json|npy))
    )""",
    re.VERBOSE,
)
EARLIER = re.compile(rf"{ENSEMBLE}-(\d+)")


class Replaced(NamedTuple):
    folder: Path  # where it is now
    summary: Summary | None  # unless that is damaged


def is_ours(name: str) -> bool:
    """`name` is a file's path within an ensemble's folder."""
    return bool(_OURS.fullmatch(name))


def swap_in(new: Path, run: Path) -> Replaced | None:
    """The earlier ensemble is kept beside it, unless the two are the same. A user's own files stay
    where they were. Nothing but renaming happens until the new one is in place.
    """
    folder, kept = run / ENSEMBLE, _free_name(run)
    if not folder.exists():
        new.rename(folder)
        return None
    names = _files(folder)
    ours = {name for name in names if is_ours(name)} - {SECTION, ".lock"}
    same = ours == _files(new) - {SECTION} and all(
        filecmp.cmp(folder / name, new / name, shallow=False) for name in ours
    )
    folder.rename(kept)
    try:
        new.rename(folder)
    except BaseException:
        kept.rename(folder)
        raise
    with suppress(OSError):  # what cannot be moved stays with the earlier one
        for name in (name for name in names if not is_ours(name)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (kept / name).rename(folder / name)
        if same or not ours:
            shutil.rmtree(kept)
            return None
    with suppress(InputError):
        return Replaced(kept, Summary.read(kept / SUMMARY))
    return Replaced(kept, None)


def _files(folder: Path) -> set[str]:
    """And links and empty folders. The folders that we make count by what is in them."""
    paths = (
        p for p in folder.rglob("*") if p.is_symlink() or not p.is_dir() or not any(p.iterdir())
    )
    return {path.relative_to(folder).as_posix() for path in paths}


def _free_name(run: Path) -> Path:
    taken = (EARLIER.fullmatch(path.name) for path in run.iterdir())
    return run / f"{ENSEMBLE}-{max((int(found[1]) for found in taken if found), default=0) + 1}"
