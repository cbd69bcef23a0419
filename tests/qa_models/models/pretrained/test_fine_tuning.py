"""The one trainer, with an encoder."""

import numpy as np
import pytest
import torch

from qa_models.errors import InputError
from qa_models.evaluation.evaluator import Evaluator
from qa_models.evaluation.inference import predict
from qa_models.models.building import build, size_of
from qa_models.training.checkpoints.files import CHECKPOINT, Checkpoint
from qa_models.training.checkpoints.restoring import restore
from qa_models.training.checkpoints.starts import fetch_start
from qa_models.training.cost.requirements import requirements_of
from qa_models.training.progress import STATE
from qa_models.training.trainer import Trainer
from qa_models.training.trial import Trial
from tests.support import KINDS, exactly, fine_tuning, finish, flat_weights, trained

STEADY = {"epochs": 0.05, "precision": "float32", "excerpt_tokens": 16}


@pytest.mark.parametrize("kind", [*KINDS, "distilbert", "modernbert", "deberta-v2"])
def test_it_learns_and_its_checkpoint_predicts_the_same(corpus, encoders, tmp_path, kind):
    config, start = fine_tuning(
        encoders(kind), epochs=2, frozen_embeddings=False, learning_rate=4e-3
    )
    trial = finish(Trial(config, corpus, tmp_path, start=start))
    before = Evaluator(corpus).evaluate(predict(build(config, 0, start), corpus.inputs("dev")), 0)
    assert trial.progress.best.nll < 0.7 * before.nll
    assert trial.progress.best.span_f1 > before.span_f1
    checkpoint = Checkpoint.read(tmp_path / CHECKPOINT)
    again = predict(restore(checkpoint, start), corpus.inputs("dev"))
    np.testing.assert_allclose(again, checkpoint.dev_probabilities, atol=1e-6)


@exactly
@pytest.mark.parametrize("changes", [{}, {"ema_decay": 0.9, "dropout": 0.1, "frozen_layers": 1}])
def test_a_resumed_trial_ends_as_an_uninterrupted_one(corpus, encoders, tmp_path, changes):
    config, start = fine_tuning(encoders(), epochs=0.06, excerpt_tokens=16, **changes)
    first = Trial(config, corpus, tmp_path, milestones={40: None}, start=start)
    for _ in range(3):
        first.advance(seconds=0)
    first.save()
    first.close()
    second = Trial(config, corpus, tmp_path, start=start)
    assert (second.trainer.steps, len(second.progress.evaluations)) == (3, 1)
    found = flat_weights(finish(second).trainer.average)
    assert torch.equal(found, flat_weights(trained(Trainer(config, corpus, start)).average))


@exactly
def test_each_option_changes_the_computation(corpus, encoders):
    changes = [
        *({}, {"dropped_layers": 1}, {"frozen_layers": 1}, {"frozen_embeddings": False}),
        *({"dropout": 0.1}, {"rate_scale": 2}, {"excerpt_share": 0}, {"seed": 1}),
        *({"soft_loss_weight": 1}, {"optimizer": "muon"}, {"start_from": str(encoders(heads=4))}),
    ]
    results, sample = [], corpus.inputs("dev").only(np.arange(4))
    for change in changes:
        config = fine_tuning(encoders(), **STEADY)[0].changed(change)
        model = trained(Trainer(config, corpus, fetch_start(config.start_from))).average
        results.append(torch.from_numpy(predict(model, sample)).flatten())
    assert torch.pdist(torch.stack(results)).min() > 1e-5


def test_frozen_weights_stay_as_they_were_and_in_the_start_alone(corpus, encoders, tmp_path):
    options = {"frozen_layers": 1, "dropped_layers": 1, "ema_decay": 0.5}
    config, start = fine_tuning(encoders(layers=3), **STEADY, **options)
    trial = finish(Trial(config, corpus, tmp_path, start=start))
    now, learned = (
        trial.trainer.average.state_dict(),
        Checkpoint.read(tmp_path / CHECKPOINT).weights,
    )
    assert {name.partition("layer.")[2][:1] for name in learned} == {"1", ""}
    assert not any("embeddings" in name for name in learned)
    for name, weight in start.weights().items():
        assert "layer.2" in name or torch.equal(now[name].cpu(), weight) != (name in learned)

    size = size_of(config, 0, start.record)
    assert sum(size) == sum(weight.numel() for weight in now.values())
    assert size.learning == pytest.approx(sum(w.size for w in learned.values()), rel=0.01)
    needs = requirements_of(config, start.record, corpus)
    assert (tmp_path / CHECKPOINT).stat().st_size == pytest.approx(needs.checkpoint, rel=0.1)
    assert (tmp_path / STATE).stat().st_size == pytest.approx(needs.state, rel=0.1)


def test_a_larger_model_is_given_more_memory(corpus, encoders):
    config, start = fine_tuning(encoders())
    large = {"parameters": 355_000_000, "layers": 24, "width": 1024, "layer_parameters": 12_600_000}
    assert requirements_of(config, start.record, corpus).memory < 1.3e9
    assert requirements_of(config, start.record.model_copy(update=large), corpus).memory > 8e9


@exactly
def test_out_of_memory_splits_the_batch_and_gives_the_same_update(corpus, encoders):
    config, start = fine_tuning(encoders(), **STEADY, excerpt_share=0.01, optimizer="adadelta")
    cramped = Trainer(config, corpus, start)

    def allocate(_, inputs, output):
        torch.empty(2**60 if len(output) > 5 else 0)

    cramped.model.network.get_input_embeddings().register_forward_hook(allocate)
    found, expected = trained(cramped), trained(Trainer(config, corpus, start))
    assert found.micro_batch_tokens < expected.micro_batch_tokens
    torch.testing.assert_close(flat_weights(found.model), flat_weights(expected.model))


def test_divergence_ends_a_trial(corpus, encoders, tmp_path):
    config, start = fine_tuning(encoders(), learning_rate=1e30, epochs=0.2)
    assert finish(Trial(config, corpus, tmp_path, start=start)).progress.diverged
    assert not (tmp_path / CHECKPOINT).exists()


@pytest.mark.parametrize("sample_only", [False, True])
def test_a_sample_of_dev_judges_rungs_and_leaves_no_checkpoint(
    corpus, encoders, tmp_path, sample_only
):
    config, start = fine_tuning(encoders(), **STEADY)
    trial = Trial(
        config, corpus, tmp_path, {24: 50}, start=start, sample=50 if sample_only else None
    )
    trial.advance(seconds=60)
    assert not trial.progress.has_checkpoint
    assert not (tmp_path / CHECKPOINT).exists()
    progress = finish(trial).progress
    assert [e.sample for e in progress.evaluations] == [50, 50 if sample_only else None]
    assert (tmp_path / CHECKPOINT).exists() == progress.has_checkpoint != sample_only
    assert sample_only or progress.best == progress.evaluations[-1]


def test_layers_that_the_encoder_lacks_are_refused(encoders):
    config, start = fine_tuning(encoders(), frozen_layers=1, dropped_layers=1)
    with pytest.raises(InputError, match="has 2 layers"):
        start.record.check(config)
