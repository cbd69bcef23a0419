"""Which questions are for training, dev and test, and what the user should know of that."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from qa_models.data.corpus import SplitName
from qa_models.data.lexicon import Borrowed
from qa_models.data.preparation.findings import File
from qa_models.data.readers.questions import Contents, Question
from qa_models.data.text.folding import folded
from qa_models.errors import InputError

# A fifth is held out until that is 400 questions, and from then on a tenth, up to 6,000.
SMALL_SHARE, ENOUGH_HELD_OUT, LARGE_SHARE, MOST_HELD_OUT = 0.2, 400, 0.1, 6000
FEWEST_ARTICLES = 5  # to hold out whole ones
GROUPS = 10  # that dev should have, for an interval that means something
TO_CHOOSE_ON = 200  # dev questions
_SPREAD = 45  # the usual standard deviation of a question's F1


@dataclass(frozen=True)
class SourceFiles:
    """Each split's file, or its shards. Dev and test may have none."""

    train: Sequence[Path]
    dev: Sequence[Path]
    test: Sequence[Path]
    vectors: Path | Borrowed
    dev_share: float | None = None  # of the training file, if there is no dev file


def read_files(files: SourceFiles) -> dict[SplitName, File]:
    found: dict[SplitName, Contents] = {}
    if files.dev:
        found["dev"] = Contents.read(*files.dev).labelled()
    if files.test:
        found["test"] = Contents.read(*files.test)
    # The largest comes last, so that a mistake in another is found at once.
    train = Contents.read(*files.train).labelled(for_training=True)
    return {"train": File.of(train), **{name: File.of(each) for name, each in found.items()}}


def divide(
    files: dict[SplitName, File], dev_share: float | None
) -> tuple[dict[SplitName, list[Question]], list[str]]:
    """The questions, and notes for the user."""
    splits: dict[SplitName, list[Question]] = {"dev": [], "test": []}
    splits |= {name: file.questions for name, file in files.items()}
    notes = []
    if "dev" not in files:
        splits["train"], splits["dev"], note = _hold_out(files["train"], dev_share)
        notes.append(note)
    if (size := len(splits["dev"])) < TO_CHOOSE_ON:
        notes.append(
            f"Dev has {size} questions, which is too few to choose between models on: chance alone "
            f"moves its F1 by up to about {min(50, 2 * _SPREAD / math.sqrt(size)):.0f} points."
        )
    if "test" not in files:
        notes.append("There is no test file, so an ensemble will answer dev alone.")
    return splits, notes


def _hold_out(file: File, share: float | None) -> tuple[list[Question], list[Question], str]:
    questions, total = file.questions, len(file.questions)
    unit, groups = _groups(questions)
    usual = np.clip(LARGE_SHARE * total, min(SMALL_SHARE * total, ENOUGH_HELD_OUT), MOST_HELD_OUT)
    held = _drawn(Counter(groups), share * total if share else usual)
    train: list[Question] = []
    dev: list[Question] = []
    for question, group in zip(questions, groups, strict=True):
        # What cannot be scored stays with training, which counts it as left out.
        (dev if group in held and not question.contradiction else train).append(question)
    if not dev:
        raise InputError(
            f"{file.contents.path} has too few sound labels to hold any out; add a dev file"
        )
    size = f", with {len(dev):,} questions," * (unit != "question")
    note = (
        f"There is no dev file, so {len(held):,} of the {len(set(groups)):,} {unit}s{size} are "
        "held out of training as dev."
    )
    return train, dev, note


def _groups(questions: Sequence[Question]) -> tuple[str, Sequence[Hashable]]:
    """The largest unit that there are enough of, and each question's."""
    articles = [question.article for question in questions]
    if len(set(articles)) >= FEWEST_ARTICLES:
        return "article", articles
    fold = cache(folded)
    contexts = [fold(question.context) for question in questions]
    if len(set(contexts)) > 1:
        return "paragraph", contexts
    return "question", [folded(question.text) for question in questions]


def _drawn(sizes: Counter[Hashable], wanted: float) -> set[Hashable]:
    """At random, but small groups first, so that no few of them make up dev. One always stays."""
    groups = sizes.most_common()
    order = [groups[number] for number in np.random.default_rng(0).permutation(len(groups))]
    order.sort(key=lambda pair: max(pair[1], 2 * wanted / GROUPS))
    held, count = set[Hashable](), 0
    for group, size in order[:-1]:
        if held and count + size / 2 > wanted:
            break
        held.add(group)
        count += size
    return held
