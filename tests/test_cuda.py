"""The GPU against the CPU. These need neither Ray nor spaCy, so they run on a bare GPU image."""

import copy

import numpy as np
import pytest
import torch

from qa_models.checkpoint import CHECKPOINT, Checkpoint
from qa_models.data.batches import make_batch
from qa_models.data.corpus import Corpus
from qa_models.inference import predict, restore
from qa_models.model import Reader
from qa_models.recipes import RECIPES, recipe
from qa_models.training import trainer as trainer_module
from qa_models.training.losses import answer_loss
from qa_models.training.trial import Trial
from tests.support import finish

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")

EXTRAS = {
    "self_attention": True,
    "soft_loss_weight": 0.1,
    "character_kernel": "2,3",
    "contextual_encoder": "qanet",
    "positions": "learned",
    "pretraining": "context_and_question",
    "pretraining_share": 0.3,
}
CONFIGS = {name: recipe(name) for name in RECIPES} | {
    head: recipe("fast").changed(EXTRAS | {"span_head": head}) for head in ("joint", "conditional")
}


@pytest.fixture
def prepared(stored):
    return Corpus(stored / "search" / "corpus")


def gradient(model, batch, *, bfloat16):
    device = next(model.parameters()).device
    batch = batch.to(device)
    with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
        loss = answer_loss(model.config, model.spans(batch), batch.span)
    parts = torch.autograd.grad(loss, list(model.parameters()))
    return torch.cat([part.flatten() for part in parts]).cpu()


@pytest.mark.parametrize("name", CONFIGS)
def test_a_full_size_model_computes_what_it_does_on_the_cpu(prepared, name):
    torch.manual_seed(0)
    steady = {"dropout": 0, "character_dropout": 0, "stochastic_depth": 0}
    on_cpu = Reader(CONFIGS[name].changed(steady, where_apt=True), prepared.vector_size)
    on_gpu = copy.deepcopy(on_cpu).cuda()
    batch = make_batch(prepared.vocabulary, prepared.train, np.arange(0, 64, 4))

    expected = gradient(on_cpu, batch, bfloat16=False)
    for bfloat16, tolerance in [(False, 0.02), (True, 0.15)]:  # cuDNN rounds float32 to TF32
        error = (gradient(on_gpu, batch, bfloat16=bfloat16) - expected).norm() / expected.norm()
        assert error < tolerance

    found, expected = (predict(m, prepared.vocabulary, prepared.dev) for m in (on_gpu, on_cpu))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("name", ["bidaf-char-conv-pretrain", "qanet-modified-2", "joint"])
def test_training_moves_between_gpu_and_cpu(prepared, tmp_path, monkeypatch, name):
    config = CONFIGS[name].changed({"epochs": 1, "batch_size": 16})
    for steps, device in enumerate(["cuda", "cuda", "cpu", "cuda"]):
        monkeypatch.setattr(trainer_module, "best_device", lambda d=device: torch.device(d))
        trial = Trial(config, prepared, tmp_path / "trial", shared=tmp_path / "shared")
        assert trial.trainer.steps == steps
        trial.advance(seconds=0)
        trial.save()
        trial.close()
    assert not finish(Trial(config, prepared, tmp_path / "trial")).progress.diverged

    checkpoint = Checkpoint.read(tmp_path / "trial" / CHECKPOINT)
    on_cpu = predict(restore(checkpoint).cpu(), prepared.vocabulary, prepared.dev)
    np.testing.assert_allclose(on_cpu, checkpoint.dev_probabilities, atol=1e-4)
