import shutil

import numpy as np
import pytest
import torch

from qa_models.data.batches.ordering import training_order
from qa_models.data.sources.opening import open_corpus
from qa_models.evaluation.inference import predict
from qa_models.models.word.batches import make_batch
from qa_models.training.checkpoints.files import CHECKPOINT, Checkpoint
from qa_models.training.checkpoints.restoring import restore
from qa_models.training.step import loader
from qa_models.training.trainer import Trainer
from qa_models.training.trial import Trial
from tests.support import TINY, exactly, finish, flat_weights, trained

BRIEF = TINY.changed({"epochs": 0.05, "pretraining_share": 0.3})


def weights(config, corpus):
    return flat_weights(trained(Trainer(config, corpus)).average)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"contextual_encoder": "qanet", "convolution": "after_attention", "optimizer": "adam"},
        {"modeling_encoder": "conv_transformer", "pretraining": "context", "characters": False},
        {"span_head": "joint", "self_attention": True},
        {"span_head": "conditional", "soft_loss_weight": 0.1},
    ],
    ids=str,
)
def test_it_learns_and_its_checkpoint_predicts_the_same(corpus, tmp_path, changes):
    trial = finish(Trial(TINY.changed({"epochs": 3, **changes}), corpus, tmp_path))
    epochs = [e.epochs for e in trial.progress.evaluations]
    assert epochs == pytest.approx([1, 2, 3], abs=TINY.batch_size / len(corpus.train))
    assert trial.progress.best.f1 > 75  # abstaining scores 43, and knowing an answer's kind 65

    checkpoint = Checkpoint.read(tmp_path / CHECKPOINT)
    assert checkpoint.header.evaluation == trial.progress.best
    again = predict(restore(checkpoint), corpus.inputs("dev"))
    np.testing.assert_allclose(again, checkpoint.dev_probabilities, atol=1e-6)
    assert b"dev/f1" in next((tmp_path / "tensorboard").iterdir()).read_bytes()


@exactly
class TestExactly:
    @pytest.mark.parametrize("optimizer", ["adamw", "adadelta", "muon"])
    @pytest.mark.parametrize("pause", [1, 2, 3])
    def test_a_resumed_trial_ends_as_an_uninterrupted_one(self, corpus, tmp_path, optimizer, pause):
        skipping = {
            "modeling_encoder": "qanet",
            "stochastic_depth": 0.5,
            "excerpt_share": 0.5,
            "excerpt_tokens": 16,
        }
        config = BRIEF.changed({"optimizer": optimizer, "pretraining": "context", **skipping})
        first = Trial(config, corpus, tmp_path)
        for _ in range(pause):
            first.advance(seconds=0)
        first.save()
        first.close()
        second = Trial(config, corpus, tmp_path)
        assert second.trainer.steps == pause
        assert torch.equal(flat_weights(finish(second).trainer.average), weights(config, corpus))

    def test_dev_and_test_text_have_no_effect_on_training(self, corpus, files, tmp_path):
        copy = shutil.copytree(files.train[0].parent, tmp_path / "copy")
        for name in (files.dev[0].name, files.test[0].name):
            (copy / name).write_text((copy / name).read_text().replace(" was ", " Żło "))
        other = open_corpus(str(copy), files.vectors)
        config = BRIEF.changed({"pretraining": "context_and_question"})
        assert len(other.vocabulary.vectors) != len(corpus.vocabulary.vectors)
        assert torch.equal(weights(config, other), weights(config, corpus))


def test_accumulated_batches_give_the_update_of_one_large_batch(corpus):
    plain = {"dropout": 0, "precision": "float32", "optimizer": "adadelta", "warmup_steps": 0}
    config = BRIEF.changed(plain | {"unanswerable_weight": 2, "gradient_centralisation": True})
    trainer, sizes = Trainer(config.changed({"batch_size": 8, "accumulation": 4}), corpus), []
    trainer.model.embed.register_forward_pre_hook(lambda _, x: sizes.append(len(x[0].context)))
    accumulated = flat_weights(trained(trainer).average)
    assert max(sizes) == 8
    tolerance = 1e-4 if torch.cuda.is_available() else 1e-6  # cuDNN rounds to TF32
    torch.testing.assert_close(accumulated, weights(config, corpus), atol=tolerance, rtol=1e-5)


def test_a_batch_in_micro_batches_gives_the_same_update(corpus, monkeypatch):
    config = BRIEF.changed({"dropout": 0, "precision": "float32", "optimizer": "adadelta"})
    whole = weights(config, corpus)
    monkeypatch.setattr(loader, "MICRO_BATCH_SIZE", 10_000)
    torch.testing.assert_close(weights(config, corpus), whole, atol=1e-6, rtol=1e-5)


def test_the_configured_share_of_steps_reads_excerpts_whether_prepared_ahead_or_not(corpus):
    config = TINY.changed({"excerpt_share": 0.75, "excerpt_tokens": 9})
    ahead, on_demand = (Trainer(config, corpus).phase.loader for _ in range(2))
    lengths = []
    for step in range(8):
        ahead.prepare(step + 1, most_tokens=10**6)
        found, expected = (f.batch(step, f.questions(step)) for f in (ahead, on_demand))
        torch.testing.assert_close(vars(found), vars(expected))
        lengths.append(found.context.shape[1])
    assert [length == 9 for length in lengths] == 2 * [False, True, True, True]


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


def test_divergence_ends_a_trial(corpus, tmp_path):
    config = TINY.changed({"learning_rate": 1e30, "epochs": 0.2})
    assert finish(Trial(config, corpus, tmp_path)).progress.diverged
    assert not (tmp_path / CHECKPOINT).exists()
