"""Turning files of questions and word vectors into a corpus."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from qa_models.data.corpus import FIRST_WORD, MANIFEST, Manifest, SplitName, Texts, Words
from qa_models.data.encoding import (
    RESERVED,
    Example,
    contexts_of,
    make_split,
    make_vocabulary,
    word_counts,
)
from qa_models.data.examples import fit_for_training, in_windows, tokenize
from qa_models.data.lexicon import COMMON_WORDS, OWN, look_up, save_common
from qa_models.data.splits import SourceFiles, read_splits
from qa_models.data.squad import Question
from qa_models.data.tokens import Tokenizer
from qa_models.data.vectors import read_vectors
from qa_models.data.windows import LONGEST_WHOLE
from qa_models.errors import InputError


def prepare(files: SourceFiles, folder: Path, *, source: str, demo: bool) -> None:
    """Write the corpus of `files` into the empty `folder`."""
    questions, notes = read_splits(files)
    tokenizer = Tokenizer()
    splits: dict[SplitName, list[Example]] = {}
    for name, found in questions.items():
        splits[name], repairs = tokenize(found, tokenizer, name)
        notes += repairs
    kept, left_out = fit_for_training(
        questions["train"], splits["train"], held_out=questions["dev"] + questions["test"]
    )
    if not kept:
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        raise InputError(f"{files.train[0]} has no question to train on: {reasons}")
    if long := sum(len(example.context.words) > LONGEST_WHOLE for example in kept):
        notes.append(
            f"Training questions with a context of over {LONGEST_WHOLE:,} tokens: {long:,}. "
            "Each is trained on in one or two windows, which count as questions."
        )
    splits["train"] = in_windows(kept)

    # Training's ids come first and depend on training alone.
    counts = word_counts(splits["train"])
    rest = [word for word in word_counts(splits["dev"] + splits["test"]) if word not in counts]
    words = [*RESERVED, *(word for word, _ in counts.most_common()), *rest]
    own = set(words[FIRST_WORD:])
    known = read_vectors(files.vectors, own | set(map(str.lower, own)), first=COMMON_WORDS)
    vectors = look_up(known, words)
    make_vocabulary(words, vectors).save(folder, OWN)
    Words(words=words).write(folder / f"{OWN}.json")
    for name, examples in splits.items():
        make_split(examples, words).save(folder, name)
        if name != "train":
            _texts(questions[name], examples).write(folder / f"{name}.json")

    # Without the common words, which no training or dev score depends on.
    fingerprint = digest(sorted(folder.iterdir()))
    save_common(folder, {word: vector for word, vector in known.items() if word not in own})
    covered = (counts[word] for word, row in zip(words, vectors, strict=True) if row.any())
    Manifest(
        source=source,
        fingerprint=fingerprint,
        demo=demo,
        questions={name: len(examples) for name, examples in splits.items()},
        left_out=left_out,
        notes=notes,
        training_words=FIRST_WORD + len(counts),
        vector_coverage=sum(covered) / counts.total(),
    ).write(folder / MANIFEST)


def digest(paths: Iterable[Path], label: str = "") -> str:
    """A short name for the content of these files, in this order."""
    whole = hashlib.sha256(label.encode())
    for path in paths:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:20]


def _texts(questions: list[Question], examples: list[Example]) -> Texts:
    return Texts(
        ids=[question.id for question in questions],
        questions=[question.text for question in questions],
        contexts=list(contexts_of(examples)),
        answers=[[answer.text for answer in question.answers] for question in questions],
    )
