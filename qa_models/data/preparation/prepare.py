"""Turning files of questions and word vectors into a corpus."""

from collections.abc import Iterator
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
from qa_models.data.lexicon import (
    COMMON_WORDS,
    NO_VECTORS,
    Borrowed,
    load_lexicon,
    look_up,
    save_vectors,
)
from qa_models.data.overlap import overlap_notes, overlaps
from qa_models.data.preparation.encoding import (
    RESERVED,
    Example,
    make_split,
    make_texts,
    make_vocabulary,
    word_counts,
)
from qa_models.data.preparation.examples import fit_for_training, in_passages, tokenize
from qa_models.data.preparation.findings import File, Findings
from qa_models.data.preparation.splits import SourceFiles, divide, read_files
from qa_models.data.preparation.task_inference import infer_task
from qa_models.data.readers.questions import Question
from qa_models.data.task import Task, longest_answer
from qa_models.data.text.tokens import Tokenizer
from qa_models.data.vectors import Vector, read_vectors
from qa_models.errors import InputError
from qa_models.files.checksums import seal
from qa_models.files.storage import digest


def prepare(files: SourceFiles, folder: Path, *, source: str, demo: bool) -> None:
    """Write the corpus of `files` into the empty `folder`."""
    read = read_files(files)
    questions, advice = divide(read, files.dev_share)
    for_encoder = files.vectors == NO_VECTORS
    task, examples = infer_task(questions["train"], questions["dev"], whole_words=not for_encoder)
    tokenizer = Tokenizer(task.cutting)
    splits = {n: examples if n == "train" else tokenize(q, tokenizer) for n, q in questions.items()}
    kept, left_out = fit_for_training(
        questions["train"], examples, held_out=questions["dev"] + questions["test"]
    )
    if not kept:
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        raise InputError(f"{files.train[0]} has no question to train on: {reasons}")
    longest = longest_answer(np.array([example.span for example in kept]))
    notes = [*_summary(read, questions, splits, task, longest), *task.notes(), *advice]
    splits["train"] = list(in_passages(kept, task.passage))
    if len(splits["train"]) != len(kept):
        notes.append(
            f"Training has {len(kept):,} questions, but each passage that is kept of a long "
            "context counts as one."
        )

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
        task=task,
        test_is_labelled=_can_be_scored(read.get("test")),
        training_words=FIRST_WORD + len(counts),
        vector_coverage=sum(covered) / counts.total(),
    )
    manifest.write(folder / MANIFEST)
    corpus = Corpus(folder)
    notes += overlap_notes(overlaps(corpus, [corpus]))
    manifest.model_copy(update={"notes": notes}).write(folder / MANIFEST)
    seal(folder)


def _summary(
    read: dict[SplitName, File],
    questions: dict[SplitName, list[Question]],
    examples: dict[SplitName, list[Example]],
    task: Task,
    longest: int,
) -> Iterator[str]:
    """Of each file, as `qa-check` gives it. It goes by its split: the cache knows no names."""
    for name, file in read.items():
        parts: list[SplitName] = [name] if name != "train" or "dev" in read else ["train", "dev"]
        by_id = {q.id: e for n in parts for q, e in zip(questions[n], examples[n], strict=True)}
        findings = Findings.of(file, [by_id[q.id] for q in file.questions], task, longest)
        yield from findings.lines(f"The {name} file")
    if (test := read.get("test")) and test.contents.is_labelled and not _can_be_scored(test):
        yield "Test will not be scored, as some of its labels are missing or contradict each other."


def _can_be_scored(file: File | None) -> bool:
    if file is None or not file.contents.is_labelled:
        return False
    return not file.contents.undone and not any(q.contradiction for q in file.questions)


def _texts(questions: list[Question], examples: list[Example]) -> Texts:
    answers = [[answer.text for answer in question.answers] for question in questions]
    labels = {"ids": [question.id for question in questions], "answers": answers}
    return make_texts(examples).model_copy(update=labels)


def _vectors(source: Path | Borrowed, wanted: set[str]) -> dict[str, Vector]:
    if isinstance(source, Path):
        return read_vectors(source, wanted, first=COMMON_WORDS)
    # An encoder's corpus has vectors of no width.
    return load_lexicon(source.folder()) if source.folder else {"": np.zeros(0, np.float16)}
