import shutil

import pytest

from ensemble import build as build_module
from ensemble.build import build
from ensemble.saved import SavedModel
from qa_models.checkpoint import CHECKPOINT, Checkpoint
from qa_models.data.sources import open_corpus
from qa_models.errors import InputError
from qa_models.inference import restore
from qa_models.training.trial import Trial
from tests.support import ENSEMBLE, TINY, read_rows, refusal, snapshot


def train(corpus, folder, epochs):
    trial = Trial(TINY.changed({"epochs": epochs}), corpus.kept_in(folder), folder)
    while not trial.progress.over:
        trial.advance(seconds=5)
    trial.close()
    return folder


@pytest.fixture(scope="module")
def trained(files, tmp_path_factory):
    """Folders trained on a corpus whose test file is a copy of dev."""
    folder = tmp_path_factory.mktemp("trained")
    data = shutil.copytree(files.train.parent, folder / "data")
    shutil.copy(files.dev, data / files.test.name)
    corpus = open_corpus(str(data), files.vectors)
    return [train(corpus, folder / str(epochs), epochs) for epochs in (1.5, 1.2, 0.01, 0.02)]


def test_only_members_run_and_they_answer_test_as_they_did_dev(trained, tmp_path, monkeypatch):
    restored = []
    monkeypatch.setattr(build_module, "restore", lambda c: restored.append(c) or restore(c))
    (tmp_path / "notes.txt").write_text("mine")
    summary = build(trained, 3, tmp_path)
    assert len(restored) == len(summary.members) <= summary.candidates == 3

    rows = read_rows(tmp_path / "test_submission.csv")
    assert rows == read_rows(tmp_path / "dev_submission.csv")
    assert any(row["Predicted"] for row in rows)
    assert (tmp_path / "notes.txt").read_text() == "mine"

    saved = SavedModel.read(tmp_path / "model" / "model.json")
    configs = [Checkpoint.read(tmp_path / "model" / name).header.config for name in saved.weights]
    assert configs == [member.config for member in summary.members]


def test_a_bad_candidate_is_named_and_the_earlier_ensemble_stays(trained, corpus, tmp_path):
    out = tmp_path / "ensemble"
    build(trained[:1], 1, out)
    before = snapshot(out)
    stranger = train(corpus, tmp_path / "stranger", 0.01)
    with pytest.raises(InputError, match=r"stranger.* was trained on other data"):
        build([trained[0], stranger], 5, out)
    (stranger / CHECKPOINT).write_bytes((stranger / CHECKPOINT).read_bytes()[:-9])
    with pytest.raises(InputError, match=r"stranger.* is cut off"):
        build([stranger], 5, out)
    assert snapshot(out) == before


def test_no_run_is_bad_input(tmp_path):
    assert "no search in runs/" in refusal(ENSEMBLE, cwd=tmp_path)
    assert "holds no checkpoint" in refusal(ENSEMBLE, tmp_path)
