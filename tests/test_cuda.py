"""The GPU against the CPU. These need neither Ray nor spaCy, so they run on a bare GPU image."""

import numpy as np
import pytest
import torch

from benchmarks.gpu.checks import errors
from qa_models.config.recipes import recipe
from qa_models.data.corpus import Corpus
from qa_models.evaluation.inference import predict
from qa_models.runtime.gpu.check import usable_gpus
from qa_models.training import trainer as trainer_module
from qa_models.training.checkpoints.files import CHECKPOINT, Checkpoint
from qa_models.training.checkpoints.restoring import restore
from qa_models.training.trial import Trial
from tests.support import WORD_RECIPES, finish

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
CONFIGS = {name: recipe(name) for name in WORD_RECIPES} | {
    head: recipe("fast").changed(EXTRAS | {"span_head": head}) for head in ("joint", "conditional")
}


@pytest.fixture
def prepared(stored):
    return Corpus(stored / "search" / "corpus")


@pytest.mark.parametrize("name", CONFIGS)
def test_a_full_size_model_computes_what_it_does_on_the_cpu(prepared, name):
    found = errors(CONFIGS[name], None, prepared, steps=8)
    assert found.acceptable, found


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
    on_cpu = predict(restore(checkpoint).cpu(), prepared.inputs("dev"))
    np.testing.assert_allclose(on_cpu, checkpoint.dev_probabilities, atol=1e-4)


def test_the_card_passes_its_check():
    count, memory, problem = usable_gpus()
    assert (count, problem) == (torch.cuda.device_count(), None)
    assert memory > 10**9
