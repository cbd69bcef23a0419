"""Our attention for DeBERTa against the library's."""

import copy

import pytest
import torch
import transformers

from qa_models.models.building import build
from qa_models.models.pretrained.huggingface import network
from qa_models.models.pretrained.huggingface.deberta import quicken
from qa_models.training.trainer import Trainer
from tests.support import exactly, fine_tuning, trained


def pair(folder, **changes):
    theirs = transformers.AutoModel.from_pretrained(folder, **changes).double()
    ours = copy.deepcopy(theirs)
    quicken(ours)
    return theirs, ours


def kinds(model):
    return {type(layer) for layer in model.modules()}


# The model knows 64 distances each way, of which those past 32 are shared.
@pytest.mark.parametrize("length", [1, 2, 31, 33, 63, 64, 65, 200])
def test_states_and_gradients_are_the_librarys_at_any_length(encoders, length):
    theirs, ours = pair(encoders("deberta-v2"))
    assert kinds(ours) != kinds(theirs)
    generator = torch.Generator().manual_seed(length)
    ids = torch.randint(5, 100, (3, length), generator=generator)
    mask = torch.arange(length) < torch.tensor([[length], [(length + 1) // 2], [1]])
    weights = torch.randn(int(mask.sum()), theirs.config.hidden_size, generator=generator)

    def results(model):
        states = model(ids, mask).last_hidden_state[mask]
        return [states, *torch.autograd.grad((states * weights).sum(), [*model.parameters()])]

    torch.testing.assert_close(results(ours), results(theirs), atol=1e-5, rtol=1e-5)
    with torch.no_grad():
        found, expected = (model(ids, mask).last_hidden_state[mask] for model in (ours, theirs))
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(
    "changes", [{"share_att_key": False}, {"pos_att_type": ["c2p"]}, {"relative_attention": False}]
)
def test_other_versions_keep_the_librarys_attention(encoders, changes):
    theirs, ours = pair(encoders("deberta-v2"), **changes)
    assert kinds(ours) == kinds(theirs)


def test_no_gradient_passes_through_frozen_layers(encoders):
    config, start = fine_tuning(encoders("deberta-v2"), frozen_layers=1)
    learning = [name for name, w in build(config, 0, start).named_parameters() if w.requires_grad]
    assert {name.split(".")[4] for name in learning if ".deberta." in name} == {"1"}


@exactly
@pytest.mark.parametrize("ema_decay", [0, 0.9])
def test_a_state_in_which_the_distances_learn_goes_on_so(encoders, corpus, monkeypatch, ema_decay):
    config, start = fine_tuning(encoders("deberta-v2"), epochs=0.03, ema_decay=ema_decay)
    with monkeypatch.context() as earlier:
        earlier.setattr(network, "embeddings_of", lambda whole: [whole.base_model.embeddings])
        unbroken = Trainer(config, corpus, start)
    unbroken.step()
    resumed = Trainer(config, corpus, start)
    resumed.resume(copy.deepcopy(unbroken.state()))
    torch.testing.assert_close(trained(resumed).learned(), trained(unbroken).learned())
