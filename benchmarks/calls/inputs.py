"""Larger inputs, made from a real dev file and a real run."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from qa_models.calls.rows import flat_row
from qa_models.data.corpus import CORPUS, Corpus, Ints
from qa_models.data.readers.questions import read_labelled
from qa_models.evaluation.predictions import as_json
from qa_models.files.checksums import seal
from qa_models.training.checkpoints.files import CHECKPOINT, Checkpoint
from search.runs.folder import trial_file

_NOISE = 0.7  # on log-probabilities


def write_copies(source: Path, times: int, rows: Path, answers: Path) -> None:
    """No text of one copy is the same as in another, so that no cache is flattered."""
    originals = list(map(flat_row, read_labelled(source)))
    copies = [
        row | {key: f"{row[key]} {copy}" for key in ("id", "title", "context", "question")}
        for copy in range(times)
        for row in originals
    ]
    rows.write_text("".join(f"{json.dumps(row)}\n" for row in copies), encoding="utf-8")
    answers.write_bytes(as_json({row["id"]: row["context"][:20] for row in copies}))


def write_pool(run: Path, times: int, candidates: int, folder: Path) -> None:
    """A run whose dev has each question so many `times`. Its candidates are the one model of `run`,
    each with noise of its own on its dev output. It has no test questions, as answering is timed
    apart.
    """
    original, checkpoint = Corpus(run / CORPUS), Checkpoint.read(run / CHECKPOINT)
    corpus, dev, texts = original.kept_in(folder), original.dev, original.texts("dev")

    def repeated(array: Ints) -> Ints:
        return np.concatenate([array] * times)

    replace(
        dev,
        question_words=repeated(dev.question_words),
        question_bounds=np.append(0, repeated(dev.question_lengths).cumsum()),
        context_of=repeated(dev.context_of),
        article_of=repeated(dev.article_of),
        span=repeated(dev.span),
    ).save(corpus.folder, "dev")
    ids = [f"{id}-{copy}" for copy in range(times) for id in texts.ids]
    lists = {"ids": ids, "questions": texts.questions * times, "answers": texts.answers * times}
    texts.model_copy(update=lists).write(corpus.folder / "dev.json")
    nothing = np.zeros(0, int)
    dev.only(nothing).save(corpus.folder, "test")
    texts.only(nothing).write(corpus.folder / "test.json")
    seal(corpus.folder)

    rng, lengths = np.random.default_rng(0), repeated(dev.context_lengths)
    for number in range(candidates):
        odds = np.tile(checkpoint.dev_probabilities, times)
        odds *= np.exp(_NOISE * rng.standard_normal(odds.shape, np.float32))
        odds /= np.add.reduceat(odds, lengths.cumsum() - lengths, axis=1).repeat(lengths, axis=1)
        (trial := folder / trial_file(number)).mkdir(parents=True)
        replace(checkpoint, dev_probabilities=odds).write(trial / CHECKPOINT)
