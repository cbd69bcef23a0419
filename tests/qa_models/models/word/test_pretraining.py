import numpy as np
import pytest
import torch

from qa_models.config import Config
from qa_models.data.corpus import FIRST_WORD
from qa_models.models.family import BatchSpec
from qa_models.models.word.batches import make_batch
from qa_models.models.word.pretraining import Denoising, corrupted
from qa_models.training.shared_pretraining import TASK_OPTIONS, setup_of
from qa_models.training.trainer import Trainer
from qa_models.training.trial import Trial
from tests.support import TINY, exactly, finish, flat_weights

BRIEF = TINY.changed(
    {
        "epochs": 0.1,
        "pretraining": "context",
        "pretraining_share": 0.4,
        "convolution": "after_attention",
    }
)
# Between them, these change every one of TASK_OPTIONS.
OTHER_TASKS = [
    {
        "end_encoder": "qanet",
        "span_head": "joint",
        "question_pointer": False,
        "answerability_head": False,
        "convolution_to_output": True,
        "excerpt_share": 0.5,
        "excerpt_tokens": 16,
        "unanswerable_weight": 2,
        "soft_loss_weight": 0.1,
        "longest_answer": 4,
        "passages": 1,
    },
    {
        "sentence_check": True,
        "optimizer": "adam",
        "learning_rate": 0.01,
        "weight_decay": 0.1,
        "beta1": 0.5,
        "beta2": 0.5,
        "epsilon": 0.1,
        "gradient_centralisation": True,
        "gradient_clip": 0.1,
        "ema_decay": 0.5,
        "rate_scale": 2,
        "warmup_steps": 2,
        "warmup_share": 0.5,
        "decay_share": 0,
        "drop_share": 0.9,
        "drop_factor": 0.5,
        "epochs": 0.2,
        "pretraining_share": 0.2,
    },
]


def test_pretraining_is_charged_to_the_budget_and_leaves_the_head_alone(corpus):
    trainer = Trainer(BRIEF, corpus)
    head = flat_weights(trainer.model.point)
    while trainer.pretraining:
        trainer.step()
    assert trainer.seen == int(0.4 * trainer.budget)
    assert trainer.budget == Trainer(BRIEF.changed({"pretraining": "none"}), corpus).budget
    assert torch.equal(flat_weights(trainer.model.point), head)
    assert trainer.rate == pytest.approx(2e-3 / BRIEF.warmup_steps)


@pytest.mark.parametrize("texts", ["context", "context_and_question"])
def test_it_learns_to_restore_words(corpus, texts):
    trainer = Trainer(BRIEF.changed({"pretraining": texts, "epochs": 2}), corpus)
    losses = [trainer.step().item() for _ in range(40)]
    assert trainer.pretraining
    assert np.mean(losses[-5:]) < losses[0] - 1


@pytest.mark.parametrize("padded", [False, True])
def test_its_loss_is_that_of_torchs_adaptive_softmax(corpus, padded):
    pretext, rng = Denoising(BRIEF, corpus), np.random.default_rng(0)
    batch = pretext.batch(BatchSpec(corpus.inputs("train"), np.arange(40), None, rng))
    batch = batch.coarse() if padded else batch
    words, real = batch.context_words, batch.context_words >= FIRST_WORD
    states = torch.randn(*words.shape, BRIEF.width)
    normalised = torch.nn.functional.layer_norm(states[real], [BRIEF.width])
    expected = pretext.softmax(normalised, words[real]).loss
    torch.testing.assert_close(pretext.naming(states, words, batch.context_rare), expected)


def test_corruption_replaces_one_run_of_one_to_five_words(corpus):
    clean = make_batch(corpus.vocabulary, corpus.train, np.arange(200))
    batch = corrupted(clean, corpus, np.random.default_rng(0))
    changed = batch.context != clean.context
    assert set(changed.sum(dim=1).tolist()) == {1, 2, 3, 4, 5}
    assert (changed.int().diff(dim=1) == 1).sum(dim=1).eq(1).all()
    assert torch.equal(batch.context_mask, clean.context_mask)

    # Drawn separately, a spelling is seldom that of the word whose vector it goes with.
    rows, vocabulary = batch.context[changed], corpus.vocabulary
    pairs = zip(vocabulary.vectors.tolist(), vocabulary.characters.tolist(), strict=True)
    real = {(*vector, *spelling) for vector, spelling in pairs}
    drawn = torch.cat([batch.vectors[rows], batch.characters[rows]], dim=1).tolist()
    assert np.mean([tuple(row) in real for row in drawn]) < 0.05


def test_questions_are_restored_in_a_second_pass_with_the_roles_swapped(corpus):
    trainer, passes = Trainer(BRIEF.changed({"pretraining": "context_and_question"}), corpus), []
    trainer.model.embed.register_forward_pre_hook(lambda _, inputs: passes.append(inputs[0]))
    trainer.step()
    first, second = passes
    assert torch.equal(first.context, second.question)
    assert torch.equal(first.question, second.context)
    new_rows = len(first.vectors) - 2 * 5 * len(first.context)
    assert (first.context >= new_rows).any(dim=1).all()
    assert (first.question >= new_rows).any(dim=1).all()


@exactly
@pytest.mark.parametrize("changes", OTHER_TASKS, ids=["head", "optimizer"])
def test_a_shared_result_gives_the_model_that_pretraining_again_would(corpus, tmp_path, changes):
    shared, other = tmp_path / "shared", BRIEF.changed(changes)
    first = finish(Trial(BRIEF, corpus, tmp_path / "first", shared=shared))
    second = finish(Trial(other, corpus, tmp_path / "second", shared=shared))
    alone = finish(Trial(other, corpus, tmp_path / "alone"))
    assert first.progress.reused_questions == 0
    assert second.progress.reused_questions == second.trainer.pretraining_budget > 0
    untimed = second.trainer.seen - second.progress.timed_questions
    assert 0 < untimed - second.progress.reused_questions <= 32  # the first step
    assert second.progress.evaluations == alone.progress.evaluations
    assert torch.equal(flat_weights(second.trainer.average), flat_weights(alone.trainer.average))


def test_every_option_that_sharing_ignores_is_covered_above():
    assert {name for task in OTHER_TASKS for name in task} == TASK_OPTIONS
    assert set(Config.model_fields) > TASK_OPTIONS


def test_other_setups_are_kept_apart(corpus):
    changes = [
        {},
        {"seed": 1},
        {"epochs": 0.2},
        {"dropout": 0.3},
        {"batch_size": 16},
        {"convolution": "none"},
        {"pretraining_rate": 0.01},
        {"pretraining": "context_and_question"},
    ]
    assert len({setup_of(Trainer(BRIEF.changed(c), corpus)) for c in changes}) == len(changes)


@pytest.mark.parametrize("abandoned", [False, True])
def test_a_trial_waits_for_the_one_that_is_pretraining(corpus, tmp_path, abandoned):
    first, second = (Trial(BRIEF, corpus, tmp_path / n, shared=tmp_path / "shared") for n in "ab")
    first.advance(seconds=0)
    second.advance(seconds=0.1)
    assert (first.trainer.steps, second.trainer.steps) == (1, 0)
    if abandoned:
        first.close()
    else:
        finish(first)
    assert bool(finish(second).progress.reused_questions) != abandoned
