"""Vectors by word: a corpus's own, and those of common words that it lacks."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa_models.data.corpus import COMMON, OWN, Words, mapped
from qa_models.data.vectors import Vector
from qa_models.errors import InputError
from qa_models.files.checksums import seal, verify

COMMON_WORDS = 100_000  # vector files list the commonest first


class Borrowed(NamedTuple):
    """In place of a file of vectors: those of a model that is trained further, or none at all."""

    label: str  # for the digest of a corpus's sources
    folder: Callable[[], Path] | None = None  # asked for only if a corpus has to be prepared


NO_VECTORS = Borrowed("no vectors")


def look_up(known: Mapping[str, Vector], words: Sequence[str]) -> NDArray[np.float16]:
    """Each word as written, then lower-cased; without a vector it gets zeros."""
    zero = np.zeros_like(next(iter(known.values())))
    return np.stack([known.get(word, known.get(word.lower(), zero)) for word in words])


def save_vectors(folder: Path, name: str, vectors: Mapping[str, Vector]) -> None:
    if vectors:
        Words(words=list(vectors)).write(folder / f"{name}.json")
        np.save(folder / f"{name}.vectors.npy", np.stack(list(vectors.values())))


def load_lexicon(folder: Path) -> dict[str, Vector]:
    """From a corpus or a saved model. The vectors stay on disk until they are used."""
    verify(folder, lambda name: name.startswith(OWN))
    known: dict[str, Vector] = {}
    for name in [COMMON, OWN] if any(folder.glob(f"{COMMON}.*")) else [OWN]:
        words = Words.read(folder / f"{name}.json").words
        vectors = mapped(folder / f"{name}.vectors.npy")
        if len(words) != len(vectors):
            raise InputError(f"{folder / name}.json and its vectors are not from the same model")
        known.update(zip(words, vectors, strict=True))
    return known


def export_lexicon(source: Path, target: Path) -> None:
    """For a model that will be handed on: the same look-ups, but nothing of the corpus's text.

    So it leaves out each word that has no vector of its own, and sorts the rest.
    """
    known = load_lexicon(source)

    def has_its_own(word: str) -> bool:
        lower = known.get(word.lower()) if word != word.lower() else None
        return bool(known[word].any() if lower is None else (known[word] != lower).any())

    target.mkdir(exist_ok=True)
    save_vectors(target, OWN, {word: known[word] for word in sorted(known) if has_its_own(word)})
    seal(target, f"{OWN}.*")
