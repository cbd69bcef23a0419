"""Turning files of questions and word vectors into a corpus."""

from pathlib import Path

import numpy as np

from qa_models.data.corpus import (
    COMMON,
    FIRST_WORD,
    MANIFEST,
    OWN,
    Corpus,
    Manifest,
    SplitName,
    Texts,
    Words,
)
from qa_models.data.encoding import (
    RESERVED,
    Example,
    make_split,
    make_texts,
    make_vocabulary,
    word_counts,
)
from qa_models.data.examples import fit_for_training, in_windows, tokenize
from qa_models.data.lexicon import COMMON_WORDS, Borrowed, load_lexicon, look_up, save_vectors
from qa_models.data.overlap import overlap_notes, overlaps
from qa_models.data.splits import SourceFiles, read_splits
from qa_models.data.squad import Question
from qa_models.data.tokens import Tokenizer
from qa_models.data.vectors import Vector, read_vectors
from qa_models.data.windows import LONGEST_WHOLE
from qa_models.errors import InputError
from qa_models.files.checksums import seal
from qa_models.files.storage import digest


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
    known = _vectors(files.vectors, own | set(map(str.lower, own)))
    vectors = look_up(known, words)
    make_vocabulary(words, vectors).save(folder, OWN)
    Words(words=words).write(folder / f"{OWN}.json")
    for name, examples in splits.items():
        make_split(examples, words).save(folder, name)
        if name != "train":
            _texts(questions[name], examples).write(folder / f"{name}.json")

    # Without the common words, on which no training or dev score depends, and without the
    # training texts, which the words and their offsets stand for.
    fingerprint = digest(sorted(folder.iterdir()))
    make_texts(splits["train"]).write(folder / "train.json")
    common = {word: vector for word, vector in known.items() if word and word not in own}
    save_vectors(folder, COMMON, common)
    covered = (counts[word] for word, row in zip(words, vectors, strict=True) if row.any())
    manifest = Manifest(
        source=source,
        fingerprint=fingerprint,
        demo=demo,
        questions={name: len(examples) for name, examples in splits.items()},
        left_out=left_out,
        notes=notes,
        training_words=FIRST_WORD + len(counts),
        vector_coverage=sum(covered) / counts.total(),
    )
    manifest.write(folder / MANIFEST)
    corpus = Corpus(folder)
    notes += overlap_notes(overlaps(corpus, [corpus]))
    manifest.model_copy(update={"notes": notes}).write(folder / MANIFEST)
    seal(folder)


def _texts(questions: list[Question], examples: list[Example]) -> Texts:
    answers = [[answer.text for answer in question.answers] for question in questions]
    labels = {"ids": [question.id for question in questions], "answers": answers}
    return make_texts(examples).model_copy(update=labels)


def _vectors(source: Path | Borrowed, wanted: set[str]) -> dict[str, Vector]:
    if isinstance(source, Path):
        return read_vectors(source, wanted, first=COMMON_WORDS)
    # An encoder's corpus has vectors of no width.
    return load_lexicon(source.folder()) if source.folder else {"": np.zeros(0, np.float16)}
