"""Training that diverges, or runs out of memory."""

import sys

import numpy as np
import psutil
import pytest
import torch

from qa_models.evaluation.inference import predict
from qa_models.training.checkpoints.files import CHECKPOINT, read_header
from qa_models.training.divergence import blew_up, collapsed
from qa_models.training.trainer import Trainer
from qa_models.training.trial import Trial
from tests.support import TINY, evaluation, exactly, finish, flat_weights, run, trained

STEADY = TINY.changed(
    {"epochs": 0.1, "dropout": 0, "precision": "float32", "optimizer": "adadelta"}
)


def curve(*points):
    names = ("nll", "f1", "tuned_f1", "span_f1")
    return [evaluation(1, 0).model_copy(update=dict(zip(names, p, strict=True))) for p in points]


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([(3.0, 61.7, 62.3, 72), (4.9, 52.4, 52.5, 45)], True),  # back to abstaining
        ([(4.2, 49, 52.3, 42), (5.9, 52.1, 52.1, 8)], True),  # before it beat abstaining
        ([(4.9, 51.7, 52.1, 22), (4.3, 48.5, 52.3, 38)], False),  # F1 dips as it learns
        ([(2.3, 69.5, 69.8, 81), (3.4, 66, 67, 79)], False),  # overfitting
        ([(5.6, 52.1, 52.1, 9), (5.7, 52.1, 52.1, 4)], False),  # nothing learned yet
    ],
)
def test_a_collapse_is_told_from_the_ups_and_downs_of_learning(points, expected):
    assert collapsed(curve(*points), abstaining_f1=52.1) == expected


def test_a_huge_loss_counts_only_once_the_first_steps_are_over():
    (last,) = curve((40, 0, 52.1, 3))
    assert [blew_up(last, steps, guessing_nll=10) for steps in (5, 500)] == [False, True]


def test_a_collapse_with_finite_losses_ends_a_trial_and_keeps_its_best(corpus, tmp_path):
    trial = Trial(TINY.changed({"epochs": 5, "ema_decay": 0}), corpus, tmp_path)
    while len(trial.progress.evaluations) < 2:
        trial.advance(seconds=60)
    best = trial.progress.best
    with torch.no_grad():
        for weight in trial.trainer.model.parameters():
            weight.zero_()
    progress = finish(trial).progress
    assert progress.diverged
    assert len(progress.evaluations) == 3
    assert np.isfinite(progress.evaluations[-1].nll)
    assert read_header(tmp_path / CHECKPOINT).evaluation == best


def with_room_for(model, questions, *, backward=False):
    """Beyond so many questions, the real allocator is asked for more than there is."""

    def allocate(tensor):
        torch.empty(2**60 if len(tensor) > questions else 0, device=tensor.device)

    def hook(_, inputs, output):
        allocate(output) if not backward else output.register_hook(allocate)

    model.encode.register_forward_hook(hook)


@exactly
@pytest.mark.parametrize("backward", [False, True])
def test_out_of_memory_splits_the_batch_and_gives_the_same_update(corpus, backward):
    cramped = Trainer(STEADY, corpus)
    with_room_for(cramped.model, 5, backward=backward)
    expected = trained(Trainer(STEADY, corpus))
    assert trained(cramped).steps == expected.steps
    torch.testing.assert_close(
        flat_weights(cramped.model), flat_weights(expected.model), atol=1e-6, rtol=1e-5
    )
    resumed = Trainer(STEADY, corpus)
    resumed.resume(cramped.state())
    assert resumed.micro_batch_tokens == cramped.micro_batch_tokens < expected.micro_batch_tokens


def test_one_question_that_does_not_fit_is_an_error(corpus):
    trainer = Trainer(STEADY, corpus)
    with_room_for(trainer.model, 0)
    with pytest.raises(RuntimeError, match="memory"):
        trainer.step()


def test_among_neighbours_a_batch_is_split_only_so_far(corpus):
    trainer = Trainer(STEADY, corpus)
    with_room_for(trainer.model, 5)
    trainer.expect_neighbours()
    with pytest.raises(RuntimeError, match="memory"):
        trainer.step()
    assert trainer.micro_batch_tokens > trainer.least_tokens > 0


def test_prediction_goes_on_in_smaller_batches(corpus):
    model = Trainer(STEADY, corpus).average
    expected = predict(model, corpus.inputs("dev"))
    with_room_for(model, 40)
    np.testing.assert_allclose(predict(model, corpus.inputs("dev")), expected, atol=1e-5)


LIMITED = """
import resource, sys, pathlib, psutil
from qa_models.data.corpus import Corpus
from qa_models.config.recipes import recipe
from qa_models.training.trainer import Trainer
corpus = Corpus(pathlib.Path(sys.argv[1]))
Trainer(recipe("tiny").changed({"batch_size": 1}), corpus).step()
trainer = Trainer(recipe("tiny").changed({"batch_size": 1024, "precision": "float32"}), corpus)
resource.setrlimit(resource.RLIMIT_AS, 2 * [psutil.Process().memory_info().vms + 10**8])
print(trainer.step().isfinite().item(), trainer.seen, trainer.micro_batch_tokens < 2**62)
"""


@exactly
@pytest.mark.skipif(not psutil.LINUX, reason="only Linux keeps this limit")
def test_a_step_fits_itself_into_a_real_limit(corpus):
    finite, seen, split = run([sys.executable, "-c", LIMITED], corpus.folder).stdout.split()
    assert (finite, split) == ("True", "True")
    assert int(seen) in (1024, len(corpus.train) % 1024)
