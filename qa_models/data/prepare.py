"""Turning SQuAD files and word vectors into a corpus."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from tqdm import tqdm

from qa_models.data.corpus import (
    ALPHABET,
    FIRST_WORD,
    MANIFEST,
    NULL,
    WORD_CHARACTERS,
    Ints,
    Manifest,
    Split,
    SplitName,
    Texts,
    Vocabulary,
    Words,
)
from qa_models.data.squad import Question, read_labelled, read_questions
from qa_models.data.tokens import Tokenizer, Tokens
from qa_models.data.vectors import read_vectors
from qa_models.errors import InputError

# These bound the memory of a training step. Dev and test are exempt.
MAX_TRAINING_CONTEXT = 1000
MAX_TRAINING_QUESTION = 100
STEM_LETTERS = 5


@dataclass(frozen=True)
class SourceFiles:
    train: Path
    dev: Path
    test: Path
    vectors: Path


@dataclass(frozen=True, slots=True)
class _Example:
    question: Question
    words: list[str]
    context: Tokens
    span: tuple[int, int] | None  # None if the answer is not where the file says


def prepare(files: SourceFiles, folder: Path, *, source: str, demo: bool) -> None:
    """Write the corpus of `files` into the empty `folder`."""
    questions: dict[SplitName, list[Question]] = {
        "dev": read_labelled(files.dev),
        "test": read_questions(files.test),
        "train": read_labelled(files.train),
    }
    tokenizer = Tokenizer()
    splits = {name: _tokenize(found, tokenizer, name) for name, found in questions.items()}
    splits["train"], left_out = _fit_for_training(
        splits["train"], held_out=questions["dev"] + questions["test"]
    )
    if not splits["train"]:
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        raise InputError(f"{files.train} has no question to train on: {reasons}")

    # Training's ids come first and depend on training alone. The two blanks are PADDING and NULL.
    counts = _word_counts(splits["train"])
    rest = [word for word in _word_counts(splits["dev"] + splits["test"]) if word not in counts]
    words = ["", "", *(word for word, _ in counts.most_common()), *rest]
    ids = {word: number for number, word in enumerate(words)}
    vocabulary = _vocabulary(words, files.vectors)
    vocabulary.save(folder, "vocabulary")
    Words(words=words).write(folder / "vocabulary.json")
    for name, examples in splits.items():
        _split(examples, ids).save(folder, name)
        if name != "train":
            _texts(examples).write(folder / f"{name}.json")

    has_vector = [vector.any() for vector in vocabulary.vectors]
    Manifest(
        source=source,
        fingerprint=digest(sorted(folder.iterdir())),
        demo=demo,
        questions={name: len(examples) for name, examples in splits.items()},
        left_out=left_out,
        training_words=FIRST_WORD + len(counts),
        vector_coverage=sum(n for w, n in counts.items() if has_vector[ids[w]]) / counts.total(),
    ).write(folder / MANIFEST)


def digest(paths: Iterable[Path]) -> str:
    """A short name for the content of these files, in this order."""
    whole = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:20]


def _tokenize(questions: list[Question], tokenizer: Tokenizer, name: str) -> list[_Example]:
    contexts: dict[str, Tokens] = {}
    examples = []
    for question in tqdm(questions, f"Tokenising {name}", leave=False, disable=None):
        if question.context not in contexts:
            contexts[question.context] = tokenizer(question.context)
        context = contexts[question.context]
        words = tokenizer(question.text).words
        examples.append(_Example(question, words, context, _align(question, context)))
    return examples


def _align(question: Question, context: Tokens) -> tuple[int, int] | None:
    for answer in question.answers:
        start, end = answer.answer_start, answer.answer_start + len(answer.text)
        tokens = context.overlapping(start, end)
        if start >= 0 and question.context[start:end] == answer.text and tokens:
            return tokens[0] + 1, tokens[-1] + 1  # position 0 is NULL
    return None if question.answers else (0, 0)


def _fit_for_training(
    examples: list[_Example], held_out: list[Question]
) -> tuple[list[_Example], dict[str, int]]:
    reserved = {(question.context, question.text) for question in held_out}

    def objection(example: _Example) -> str | None:
        question = example.question
        if (question.context, question.text) in reserved:
            return "also in dev or test"
        if example.span is None:
            return "with an answer that is not at its answer_start"
        if question.is_impossible is not None and question.is_impossible == bool(question.answers):
            return "with answers and is_impossible at odds"
        if not example.words or not example.context.words:
            return "with an empty question or context"
        if len(example.context.words) > MAX_TRAINING_CONTEXT:
            return f"with a context of over {MAX_TRAINING_CONTEXT:,} tokens"
        if len(example.words) > MAX_TRAINING_QUESTION:
            return f"with a question of over {MAX_TRAINING_QUESTION} tokens"
        return None

    objections = [objection(example) for example in examples]
    kept = [e for e, reason in zip(examples, objections, strict=True) if reason is None]
    return kept, dict(Counter(filter(None, objections)))


def _contexts(examples: list[_Example]) -> dict[str, Tokens]:
    return {example.question.context: example.context for example in examples}


def _word_counts(examples: list[_Example]) -> Counter[str]:
    texts = [c.words for c in _contexts(examples).values()] + [e.words for e in examples]
    return Counter(chain.from_iterable(texts))


def _vocabulary(words: list[str], vectors_file: Path) -> Vocabulary:
    lower = [word.lower() for word in words]
    known = read_vectors(vectors_file, {*words[FIRST_WORD:], *lower[FIRST_WORD:]})
    zero = np.zeros_like(next(iter(known.values())))
    characters = np.zeros((len(words), WORD_CHARACTERS), np.int16)
    for row, word in zip(characters, words, strict=True):
        row[: len(word)] = [_character_id(c) for c in word[:WORD_CHARACTERS]]
    characters[NULL, 0] = NULL
    return Vocabulary(
        vectors=np.stack([known.get(word, known.get(word.lower(), zero)) for word in words]),
        characters=characters,
        lower=_groups(lower),
        stem=_groups([word[:STEM_LETTERS] for word in lower]),
    )


def _character_id(character: str) -> int:
    """The same in every corpus: Latin-1 as it is, and the rest of Unicode folded above it."""
    code = ord(character)
    return code if code < 256 else 256 + code % (ALPHABET - 256)


def _groups(keys: list[str]) -> Ints:
    """For each key, the first position that holds it."""
    first: dict[str, int] = {}
    return np.array([first.setdefault(key, n) for n, key in enumerate(keys)], np.int32)


def _end_to_end(texts: Sequence[list[str]], ids: dict[str, int]) -> tuple[Ints, Ints]:
    words = chain.from_iterable([NULL, *(ids[word] for word in text)] for text in texts)
    return np.fromiter(words, np.int32), np.cumsum([0, *(len(text) + 1 for text in texts)])


def _split(examples: list[_Example], ids: dict[str, int]) -> Split:
    contexts = _contexts(examples)
    numbers = {text: number for number, text in enumerate(contexts)}
    context_words, context_bounds = _end_to_end([c.words for c in contexts.values()], ids)
    question_words, question_bounds = _end_to_end([e.words for e in examples], ids)
    offsets = [np.array([[0, *c.starts], [0, *c.ends]], np.int32).T for c in contexts.values()]
    return Split(
        context_words=context_words,
        context_offsets=np.ascontiguousarray(np.concatenate(offsets)),
        context_bounds=context_bounds,
        question_words=question_words,
        question_bounds=question_bounds,
        context_of=np.array([numbers[e.question.context] for e in examples], np.int32),
        article_of=np.array([e.question.article for e in examples], np.int32),
        span=np.array([e.span or (Split.UNKNOWN, Split.UNKNOWN) for e in examples], np.int32),
    )


def _texts(examples: list[_Example]) -> Texts:
    return Texts(
        ids=[e.question.id for e in examples],
        questions=[e.question.text for e in examples],
        contexts=list(_contexts(examples)),
        answers=[[answer.text for answer in e.question.answers] for e in examples],
    )
