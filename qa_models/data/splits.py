"""Which questions are for training, dev and test, and what the user should know of that."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from qa_models.data.corpus import SplitName
from qa_models.data.folding import folded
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
    train = read_labelled(*files.train, for_training=True)
    notes = []
    if not dev:
        train, dev, note = _hold_out(train, files.train[0])
        notes.append(note)
    if not test:
        notes.append("There is no test file, so an ensemble will answer dev alone.")
    return {"dev": dev, "test": test, "train": train}, notes


def _hold_out(questions: list[Question], path: Path) -> tuple[list[Question], list[Question], str]:
    """Whole articles, or whole paragraphs of a file that has just one article."""
    unit = "article" if len({question.article for question in questions}) > 1 else "paragraph"
    fold = cache(folded)
    groups: list[Hashable] = [
        q.article if unit == "article" else fold(q.context) for q in questions
    ]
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
    train: list[Question] = []
    dev: list[Question] = []
    for question, group in zip(questions, groups, strict=True):
        # What cannot be scored stays with training, which counts it as left out.
        (dev if group in held and not question.contradiction else train).append(question)
    if not dev:
        raise InputError(f"{path} has too few sound labels to hold any out; add a dev file")
    note = (
        f"There is no dev file, so {len(held):,} of the {len(sizes):,} {unit}s, with "
        f"{len(dev):,} questions, are held out of training as dev."
    )
    return train, dev, note
