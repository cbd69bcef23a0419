import shutil

import numpy as np
import pytest
import torch

from qa_models.checkpoint import CHECKPOINT, Checkpoint
from qa_models.data.batches import make_batch, training_order
from qa_models.data.sources import open_corpus
from qa_models.inference import predict, restore
from qa_models.training import trainer as trainer_module
from qa_models.training.optimization import learning_rate, update_average
from qa_models.training.pretraining import corrupted_batch
from qa_models.training.trainer import Trainer
from qa_models.training.trial import Trial
from search.spaces import SPACES
from tests.support import TINY

BRIEF = TINY.changed({"epochs": 0.05, "pretraining_share": 0.3})


def finish(trial):
    while not trial.progress.over:
        trial.advance(seconds=1)
    trial.close()
    return trial


def weights(config, corpus):
    trainer = Trainer(config, corpus)
    while trainer.seen < trainer.budget:
        trainer.step()
    return torch.cat([p.flatten() for p in trainer.average.parameters()]).cpu()


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"contextual_encoder": "qanet", "convolution": "after_attention", "optimizer": "adam"},
        {"modeling_encoder": "conv_transformer", "pretraining": "context", "characters": False},
    ],
    ids=str,
)
def test_it_learns_and_its_checkpoint_predicts_the_same(corpus, tmp_path, changes):
    trial = finish(Trial(TINY.changed({"epochs": 3, **changes}), corpus, tmp_path))
    assert [e.epochs for e in trial.progress.evaluations] == pytest.approx([1, 2, 3], abs=0.01)
    assert trial.progress.best.f1 > 65  # always abstaining scores 43

    checkpoint = Checkpoint.read(tmp_path / CHECKPOINT)
    assert checkpoint.header.evaluation == trial.progress.best
    again = predict(restore(checkpoint), corpus.vocabulary, corpus.dev)
    np.testing.assert_allclose(again, checkpoint.dev_probabilities, atol=1e-6)
    assert b"dev/f1" in next((tmp_path / "tensorboard").iterdir()).read_bytes()


@pytest.mark.parametrize("axis", SPACES["ablation"], ids=lambda axis: axis.name)
def test_every_choice_of_an_axis_trains_a_different_model(corpus, axis):
    base = BRIEF.changed({"convolution": "before_attention"})
    results = [weights(base.changed({axis.name: choice}), corpus) for choice in axis.choices]
    assert all(result.isfinite().all() for result in results)
    assert len({result.numpy().tobytes() for result in results}) == len(axis.choices)


@pytest.mark.skipif(torch.cuda.is_available(), reason="only CPU kernels repeat exactly")
class TestExactly:
    @pytest.mark.parametrize("optimizer", ["adamw", "adadelta"])
    @pytest.mark.parametrize("pause", [1, 3])
    def test_a_resumed_trial_ends_as_an_uninterrupted_one(self, corpus, tmp_path, optimizer, pause):
        config = BRIEF.changed({"optimizer": optimizer, "pretraining": "context"})
        first = Trial(config, corpus, tmp_path)
        for _ in range(pause):
            first.advance(seconds=0)
        first.save()
        first.close()
        second = Trial(config, corpus, tmp_path)
        assert second.trainer.steps == pause
        average = finish(second).trainer.average
        resumed = torch.cat([p.flatten() for p in average.parameters()])
        assert torch.equal(resumed, weights(config, corpus))

    def test_dev_and_test_text_have_no_effect_on_training(self, corpus, files, tmp_path):
        copy = shutil.copytree(files.train.parent, tmp_path / "copy")
        for name in (files.dev.name, files.test.name):
            (copy / name).write_text((copy / name).read_text().replace(" was ", " Żło "))
        other = open_corpus(str(copy), files.vectors)
        config = BRIEF.changed({"pretraining": "context"})
        assert len(other.vocabulary.vectors) != len(corpus.vocabulary.vectors)
        assert torch.equal(weights(config, other), weights(config, corpus))


def test_a_batch_in_pieces_gives_the_same_update(corpus, monkeypatch):
    config = BRIEF.changed({"dropout": 0, "precision": "float32", "optimizer": "adadelta"})
    whole = weights(config, corpus)
    monkeypatch.setattr(trainer_module, "PIECE_SIZE", 10_000)
    torch.testing.assert_close(weights(config, corpus), whole, atol=1e-6, rtol=1e-5)


def test_the_loss_weights_unanswerable_questions_alone(corpus):
    config = BRIEF.changed({"dropout": 0, "precision": "float32", "unanswerable_weight": 3})
    trainer = Trainer(config, corpus)
    questions = training_order(corpus.train, config.batch_size, config.seed, epoch=0)[0]
    batch = make_batch(corpus.vocabulary, corpus.train, questions).to(trainer.device)
    nll = {True: [], False: []}
    for (start, end), (first, last) in zip(trainer.model(batch), batch.span.tolist(), strict=True):
        nll[first > 0].append(-(start[first] + end[last]).item())
    assert all(nll.values())
    expected = (sum(nll[True]) + 3 * sum(nll[False])) / len(questions)
    assert trainer.step().item() == pytest.approx(expected, rel=1e-4)


def test_pretraining_is_charged_to_the_budget(corpus):
    trainer = Trainer(BRIEF.changed({"pretraining": "context"}), corpus)
    pointer = trainer.model.point.start.from_states.weight.clone()
    while trainer.pretraining:
        trainer.step()
    assert trainer.seen == int(0.3 * trainer.budget)
    assert trainer.budget == Trainer(BRIEF, corpus).budget
    assert torch.equal(trainer.model.point.start.from_states.weight, pointer)


def test_corruption_replaces_one_run_of_one_to_five_words(corpus):
    questions = np.arange(200)
    clean = make_batch(corpus.vocabulary, corpus.train, questions)
    batch, words = corrupted_batch(corpus, questions, np.random.default_rng(0))
    changed = batch.context != clean.context
    assert set(changed.sum(dim=1).tolist()) == {1, 2, 3, 4, 5}
    assert (changed.int().diff(dim=1) == 1).sum(dim=1).eq(1).all()
    assert torch.equal(batch.context_mask, clean.context_mask)
    assert np.array_equal(corpus.vocabulary.vectors[words], clean.vectors[clean.context])


def test_divergence_ends_a_trial(corpus, tmp_path):
    config = TINY.changed({"learning_rate": 1e30, "epochs": 0.2})
    assert finish(Trial(config, corpus, tmp_path)).progress.diverged
    assert not (tmp_path / CHECKPOINT).exists()


def test_the_rate_warms_up_holds_and_decays():
    config = TINY.changed({"learning_rate": 1, "warmup_steps": 10, "decay_share": 0.5})
    rates = [learning_rate(config, *at) for at in [(0, 0), (9, 0.1), (50, 0.5), (75, 0.75)]]
    assert rates == pytest.approx([0.1, 1, 1, 0.5])


@pytest.mark.parametrize(("step", "kept"), [(0, 0.1), (8, 0.5), (10_000, 0.9)])
def test_the_average_warms_up(step, kept):
    average, model = torch.nn.PReLU(init=1).requires_grad_(False), torch.nn.PReLU(init=0)
    update_average(average, model, 0.9, step)
    assert average.weight.item() == pytest.approx(kept)
