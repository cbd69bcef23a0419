import json

import pytest

from ensemble.answering import members
from ensemble.answering.saved_model import SavedModel
from ensemble.build import build
from ensemble.report.summary import Summary
from ensemble.selection.candidates import gather, gather_listed
from qa_models.data.sources.opening import open_corpus
from qa_models.errors import InputError
from qa_models.files.checksums import seal
from qa_models.training.checkpoints.files import CHECKPOINT, Checkpoint
from qa_models.training.checkpoints.restoring import restore
from tests.ensemble.conftest import train
from tests.support import ENSEMBLE, SCORE, read_rows, refusal, run, snapshot


def test_only_members_run_and_they_answer_test_as_they_did_dev(runs, monkeypatch):
    restored, folder = [], runs[0] / "ensemble"
    monkeypatch.setattr(members, "restore", lambda c, s: restored.append(c) or restore(c, s))
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    summary = build(runs[0], *gather(runs, 3), max_models=2).summary
    assert len(restored) == 2 * len(summary.members) <= 4  # for test, and to check the copy
    assert summary.candidates == 3
    f1s = {name: result.cross_fitted.scores["f1"] for name, result in summary.methods.items()}
    assert set(f1s) == {"greedy", "top-k", "single"}
    assert summary.cross_fitted["f1"] == f1s[summary.method] >= f1s["single"]

    rows = read_rows(folder / "test_submission.csv")
    assert rows == read_rows(folder / "dev_submission.csv")
    assert any(row["Predicted"] for row in rows)
    assert (folder / "notes.txt").read_text() == "mine"

    saved = SavedModel.read(folder / "model" / "model.json")
    configs = [Checkpoint.read(folder / "model" / name).header.config for name in saved.weights]
    assert configs == [member.config for member in summary.members]


def test_listed_members_get_equal_weights(runs, files):
    printed = run(ENSEMBLE, "--members", runs[0], runs[1] / CHECKPOINT, runs[2]).stdout
    folder = runs[0] / "ensemble"
    summary = Summary.read(folder / "ensemble.json")
    assert [member.weight for member in summary.members] == [1 / 3] * 3
    low, high = summary.methods["members"].cross_fitted.f1_interval
    assert f"{summary.cross_fitted['f1']:.2f} ({low:.2f} to {high:.2f})" in printed
    for words in ("uniform top-k", "best single model", "The search itself also saw dev"):
        assert words in printed
    scored = json.loads(run(SCORE, *files.dev, folder / "dev_submission.csv", "--json").stdout)
    assert scored["f1"] == pytest.approx(summary.dev["f1"])


def test_a_member_may_be_a_trials_number_but_not_twice(stored):
    _, (member,) = gather_listed(stored / "search", ["2"])
    assert member.path == stored / "search" / "trials" / "0002" / CHECKPOINT
    with pytest.raises(InputError, match="names 2 twice"):
        gather_listed(stored / "search", ["2", str(member.path)])
    with pytest.raises(InputError, match="--members 99: there is no"):
        gather_listed(stored / "search", ["99"])


def test_a_checkpoint_that_a_search_removes_meanwhile_still_serves(runs):
    corpus, candidates = gather(runs[:1], 1)
    (runs[0] / CHECKPOINT).unlink()
    assert build(runs[0], corpus, candidates, 1).summary.method == "single"


def test_a_bad_candidate_is_named(trained, tmp_path):
    stranger = train(open_corpus("demo", None), tmp_path / "stranger", epochs=0.01)
    with pytest.raises(InputError, match=r"stranger.* was scored on another dev"):
        gather([trained[0], stranger], 5)
    (stranger / CHECKPOINT).write_bytes((stranger / CHECKPOINT).read_bytes()[:-9])
    with pytest.raises(InputError, match=r"stranger.* is cut off"):
        gather([stranger], 5)


def test_a_submission_that_fails_its_check_replaces_nothing(runs):
    build(runs[0], *gather(runs, 1), max_models=1)
    texts = runs[0] / "corpus" / "test.json"
    texts.write_text(texts.read_text().replace('"dev-0-0-1"', '"dev-0-0-0"'))
    seal(texts.parent)
    before = snapshot(runs[0])
    with pytest.raises(ValueError, match="exactly one answer for every question"):
        build(runs[0], *gather(runs, 2), max_models=2, method="greedy")
    assert snapshot(runs[0]) == before


def test_bad_arguments_get_one_line(tmp_path):
    assert "no search in runs/" in refusal(ENSEMBLE, cwd=tmp_path)
    assert "holds no checkpoint" in refusal(ENSEMBLE, tmp_path)
    assert "leave out" in refusal(ENSEMBLE, "--members", 1, 2, "--max-models", 1)
