"""Vectors by word: a corpus's own, and those of common words that it lacks."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa_models.data.corpus import Words, mapped
from qa_models.data.vectors import Vector
from qa_models.errors import InputError

COMMON_WORDS = 100_000  # vector files list the commonest first
OWN, COMMON = "vocabulary", "vocabulary.common"


class Borrowed(NamedTuple):
    """In place of a file of vectors: those of a model that is trained further, or none at all."""

    label: str  # for the digest of a corpus's sources
    folder: Callable[[], Path] | None = None  # asked for only if a corpus has to be prepared


NO_VECTORS = Borrowed("no vectors")


def look_up(known: Mapping[str, Vector], words: Sequence[str]) -> NDArray[np.float16]:
    """Each word as written, then lower-cased; without a vector it gets zeros."""
    zero = np.zeros_like(next(iter(known.values())))
    return np.stack([known.get(word, known.get(word.lower(), zero)) for word in words])


def save_common(folder: Path, vectors: Mapping[str, Vector]) -> None:
    if vectors:
        Words(words=list(vectors)).write(folder / f"{COMMON}.json")
        np.save(folder / f"{COMMON}.vectors.npy", np.stack(list(vectors.values())))


def load_lexicon(folder: Path) -> dict[str, Vector]:
    """From a corpus or a saved model. The vectors stay on disk until they are used."""
    known: dict[str, Vector] = {}
    for name in [COMMON, OWN] if any(folder.glob(f"{COMMON}.*")) else [OWN]:
        words = Words.read(folder / f"{name}.json").words
        vectors = mapped(folder / f"{name}.vectors.npy")
        if len(words) != len(vectors):
            raise InputError(f"{folder / name}.json and its vectors are not from the same model")
        known.update(zip(words, vectors, strict=True))
    return known


def copy_lexicon(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for pattern in (f"{OWN}*.json", f"{OWN}*.vectors.npy"):
        for file in source.glob(pattern):
            shutil.copyfile(file, target / file.name)
