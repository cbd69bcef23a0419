"""Every option, and every choice of it, changes what a trained model predicts."""

from functools import cache

import numpy as np
import pytest
import torch

from qa_models.config import Config
from qa_models.config.equivalence import canonical_form
from qa_models.config.options.answering import AnsweringConfig
from qa_models.config.options.family import FamilyConfig
from qa_models.config.rules import DORMANT, choices
from qa_models.models.word.batches import make_batch
from qa_models.training.trainer import Trainer
from qa_models.training.trial import Trial
from tests.support import TINY, exactly, finish, shrunk, trained

pytestmark = exactly

# Three steps of a model with the parts that options may need.
BASE = shrunk(
    "bidaf-char-transformer-conv",
    hidden_size=4,
    embedding_size=12,
    contextual_layers=2,
    modeling_encoder="qanet",
    optimizer="adam",
    precision="float32",
    batch_size=4,
    epochs=0.005,
)
NUMBERS = {
    "embedding_size": 10,
    "character_size": 4,
    "character_channels": 4,
    "character_kernel": "5,2",
    "character_dropout": 0.2,
    "highway_layers": 1,
    "hidden_size": 6,
    "contextual_layers": 3,
    "contextual_width": 16,
    "modeling_layers": 1,
    "modeling_width": 8,
    "attention_heads": 4,
    "stochastic_depth": 0.5,
    "convolution_kernel": 3,
    "dropout": 0.1,
    "epochs": 0.004,
    "seed": 1,
    "batch_size": 6,
    "accumulation": 2,
    "excerpt_share": 0.7,
    "excerpt_tokens": 16,
    "unanswerable_weight": 2,
    "soft_loss_weight": 0.1,
    "learning_rate": 1e-3,
    "weight_decay": 0.1,
    "beta1": 0.5,
    "beta2": 0.5,
    "epsilon": 1e-3,
    "gradient_clip": 0.01,
    "rate_scale": 2,
    "warmup_steps": 2,
    "warmup_share": 0.9,
    "decay_share": 0.9,
    "drop_share": 0.5,
    "drop_factor": 0.5,
    "ema_decay": 0,
    "pretraining_share": 0.2,
    "pretraining_rate": 0.01,
}
PRETRAINED = {"pretraining": "context", "pretraining_share": 0.4}
SETTINGS = {
    "sentence_features": {"match_features": True},
    "sentence_check": {"answerability_head": True},
    "excerpt_share": {"excerpt_share": 0.4, "excerpt_tokens": 16},
    "excerpt_tokens": {"excerpt_share": 1},
    "drop_factor": {"drop_share": 0.5},
    "pretraining": PRETRAINED,
    "pretraining_share": PRETRAINED,
    "pretraining_rate": PRETRAINED,
}
# These mean whichever of the other choices suits.
INDIRECT = {"end_encoder": None, "precision": "auto"}


@cache
def prediction(config, corpus):
    model = trained(Trainer(config, corpus)).average.eval()
    return model(make_batch(corpus.vocabulary, corpus.dev, np.arange(4))).exp()


# tests/qa_models/pretrained has the same test for the first. The second change only the answers.
ELSEWHERE = FamilyConfig.model_fields | AnsweringConfig.model_fields


@pytest.mark.parametrize("name", [n for n in Config.model_fields if n not in ELSEWHERE])
def test_an_option_changes_the_computation(corpus, name):
    base = BASE.changed(SETTINGS.get(name, {}))
    values = [value for value in choices(name) if (name, value) not in INDIRECT.items()]
    values = values or [getattr(base, name), NUMBERS[name]]
    configs = [base.changed({name: value}) for value in values]
    assert len({canonical_form(config, corpus.profile) for config in configs}) == len(configs)
    results = torch.stack([prediction(config, corpus) for config in configs])
    assert results.isfinite().all()
    assert torch.pdist(results.flatten(1)).min() > 1e-5


def test_the_options_of_answering_reach_a_trials_score(corpus, tmp_path):
    def outcome(name, **changes):
        trial = finish(Trial(TINY.changed({"epochs": 1, **changes}), corpus, tmp_path / name))
        return trial.progress.evaluations[-1].span_f1, trial.trainer.average.passages

    (usual, _), (cut, passages) = outcome("usual"), outcome("cut", longest_answer=1, passages=3)
    assert cut < usual
    assert passages == 3


def test_nothing_else_does(corpus):
    assert torch.equal(prediction.__wrapped__(BASE, corpus), prediction(BASE, corpus))


PLAIN = shrunk("bidaf", dropout=0, precision="float32", batch_size=4, epochs=0.005)
IN_VAIN = {name: NUMBERS.get(name, "sequence") for name in sorted(DORMANT)} | {
    "learning_rate": 0.5,
    "weight_decay": 0,
    "end_encoder": "lstm",
    "warmup_steps": 1,
    "ema_decay": 0.99,
}


@pytest.mark.parametrize("name", IN_VAIN)
def test_a_change_without_an_effect_is_known_as_such(corpus, name):
    changed = PLAIN.changed({name: IN_VAIN[name]})
    assert changed != PLAIN
    assert torch.equal(prediction(changed, corpus), prediction(PLAIN, corpus))
    assert canonical_form(changed, corpus.profile) == canonical_form(PLAIN, corpus.profile)
