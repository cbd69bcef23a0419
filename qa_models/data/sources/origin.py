"""The files that a run took its questions from, so that a later change to them is noticed."""

import os
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from qa_models.data.sources.split_files import split_files
from qa_models.errors import InputError, reading
from qa_models.files.storage import digest


class Origin(BaseModel, frozen=True):
    given: str  # `--data`
    relative: str  # to the run, which still holds when the two are moved together
    digests: dict[str, str]  # by split

    @classmethod
    def of(cls, data: str, run: Path) -> Self:
        relative = os.path.relpath(Path(data).resolve(), run.resolve())
        given, relative = (os.fsencode(path).decode(errors="replace") for path in (data, relative))
        return cls(given=given, relative=relative, digests=_digests(Path(data)))

    def notes(self, run: Path) -> list[str]:
        """What to tell a user who takes the run's questions for those in the files."""
        copy = "The scores and submissions are for the questions as the run copied them"
        for data in (Path(os.path.normpath(run.resolve() / self.relative)), Path(self.given)):
            try:
                now = _digests(data)
            except InputError:
                continue
            changed = " and ".join(name for name in now if now[name] != self.digests[name])
            note = (
                f"The {changed} data in {self.given} has changed since the run began. {copy}; "
                "qa-predict answers the present ones."
            )
            return [note] if changed else []
        return [f"{copy}. The files in {self.given} were not found, and may have changed."]


def _digests(data: Path) -> dict[str, str]:
    with reading(data):
        return {name: digest(paths) for name, paths in split_files(data).items()}
