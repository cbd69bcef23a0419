"""What an ensemble says about its data, and what its model keeps to itself."""

import json
import shutil

import numpy as np
import pytest

from ensemble.build import build
from ensemble.selection.candidates import gather
from qa_models.data.lexicon import load_lexicon, look_up
from qa_models.data.sources.origin import Origin
from qa_models.training.trial import Trial
from tests.support import (
    ENSEMBLE,
    TINY,
    TRAIN,
    corpus_of,
    entry,
    fine_tuning,
    finish,
    run,
    snapshot,
    write_squad,
)

SECRETS = ["Quillfeather", "oq@example.org", "MRN4471902"]
PRIVATE = "The zebra of {} wrote from {} about {} to an Aardvark.".format(*SECRETS)
VECTORS = "zebra 1 0\nthe 0 1\naardvark 1 1\nThe 2 2\nunused 3 3\n"


def paragraphs(name, text=PRIVATE):
    return [
        (f"{text} {name} {n}", [entry(f"{name}{n}", "Who?", "zebra", context=text)])
        for n in range(6)
    ]


def test_overlap_and_changed_files_reach_the_output_the_summary_and_the_report(tmp_path):
    (data := tmp_path / "data").mkdir()
    shared = (f"{PRIVATE.upper()} DEV 0 ", [entry("x", "Why?")])
    write_squad(data / "train.json", shared, *paragraphs("train"))
    for name in ("dev", "test"):
        write_squad(data / f"{name}.json", *paragraphs(name))
    (tmp_path / "v.txt").write_text(VECTORS)
    run(TRAIN, "--recipe=tiny", "--data=data", "--vectors=v.txt", "--out=r", cwd=tmp_path)
    write_squad(data / "test.json", *paragraphs("later"))

    printed = run(ENSEMBLE, tmp_path / "r").stdout
    summary = json.loads((tmp_path / "r/ensemble/ensemble.json").read_text())
    assert summary["overlap"]["dev"]["same_context"] == 1
    for text in (printed, str(summary["cautions"]), (tmp_path / "r/report.html").read_text()):
        assert "Overlap: 1 of 6 dev questions" in text
        assert "The test data in data has changed since the run began" in text


def test_the_files_are_followed_when_the_run_or_the_project_moves(tmp_path, monkeypatch):
    for name in ("a/data", "a/run", "elsewhere/deep/run"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "a/data/train.json").write_text("[]")
    monkeypatch.chdir(tmp_path / "a")
    origin = Origin.of("data", tmp_path / "a/run")
    assert origin.notes(tmp_path / "elsewhere/deep/run") == []

    monkeypatch.chdir(tmp_path)
    moved = shutil.move(tmp_path / "a", tmp_path / "b")
    assert origin.notes(moved / "run") == []
    (moved / "data/dev.json").write_text("[]")
    assert "The dev data in data has changed" in origin.notes(moved / "run")[0]
    assert "were not found" in origin.notes(tmp_path / "elsewhere/deep/run")[0]


@pytest.fixture
def private(tmp_path):
    return corpus_of(tmp_path, *map(paragraphs, ("train", "dev", "test")), VECTORS)


def assert_holds_no_secret(model):
    for path, content in snapshot(model).items():
        assert not [word for word in SECRETS if word.lower().encode() in content.lower()], path


def test_a_word_model_gives_away_no_text_and_looks_words_up_as_before(private, tmp_path):
    finish(Trial(TINY, private, tmp_path))
    build(tmp_path, *gather([tmp_path], 1), 1)
    assert_holds_no_secret(model := tmp_path / "ensemble" / "model")
    saved, whole = load_lexicon(model), load_lexicon(private.folder)
    assert list(saved) == ["The", "aardvark", "the", "unused", "zebra"]
    words = [*whole, "ZEBRA", "THE", "else"]
    assert np.array_equal(look_up(saved, words), look_up(whole, words))


def test_an_encoder_gives_away_none_and_says_that_its_start_could_answer(
    private, encoders, tmp_path
):
    for name in ("first", "second"):
        config, start = fine_tuning(encoders() if name == "first" else tmp_path / "first")
        folder = tmp_path / name
        finish(Trial(config, private.kept_in(folder), folder, start=start.kept_in(folder)))
        summary = build(folder, *gather([folder], 1), 1).summary
        assert_holds_no_secret(folder / "ensemble" / "model")
        assert ("already answered questions" in str(summary.cautions)) == (name == "second")
