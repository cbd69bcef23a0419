"""What earlier releases wrote still opens, means the same, and can go on."""

import numpy as np
import pytest

from ensemble.saved import Summary
from qa_models.checkpoint import CHECKPOINT, Checkpoint
from qa_models.cli.train import MARKER, Plan
from qa_models.data.corpus import Corpus
from qa_models.inference import predict, restore
from qa_models.training.trial import Trial
from search.records import SUMMARY, Run
from tests.support import ENSEMBLE, SEARCH, finish, read_rows, run

WIDTHS = {"embedding_size": 6, "hidden_size": 2, "character_size": 2, "character_channels": 3}


def test_checkpoints_predict_what_they_did(stored):
    corpus = Corpus(stored / "search" / "corpus")
    paths = [*stored.rglob(CHECKPOINT), *stored.rglob("member-*")]
    assert len(paths) == 5
    for checkpoint in map(Checkpoint.read, paths):
        again = predict(restore(checkpoint), corpus.vocabulary, corpus.dev)
        np.testing.assert_allclose(again, checkpoint.dev_probabilities, atol=1e-6)


@pytest.mark.parametrize(("name", "steps"), [("pretraining", 2), ("blocks", 8)])
def test_paused_training_goes_on(stored, name, steps):
    folder = stored / name
    trial = Trial(Plan.read(folder / MARKER).config, Corpus(stored / "search" / "corpus"), folder)
    assert trial.trainer.steps == steps
    assert finish(trial).progress.evaluations[-1].epochs == 1


def test_a_search_extends_and_its_ensemble_comes_out_the_same(stored):
    folder = stored / "search"
    summary = Summary.read(folder / "ensemble" / SUMMARY)
    submission = (folder / "ensemble" / "test_submission.csv").read_bytes()
    run(ENSEMBLE, folder)
    assert Summary.read(folder / "ensemble" / SUMMARY).members == summary.members
    assert (folder / "ensemble" / "test_submission.csv").read_bytes() == submission

    before = read_rows(folder / "trials.csv")
    settings = [f"--set={key}={value}" for key, value in (WIDTHS | {"batch_size": 8}).items()]
    command = [*SEARCH, "--base", "tiny", "--epochs", "1", *settings]
    run(command, "--data", folder / "corpus", "--out", folder, "--trials", 4)
    *kept, new = read_rows(folder / "trials.csv")
    assert all(old.items() <= row.items() for old, row in zip(before, kept, strict=True))
    assert new["status"] in ("completed", "stopped")
    assert Run(folder).plan.keep is None  # it was promised every checkpoint
    assert "Learning curves" in (folder / "report.html").read_text(encoding="utf-8")
