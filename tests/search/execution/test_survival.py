"""One search, with real Ray, ended in every way that it must survive."""

import os
import signal

import numpy as np
import psutil
import pytest
import torch

from qa_models.training.checkpoints.files import CHECKPOINT, Checkpoint
from qa_models.training.progress import STATE
from qa_models.training.trial import Trial
from search.runs.folder import RECORD, RunFolder, trial_file
from search.scheduling.rungs import rungs_for
from tests.search.processes import Start, all_end
from tests.support import SEARCH, read_rows, refusal, snapshot

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="it needs /dev/full and CPU affinity")


def statuses(folder):
    return [row["status"] for row in read_rows(folder / "trials.csv")]


def test_no_way_of_ending_a_search_changes_what_its_trials_learn(corpus, tmp_path):
    (tmp_path / "space.yaml").write_text(
        "base: tiny\nset: {batch_size: 32}\nvary:\n  dropout: [0.05, 0.1]\n"
    )
    search = [*SEARCH, "--space", tmp_path / "space.yaml", "--data", corpus.folder, "--epochs", "7"]
    folder = tmp_path / "run"

    # All that follows happens to the first trial that is promoted twice.
    start = Start([*search, "--out", folder]).until("running at epoch 1.")
    number = int(start.log.splitlines()[-1].split()[1])
    first = folder / trial_file(number)
    family = start.family()
    os.killpg(start.process.pid, signal.SIGINT)  # as a terminal does
    assert "To go on:" in start.ends_with(130)
    assert sorted(statuses(folder)) == ["interrupted", "paused"]
    assert all_end(family)

    # A pipe in the place of the file holds the worker in the middle of writing a checkpoint.
    before, partial = (first / CHECKPOINT).read_bytes(), first / f".{CHECKPOINT}.partial"
    os.mkfifo(partial)
    start = Start([*search, "--out", folder]).until(f"trial {number} running")
    with partial.open("rb") as pipe:
        half = pipe.read(1000)
        assert statuses(folder)[number - 1] == "running"
        assert "In progress" in (folder / "report.html").read_text(encoding="utf-8")
        trial = snapshot(first)
        assert "in use by another" in refusal(search, "--out", folder)
        assert snapshot(first) == trial
        start.kill(everything=True)
    partial.unlink()
    partial.write_bytes(half)
    assert (first / CHECKPOINT).read_bytes() == before

    (first / f".{STATE}.partial").symlink_to("/dev/full")
    assert "The disk is full" in Start([*search, "--out", folder]).ends_with(1)
    assert sorted(statuses(folder)) == ["interrupted", "paused"]

    folder = folder.rename(tmp_path / "moved")
    first = folder / trial_file(number)
    search += ["--time", "10h"]  # which leaves time for the paused trials
    start = Start([*search, "--out", folder]).until("dev score").until("dev score")
    assert start.worker().nice() == psutil.Process().nice()
    start.worker().kill()
    start.until("its worker died").until(" completed at").until(" running at")
    start.kill(everything=False)
    finished = (first / RECORD).read_bytes()

    start = Start([*search, "--out", folder]).until(" running at")
    start.process.terminate()
    start.ends_with(130)
    Start([*search, "--out", folder]).ends_with(0)

    run = RunFolder(folder)
    assert (first / RECORD).read_bytes() == finished
    assert sorted(record.config.dropout for record in run.trials.values()) == [0.05, 0.1]
    assert statuses(folder) == 2 * ["completed"]
    assert not [*folder.rglob("*.partial"), *folder.rglob(STATE)]
    if not torch.cuda.is_available():
        for record in run.trials.values():
            assert_as_if_unbroken(run, record, corpus, tmp_path / f"unbroken-{record.number}")


def assert_as_if_unbroken(run, record, corpus, folder):
    rungs = rungs_for(run.space, record.progress.budget)
    trial = Trial(record.config, corpus, folder, {rung.questions: rung.sample for rung in rungs})
    while trial.progress.questions < record.progress.questions:
        trial.advance(seconds=60)
    trial.close()
    assert record.progress.evaluations == trial.progress.evaluations
    resumed, unbroken = (
        Checkpoint.read(path / CHECKPOINT).weights
        for path in (run.trial_folder(record.number), folder)
    )
    assert all(np.array_equal(resumed[name], unbroken[name]) for name in unbroken)
