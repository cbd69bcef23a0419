"""Whole searches, with real Ray."""

import json
import os
import pty
import re
import shutil
import subprocess
from contextlib import suppress

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from qa_models.data.readers.questions import read_questions
from qa_models.training.checkpoints.files import CHECKPOINT
from qa_models.training.progress import STATE
from search.report.optuna_study import JOURNAL
from search.runs.folder import RunFolder
from tests.support import ENSEMBLE, SCORE, SEARCH, read_rows, refusal, run, snapshot

PROGRESS = r"trial \d|Trials after|Preparing, or"


@pytest.fixture(scope="module")
def command(data):
    return [*SEARCH, "--base", "tiny", "--set=batch_size=32", *map(str, data)]


@pytest.fixture(scope="module")
def searched(command, tmp_path_factory):
    cwd = tmp_path_factory.mktemp("project")
    result = run(command, "--trials", 5, "--epochs", 1.5, cwd=cwd)
    (folder,) = (cwd / "runs").iterdir()
    return folder, result


def test_some_trials_pause_and_the_table_says_which(searched):
    folder, result = searched
    rows = read_rows(folder / "trials.csv")
    assert list(rows[0])[:8] == ["trial", "status", "epochs", "nll", "f1", "em", "avna", "seconds"]
    assert len(rows) == 5
    assert {row["status"] for row in rows} == {"completed", "paused"}
    assert all((float(row["epochs"]) == 1.5) == (row["status"] == "completed") for row in rows)
    records = RunFolder(folder).searched
    spent = sum(record.progress.seconds for record in records)
    assert max(record.scored_after for record in records) == pytest.approx(spent)
    assert result.stdout.splitlines()[-1].endswith(f"select.py runs/{folder.name}")
    chatter = [line for line in result.stderr.splitlines() if not re.match(PROGRESS, line)]
    assert len(chatter) == 6, result.stderr  # five lines on the data, and the plan


def test_the_exported_study_has_rungs_and_real_durations(searched):
    folder, _ = searched
    storage = JournalStorage(JournalFileBackend(str(folder / JOURNAL)))
    trials = optuna.load_study(study_name=None, storage=storage).trials
    states = {"completed": TrialState.COMPLETE, "paused": TrialState.PRUNED}
    for trial, record in zip(trials, RunFolder(folder).searched, strict=True):
        assert (trial.state, trial.params) == (states[record.status], record.options)
        assert trial.duration.total_seconds() == pytest.approx(record.progress.seconds, abs=0.01)
        assert trial.datetime_start.astimezone() == record.began
        assert trial.intermediate_values[1] == record.progress.evaluations[0].score
        assert trial.last_step == 3 or record.status == "paused"


def test_a_dry_run_on_a_begun_run_shows_what_is_left(searched, command):
    options = ["--dry-run", "--epochs", 1.5, "--out", searched[0]]
    printed = run(command, *options, "--trials", 12, "--time", "10h").stdout
    assert re.search(r"7 more trials at that speed: about \d+ (s|min), with 1 to train", printed)
    assert re.search(r"after 10.0 h; (10.0|9.9) h left", printed)


def test_a_dry_run_prints_the_plan_and_leaves_nothing(command, tmp_path):
    arguments = ["--dry-run", "--epochs", 2, "--trials", 30, "--set", "characters=true"]
    printed = run(command, *arguments, cwd=tmp_path).stdout
    assert "378 configurations" in printed
    assert "Tried first: the base" in printed
    assert re.search(r"30 trials at that speed: about \d+ (s|min)", printed)
    assert "Resources" in printed and "Budget: 2 epochs" in printed
    assert not list(tmp_path.iterdir())


def test_a_run_holds_no_pickle_and_no_absolute_path(searched):
    for path, content in snapshot(searched[0]).items():
        assert not content.startswith(b"\x80\x04\x95") and path.suffix not in (".pkl", ".pt")
        assert str(searched[0].parent).encode() not in content


def test_the_newest_run_becomes_a_submission(searched, files):
    folder, _ = searched
    printed = run(ENSEMBLE, cwd=folder.parents[1]).stdout
    summary = json.loads((folder / "ensemble" / "ensemble.json").read_text())
    scored = run(SCORE, files.dev[0], folder / "ensemble" / "dev_submission.csv", "--json").stdout
    assert json.loads(scored)["f1"] == pytest.approx(summary["dev"]["f1"])
    assert f"{summary['cross_fitted']['f1']:.2f} (" in printed
    estimates = {name: result["cross_fitted"] for name, result in summary["methods"].items()}
    assert summary["cross_fitted"] == estimates[summary["method"]]["scores"]
    assert summary["candidates"] == len(list(folder.glob(f"trials/*/{CHECKPOINT}"))) == 5
    best = max(read_rows(folder / "trials.csv"), key=lambda row: float(row["f1"]))
    assert summary["dev"]["f1"] > float(best["f1"]) - 5
    report = (folder / "report.html").read_text(encoding="utf-8")
    assert report.index("Leaderboard") < report.index("Members and weights")

    contexts = {question.id: question.context for question in read_questions(files.test[0])}
    rows = read_rows(folder / "ensemble" / "test_submission.csv")
    assert [row["Id"] for row in rows] == sorted(contexts)
    assert all(row["Predicted"] in contexts[row["Id"]] for row in rows)
    assert any(row["Predicted"] for row in rows)


def test_another_search_in_the_same_folder_is_refused(searched, command):
    folder, _ = searched
    before = snapshot(folder)
    assert "epochs=1.5" in refusal(command, "--epochs", 2, "--out", folder)
    other_data = [*SEARCH, "--base", "tiny", "--data", "demo", "--epochs", "1.5"]
    assert "other data" in refusal(other_data, "--out", folder)
    assert "another space" in refusal(
        other_data[:-6], *command[-4:], "--space=papers", "--out", folder
    )
    assert snapshot(folder) == before


def test_more_trials_extend_a_moved_run(searched, command, tmp_path):
    moved = shutil.copytree(searched[0], tmp_path / "moved")
    run(command, "--trials", 6, "--epochs", 1.5, "--out", moved, "--keep", 2)
    rows = read_rows(moved / "trials.csv")
    for before, row in zip(read_rows(searched[0] / "trials.csv"), rows, strict=False):
        assert before == row or before["status"] == "paused"
    assert len({record.config for record in RunFolder(moved).trials.values()}) == 6
    paused = [row for row in rows if row["status"] == "paused"]
    assert len(list(moved.glob(f"trials/*/{STATE}"))) == len(paused) <= 2 * 2  # rungs and --keep


def test_a_terminal_gets_a_live_table(command, tmp_path):
    ours, theirs = pty.openpty()
    command = [*command, "--trials", "1", "--epochs", "0.2", "--out", tmp_path]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        screen = b""
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):  # EIO at the end
            while chunk := terminal.read(4096):
                screen += chunk
    assert process.returncode == 0, screen.decode()
    assert b"1 running" in screen
    assert b"1 of 1 begun" in screen
    assert b"1 completed" in screen
    assert b"trial 1 running" not in screen


def test_when_time_runs_out_a_trial_keeps_a_checkpoint(command, tmp_path):
    """On any machine, the time is up before the trial starts."""
    result = run(command, "--epochs", 5000, "--time", "0.01s", "--out", tmp_path)
    (row,) = read_rows(tmp_path / "trials.csv")
    assert row["status"] == "interrupted"
    assert "raise --time" in result.stdout
    assert (tmp_path / "trials" / "0001" / CHECKPOINT).exists()


def test_trials_are_sized_to_the_time_and_failures_end_the_search(command, tmp_path):
    out = tmp_path / "run"
    command = [*command, "--out", str(out)]
    run(command, "--time", "0.01s")
    assert 0 < RunFolder(out).plan.epochs < 4

    # A file in the place of each later trial's log folder makes it fail.
    for number in range(2, 40):
        (out / "trials" / f"{number:04d}").mkdir()
        (out / "trials" / f"{number:04d}" / "tensorboard").touch()
    result = run(command, "--time", "1h", code=1)
    assert "Trials keep failing" in result.stderr
    assert "tensorboard" in RunFolder(out).trials[2].error
    assert {row["status"] for row in read_rows(out / "trials.csv")[1:]} == {"failed"}
