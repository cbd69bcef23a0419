import copy

import pytest
import torch
from torch import nn

from qa_models.config import Config
from qa_models.config.recipes import recipe
from qa_models.training.step.optimization import Updater, learning_rate, update_average
from tests.support import TINY, flat_weights


def test_centralised_adamw_equals_the_formula_written_out():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv1d(3, 4, 2), nn.Flatten(), nn.Linear(8, 1), nn.Linear(1, 2))
    plain = copy.deepcopy(model)
    config = recipe("qanet-modified-1").changed({"weight_decay": 0.1, "gradient_clip": 1e9})
    updater, rate = Updater(config, model), 0.01
    moments = dict.fromkeys(plain.parameters(), (0, 0))
    for step in range(1, 4):
        x = torch.randn(5, 3, 3)
        model(x).square().sum().backward()
        updater.apply(rate)

        gradients = torch.autograd.grad(plain(x).square().sum(), list(moments))
        for weight, gradient in zip(moments, gradients, strict=True):
            for unit in gradient:
                if unit.numel() > 1:
                    unit -= unit.sum() / unit.numel()
            first, second = moments[weight]
            first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
            moments[weight] = first, second
            move = first / (1 - 0.9**step) / ((second / (1 - 0.999**step)).sqrt() + 1e-7)
            weight.data -= rate * (move + (0.1 * weight.data if weight.dim() > 1 else 0))
    torch.testing.assert_close(model.state_dict(), plain.state_dict())


def test_muon_takes_the_large_matrices_and_leaves_the_rest_to_adamw():
    torch.manual_seed(0)
    model = nn.Sequential(*(nn.Linear(*sizes) for sizes in [(40, 64), (64, 64), (64, 64), (64, 2)]))
    plain, start = copy.deepcopy(model), flat_weights(model)
    config = Config(optimizer="muon", gradient_clip=1e9, precision="float32")
    updater, rate = Updater(config, model), 0.01
    matrices = [layer.weight for layer in plain[:3]]
    others = [
        {"params": [plain[3].weight], "weight_decay": 0.1},
        {"params": [layer.bias for layer in plain], "weight_decay": 0},
    ]
    optimizers = [
        torch.optim.Muon(matrices, rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, betas=(0.9, 0.98)),
    ]
    for _ in range(3):
        for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
            theirs.grad = torch.randn_like(theirs)
            ours.grad = theirs.grad.clone()
        updater.apply(rate)
        for optimizer in optimizers:
            optimizer.step()
    found, expected = flat_weights(model) - start, flat_weights(plain) - start
    torch.testing.assert_close(found, expected)


def test_muon_moves_a_convolution_and_goes_on_from_the_state_of_an_earlier_format():
    def step(layer, updater):
        layer.weight.grad = torch.randn(32, 16, 1, 3, generator=torch.Generator().manual_seed(0))
        layer.weight.grad *= layer.weight.detach()
        updater.apply(0.01)

    config, layer = Config(optimizer="muon", weight_decay=0), nn.Conv2d(16, 32, (1, 3))
    updater, start = Updater(config, layer), layer.weight.clone()
    step(layer, updater)
    assert (layer.weight - start).std() > 1e-3
    later = Updater(config, paused := copy.deepcopy(layer))
    later.resume({"muon0.momentum": updater.state("")["muon0.momentum_buffer"].view_as(start)})
    step(layer, updater)
    step(paused, later)
    assert torch.equal(paused.weight, layer.weight)


def test_the_rate_warms_up_holds_and_decays():
    config = TINY.changed({"learning_rate": 1, "warmup_steps": 10, "decay_share": 0.5})
    rates = [learning_rate(config, *at) for at in [(0, 0), (9, 0.1), (50, 0.5), (75, 0.75)]]
    assert rates == pytest.approx([0.1, 1, 1, 0.5])


def test_a_warm_up_may_be_a_share_of_the_steps_and_the_rate_scaled():
    config = Config(learning_rate=1, rate_scale=2, warmup_share=0.1)
    rates = [learning_rate(config, step, 0, steps=200) for step in (0, 9, 19, 99)]
    assert rates == pytest.approx([0.1, 1, 2, 2])


def test_the_rate_drops_late():
    rates = [learning_rate(Config(drop_share=0.1), 0, spent) for spent in (0, 0.89, 0.91, 1)]
    assert rates == pytest.approx([0.5, 0.5, 0.1, 0.1])


@pytest.mark.parametrize(("step", "kept"), [(0, 0.1), (8, 0.5), (10_000, 0.9)])
def test_the_average_warms_up(step, kept):
    average, model = torch.nn.PReLU(init=1).requires_grad_(False), torch.nn.PReLU(init=0)
    update_average(
        average.state_dict(), model.state_dict(), Config(ema_decay=0.9).ema_decay_at(step)
    )
    assert average.weight.item() == pytest.approx(kept)
