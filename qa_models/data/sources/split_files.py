"""Which files of a user's folder are for training, dev and test."""

import re
from pathlib import Path

from qa_models.data.readers.formats.documents import SUFFIXES, TABLES, suffix_of
from qa_models.errors import InputError, reading

_SHARD = re.compile(r"(.*)-\d+-of-(\d+)\b")  # as in train-00000-of-00002.parquet


def split_files(data: Path) -> dict[str, list[Path]]:
    """Each split's file or shards, in that order. `data` may be the training file itself."""
    if data.is_file():
        return {"train": [data], "dev": [], "test": []}
    if not (train := _find(data, "train")):
        raise InputError(f"{data} must hold a file named train*, as {', '.join(SUFFIXES)}")
    dev = _find(data, "dev") or _find(data, "val(id|[^a-z])")
    return {"train": train, "dev": dev, "test": _find(data, "test")}


def _find(folder: Path, start: str) -> list[Path]:
    """The one file whose name starts so, or all its shards, or nothing."""
    if not folder.is_dir():
        raise InputError(
            f"--data {folder}: no such folder or file; give one with your questions, or demo"
        )
    with reading(folder):
        paths = sorted(p for p in folder.iterdir() if re.match(start, p.name.lower()))
    found = [p for p in paths if suffix_of(p) in SUFFIXES]
    found = [p for p in found if p.with_suffix("") not in found]  # `gunzip -k` leaves both
    # Predictions are tables too, and so are the copies that people make to look at.
    tables = [p for p in found if not re.search("submission|predict", p.name.lower())]
    found = [p for p in found if suffix_of(p) not in TABLES] or tables
    wholes = {shard and shard.groups() for shard in (_SHARD.match(p.name) for p in found)}
    if len(wholes) == 1 and (whole := wholes.pop()):
        if len(found) != int(whole[1]):
            raise InputError(f"{folder} has {len(found)} of {whole[0]}'s {int(whole[1])} shards")
    elif len(found) > 1:
        raise InputError(
            f"{folder} has several files for one split, {', '.join(p.name for p in found)}; "
            "keep one there"
        )
    return found
