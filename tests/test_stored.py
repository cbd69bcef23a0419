"""What earlier releases wrote still opens, means the same, and can go on."""

import json
import shutil

import numpy as np
import pytest

from ensemble.answering.members import TrainedModel
from ensemble.predictor import Predictor
from ensemble.report.summary import Summary
from qa_models.config import Config, listed
from qa_models.config.recipes import RECIPES, recipe
from qa_models.config.start import Start
from qa_models.data.corpus import Corpus
from qa_models.evaluation.inference import predict
from qa_models.evaluation.predictions import read_predictions
from qa_models.files.storage import FORMAT
from qa_models.training.checkpoints.files import CHECKPOINT, Checkpoint, OpenCheckpoint
from qa_models.training.checkpoints.locating import recipe_from
from qa_models.training.checkpoints.restoring import restore
from qa_models.training.plan import TRAINING_PLAN, TrainingPlan
from qa_models.training.trial import Trial
from search.calls.request import request_of
from search.runs.folder import SUMMARY, RunFolder
from search.runs.plan import Request
from tests.search.records import options_of
from tests.support import ENSEMBLE, SEARCH, TINY, TRAIN, finish, read_rows, run, unpacked

WIDTHS = {"embedding_size": 6, "hidden_size": 2, "character_size": 2, "character_channels": 3}


def test_checkpoints_predict_what_they_did(stored):
    corpus = Corpus(stored / "search" / "corpus")
    paths = [*stored.rglob(CHECKPOINT), *stored.rglob("member-*")]
    assert len(paths) == 5
    for checkpoint in map(Checkpoint.read, paths):
        again = predict(restore(checkpoint), corpus.inputs("dev"))
        np.testing.assert_allclose(again, checkpoint.dev_probabilities, atol=1e-6)


@pytest.mark.parametrize(("name", "steps"), [("pretraining", 2), ("blocks", 8)])
def test_paused_training_goes_on(stored, name, steps):
    folder = stored / name
    trial = Trial(
        TrainingPlan.read(folder / TRAINING_PLAN).config,
        Corpus(stored / "search" / "corpus"),
        folder,
    )
    assert trial.trainer.steps == steps
    assert finish(trial).progress.evaluations[-1].epochs == 1


def test_runs_begun_with_an_earlier_fast_go_on_with_it_by_the_same_command(stored):
    """The stored runs are of `tiny`, which is that `fast` with a few settings."""
    first = TrainingPlan.read(stored / "blocks" / TRAINING_PLAN).recipes["fast"]
    assert first.aligned_embeddings and not recipe("fast").aligned_embeddings
    for command, folder, plan, field in [
        ([*TRAIN, "--recipe", "fast"], stored / "blocks", TRAINING_PLAN, "config"),
        ([*SEARCH, "--trials", "3"], stored / "search", "run.json", "requested"),
    ]:
        config = Config.model_validate(json.loads((folder / plan).read_text())[field])
        settings = [f"--set={setting}" for setting in listed(config.differences(first)).split()]
        assert not any("sentence" in setting for setting in settings)
        run(command, *settings, "--data", stored / "search" / "corpus", "--out", folder)


@pytest.mark.parametrize(
    ("edition", "expected"),
    [(1, (32, 15, 32)), (2, (64, 15, 32)), (3, ("auto", 15, "auto")), (4, 3 * ("auto",))],
)
def test_an_earlier_plan_gets_the_recipes_that_it_began_with(edition, expected):
    start = Start(id="a", has_head=True, parameters=1, config=TINY.changed({"passages": "none"}))
    fields = {"format": edition, "edition": edition, "source": "", "config": {}}
    plan = TrainingPlan.model_validate(fields | {"starts": {"mine": start.model_dump()}})
    fast, (_, further) = plan.recipes["fast"], recipe_from("mine", None, plan)
    assert (fast.batch_size, fast.longest_answer, further.batch_size) == expected
    assert further.passages == fast.passages
    assert TrainingPlan.model_validate_json(plan.model_dump_json()) == plan


@pytest.mark.parametrize("options", [[], ["--base=tiny"], ["--space=papers"]])
def test_a_run_carries_its_recipes_past_a_change_to_them(options, monkeypatch):
    arguments = options_of(options)
    earlier = Request.model_validate_json(request_of(arguments).model_dump_json())
    for name, entry in RECIPES.items():
        improved = entry._replace(config=entry.config.changed({"gradient_clip": 7}))
        monkeypatch.setitem(RECIPES, name, improved)
    assert request_of(arguments).space_at(1).base.gradient_clip == 7
    again = request_of(arguments, earlier)
    again.check_continues(earlier, "run")
    assert again.space_at(1).base.gradient_clip != 7


def test_a_saved_ensemble_answers_as_it_did(stored):
    folder = stored / "search"
    assert Summary.read(folder / "ensemble" / SUMMARY).method == "greedy"
    assert_answers_as_submitted(folder)


def assert_answers_as_submitted(folder):
    corpus = Corpus(folder / "corpus")
    texts = corpus.texts("test")
    pairs = zip(texts.questions, (texts.contexts[n] for n in corpus.test.context_of), strict=True)
    answers = [answer.text for answer in Predictor(folder / "ensemble" / "model").answers(pairs)]
    submitted = read_predictions(folder / "ensemble" / "test_submission.csv")
    assert answers == [submitted[id] for id in texts.ids]
    assert any(answers)


def test_a_search_is_ensembled_again_and_extends(stored):
    folder = stored / "search"
    run(ENSEMBLE, folder)
    assert "Members and weights" in (folder / "report.html").read_text(encoding="utf-8")

    before = read_rows(folder / "trials.csv")
    settings = [f"--set={key}={value}" for key, value in (WIDTHS | {"batch_size": 8}).items()]
    command = [*SEARCH, "--base", "tiny", "--epochs", "1", *settings]
    run(command, "--data", folder / "corpus", "--out", folder, "--trials", 4)
    *kept, new = read_rows(folder / "trials.csv")
    assert all(old.items() <= row.items() for old, row in zip(before, kept, strict=True))
    assert new["status"] in ("completed", "paused")
    assert RunFolder(folder).plan.keep is None  # it was promised every checkpoint
    report = (folder / "report.html").read_text(encoding="utf-8")
    assert "Learning curves" in report
    assert "Members and weights" in report


def test_a_stored_search_promotes_a_trial_that_it_had_paused(tmp_path):
    stored = unpacked(6, tmp_path / "stored")
    before = RunFolder(stored / "halving").searched
    assert sorted(record.status for record in before) == ["completed", "paused"]
    options = ["--space=halving.yaml", "--data=halving/corpus", "--out=halving", "--time=10h"]
    run(SEARCH, *options, cwd=stored)
    for old, new in zip(before, RunFolder(stored / "halving").searched, strict=True):
        assert new.status == "completed"
        assert new.progress.evaluations[: len(old.progress.evaluations)] == old.progress.evaluations


class TestLaterFormats:
    @pytest.fixture(params=range(2, FORMAT + 1))
    def stored(self, request, tmp_path):
        return unpacked(request.param, tmp_path / "stored")

    def test_checkpoints_predict_what_they_did(self, stored):
        corpus = Corpus(stored / "search" / "corpus")
        paths = [*stored.rglob(CHECKPOINT), *stored.rglob("member-*")]
        paths = [path for path in paths if not {"halving", "own"} & set(path.parts)]
        assert len(paths) == 6
        for member in (TrainedModel.of(OpenCheckpoint(path)) for path in paths):
            again = member.on_test(corpus)  # which is a copy of dev
            np.testing.assert_allclose(again, member.checkpoint.dev_probabilities(), atol=1e-5)

    def test_an_ensemble_of_both_families_answers_as_it_did(self, stored):
        assert_answers_as_submitted(stored / "search")

    def test_its_members_are_ensembled_again_to_the_same_confidence(self, stored):
        run(ENSEMBLE, "search", "--members", 1, 2, "word", cwd=stored)
        models = [stored / "search" / name / "model" for name in ("ensemble-1", "ensemble")]
        shutil.copy(models[0] / "model.json", models[1])  # for its threshold
        texts = Corpus(stored / "search" / "corpus").texts("dev")
        pairs = list(zip(texts.questions, texts.contexts, strict=False))
        earlier, again = (list(Predictor(model).answers(pairs)) for model in models)
        assert again == earlier

    def test_a_search_and_a_paused_encoder_go_on_without_their_source(self, stored):
        data = ["--data", "search/corpus"]
        run(
            SEARCH,
            "--space=mine.yaml",
            "--epochs=2",
            "--trials=3",
            *data,
            "--out=search",
            cwd=stored,
        )
        assert [row["status"] for row in read_rows(stored / "search/trials.csv")] == 3 * [
            "completed"
        ]
        printed = run(TRAIN, "--from=bert", "--epochs=1", *data, "--out=paused", cwd=stored).stdout
        assert "after 1 epochs" in printed


def test_a_calibrated_model_with_a_layer_of_its_own_answers_as_it_did(tmp_path):
    stored = unpacked(7, tmp_path)
    question, context, expected = json.loads((stored / "own.json").read_text())
    model = Predictor(stored / "own", code=stored / "mine.py")
    assert model.answer(question, context, top=3) == [
        pytest.approx(tuple(x), abs=1e-5) for x in expected
    ]
