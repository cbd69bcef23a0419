"""Which questions are for training, dev and test, and what the user should know of that."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qa_models.data.corpus import SplitName
from qa_models.data.lexicon import Borrowed
from qa_models.data.squad import Question, read_labelled, read_questions
from qa_models.errors import InputError

HELD_OUT_SHARE, MOST_HELD_OUT = 0.1, 6000


@dataclass(frozen=True)
class SourceFiles:
    """Each split's file, or its shards. Dev and test may have none."""

    train: Sequence[Path]
    dev: Sequence[Path]
    test: Sequence[Path]
    vectors: Path | Borrowed


def read_splits(files: SourceFiles) -> tuple[dict[SplitName, list[Question]], list[str]]:
    """The questions, and notes for the user."""
    dev = read_labelled(*files.dev) if files.dev else []
    test = read_questions(*files.test) if files.test else []
    train = read_labelled(*files.train)
    notes = []
    if not dev:
        train, dev, note = _hold_out(train, files.train[0])
        notes.append(note)
    if not test:
        notes.append("There is no test file, so an ensemble will answer dev alone.")
    trained_on = {question.context for question in train}
    for name, questions in (("dev", dev), ("test", test)):
        if shared := [question.id for question in questions if question.context in trained_on]:
            notes.append(
                f"Overlap: {len(shared):,} of {len(questions):,} {name} questions, such as "
                f"{shared[0]!r}, have a context that is also in the training file. "
                f"Scores on {name} will lean high."
            )
    return {"dev": dev, "test": test, "train": train}, notes


def _hold_out(questions: list[Question], path: Path) -> tuple[list[Question], list[Question], str]:
    """Whole articles, or whole paragraphs of a file that has just one article."""
    unit = "article" if len({question.article for question in questions}) > 1 else "paragraph"
    groups: list[Hashable] = [q.article if unit == "article" else q.context for q in questions]
    sizes = Counter(groups).most_common()
    if len(sizes) < 2:
        raise InputError(f"{path} has one context, so none can be held out; add a dev file")
    wanted = min(HELD_OUT_SHARE * len(questions), MOST_HELD_OUT)
    held, count = set(), 0
    for number in np.random.default_rng(0).permutation(len(sizes)):
        group, size = sizes[number]
        if count < wanted and count + size <= 2 * wanted:
            held.add(group)
            count += size
    if count < wanted / 2 and len(held) < len(sizes) - 1:  # the rest are all large
        held.add(next(group for group, _ in reversed(sizes) if group not in held))
    train = [q for q, group in zip(questions, groups, strict=True) if group not in held]
    dev = [q for q, group in zip(questions, groups, strict=True) if group in held]
    note = (
        f"There is no dev file, so {len(held):,} of the {len(sizes):,} {unit}s, with "
        f"{len(dev):,} questions, are held out of training as dev."
    )
    return train, dev, note
