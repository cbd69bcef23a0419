"""A prepared corpus: flat arrays on disk, mapped into memory so that processes share one copy.

Every context and question starts with the NULL token. A context's position 0 means "no answer".
"""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from qa_models.config.options.auto_values import Profile
from qa_models.data.task import Task, longest_answer
from qa_models.errors import InputError, reading
from qa_models.files.checksums import verify
from qa_models.files.storage import Stored, whole_folder

PADDING, NULL, FIRST_WORD = 0, 1, 2  # word ids
WORD_CHARACTERS = 16
ALPHABET = 512
CORPUS, MANIFEST = "corpus", "corpus.json"
OWN, COMMON = "vocabulary", "vocabulary.common"  # its words, and common ones that it lacks

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
SplitName = Literal["train", "dev", "test"]


@dataclass(frozen=True)
class _Arrays:
    def save(self, folder: Path, name: str) -> None:
        for field in fields(self):
            np.save(folder / f"{name}.{field.name}.npy", getattr(self, field.name))

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        return cls(**{f.name: mapped(folder / f"{name}.{f.name}.npy") for f in fields(cls)})


def mapped(path: Path) -> NDArray[Any]:
    with reading(path):
        try:
            return np.asarray(np.load(path, mmap_mode="r"))
        except (ValueError, EOFError) as error:
            raise InputError(f"{path} is cut off or damaged: {error}") from error


@dataclass(frozen=True)
class Vocabulary(_Arrays):
    """A row for each distinct token. Training words come first, the commonest at the top."""

    vectors: NDArray[np.float16]  # [words, width], zero where the vectors file has none
    characters: Ints  # [words, WORD_CHARACTERS]
    lower: Ints  # [words], equal where the lower-cased tokens are
    stem: Ints  # [words], equal where their first five letters are


@dataclass(frozen=True)
class Split(_Arrays):
    """Texts laid end to end: text `i` is `words[bounds[i]:bounds[i + 1]]`."""

    context_words: Ints  # [context tokens]
    context_offsets: Ints  # [context tokens, 2], character start and end
    context_bounds: Ints  # [contexts + 1]
    question_words: Ints  # [question tokens]
    question_bounds: Ints  # [questions + 1]
    context_of: Ints  # [questions]
    article_of: Ints  # [questions]
    span: Ints  # [questions, 2], first and last token; zeros for none, UNKNOWN if not aligned

    UNKNOWN = -1

    def __len__(self) -> int:
        return len(self.context_of)

    @cached_property
    def context_lengths(self) -> Ints:
        """[questions]"""
        return np.diff(self.context_bounds)[self.context_of]

    @property
    def context_characters(self) -> Ints:
        """[questions], up to the end of the last token"""
        return self.context_offsets[self.context_bounds[self.context_of + 1] - 1, 1]

    @cached_property
    def question_lengths(self) -> Ints:
        """[questions]"""
        return np.diff(self.question_bounds)

    def only(self, questions: Ints) -> Self:
        """These questions, in this order. The contexts stay as they are."""
        lengths = self.question_lengths[questions]
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        shifts = np.repeat(self.question_bounds[questions] - bounds[:-1], lengths)
        return replace(
            self,
            question_words=self.question_words[np.arange(bounds[-1]) + shifts],
            question_bounds=bounds,
            context_of=self.context_of[questions],
            article_of=self.article_of[questions],
            span=self.span[questions],
        )

    def sample(self, questions: int) -> Ints:
        """So many questions, or all, evenly spaced and so from every article."""
        return np.linspace(0, len(self), min(questions, len(self)), endpoint=False).astype(int)

    def characters_of(self, question: int, first: int, last: int) -> tuple[int, int]:
        """Where the tokens `first` to `last` lie in the text of a question's context."""
        offsets = self.context_offsets[self.context_bounds[self.context_of[question]] :]
        return int(offsets[first, 0]), int(offsets[last, 1])


class Texts(Stored):
    """A split as it was written, in the order of its arrays. Training has no ids or answers."""

    ids: list[str]
    questions: list[str]
    contexts: list[str]
    answers: list[list[str]]

    def only(self, questions: Ints) -> Self:
        lists = {name: getattr(self, name) for name in ("ids", "questions", "answers")}
        kept = {name: [rows[n] for n in questions] for name, rows in lists.items() if rows}
        return self.model_copy(update=kept)


@dataclass(frozen=True)
class Inputs:
    """A split as models read it: a word model by its words, and an encoder by its texts."""

    split: Split
    vocabulary: Vocabulary
    read_texts: Callable[[], Texts]
    task: Task = Task()  # noqa: RUF009  (it is frozen)

    @cached_property
    def texts(self) -> Texts:
        return self.read_texts()

    def with_vectors(self, vectors: NDArray[np.float16]) -> "Inputs":
        return replace(self, vocabulary=replace(self.vocabulary, vectors=vectors))

    def only(self, questions: Ints) -> "Inputs":
        split = self.split.only(questions)
        return replace(self, split=split, read_texts=lambda: self.texts.only(questions))

    def reach(self, longest: int) -> Ints:
        """[questions], the most tokens in an answer, for a model with this `longest` one."""
        return self.task.reach(
            longest, self.split.context_characters, self.split.context_lengths - 1
        )


class Words(Stored):
    """The token that each row of the vocabulary stands for."""

    words: list[str]


class Manifest(Stored):
    source: str  # digest of the input files
    fingerprint: str  # digest of what was made from them
    demo: bool
    questions: dict[SplitName, int]
    left_out: dict[str, int]  # training questions, by reason
    notes: list[str] = Field(default_factory=list)  # what else the user should know
    training_words: int  # ids below this occur in training
    vector_coverage: float  # share of training tokens that have a vector
    task: Task = Task()
    test_is_labelled: bool | None = None  # if that was not recorded, its answers tell


class Corpus:
    """Its files are checked as it opens."""

    def __init__(self, folder: Path) -> None:
        # Training reads no common words, so a corpus travels to a worker without them.
        has_common = any(folder.glob(f"{COMMON}.*"))
        verify(folder, lambda name: has_common or not name.startswith(COMMON))
        self.folder = folder
        self.manifest = Manifest.read(folder / MANIFEST)
        self.vocabulary = Vocabulary.load(folder, "vocabulary")
        self.train = Split.load(folder, "train")
        self.dev = Split.load(folder, "dev")
        self.test = Split.load(folder, "test")

    @property
    def vector_size(self) -> int:
        return self.vocabulary.vectors.shape[1]

    @property
    def profile(self) -> Profile:
        training, dev = (float(np.mean(split.span[:, 0] == 0)) for split in (self.train, self.dev))
        return Profile(len(self.train), training, dev, longest_answer(self.train.span))

    @property
    def test_is_labelled(self) -> bool:
        recorded = self.manifest.test_is_labelled
        return any(self.texts("test").answers) if recorded is None else recorded

    @property
    def has_training_texts(self) -> bool:
        """A corpus of format 1 has the training words alone."""
        return (self.folder / "train.json").exists()

    @cached_property
    def dev_digest(self) -> str:
        """Equal where the text, the labels and the positions of dev are."""
        texts = self.texts("dev").model_dump_json(exclude={"format", "ids"}).encode()
        places = self.dev.context_offsets.tobytes() + self.dev.context_of.tobytes()
        return hashlib.sha256(texts + places).hexdigest()

    def texts(self, name: SplitName) -> Texts:
        return Texts.read(self.folder / f"{name}.json")

    def inputs(self, name: SplitName) -> Inputs:
        texts = partial(self.texts, name)
        return Inputs(getattr(self, name), self.vocabulary, texts, self.manifest.task)

    def kept_in(self, run: Path) -> "Corpus":
        """The run's own copy, made on first use, so that a run outlives the cache."""
        target = run / CORPUS
        if not target.exists():
            with whole_folder(target) as folder:
                for file in self.folder.iterdir():
                    shutil.copyfile(file, folder / file.name)
                Corpus(folder)  # only a sound copy is kept
        return self if self.folder == target else Corpus(target)

    def describe(self) -> str:
        counts, left_out = self.manifest.questions, self.manifest.left_out
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        covered = f"; {self.manifest.vector_coverage:.1%} of training tokens have a vector"
        summary = (
            f"{'Demo data' if self.manifest.demo else 'Data'}: {counts['train']:,} training, "
            f"{counts['dev']:,} dev and {counts['test']:,} test questions"
            f"{covered if self.vector_size else ''}.\n"
            f"Training questions left out: {reasons or 'none'}."
        )
        return "\n".join([summary, *self.manifest.notes])
