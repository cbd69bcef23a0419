import numpy as np
import pytest

from qa_models.config.recipes import recipe
from qa_models.data.sources.opening import open_corpus
from qa_models.evaluation.inference import predict
from qa_models.models.word.model import Reader
from qa_models.training.checkpoints.files import CHECKPOINT, Checkpoint
from qa_models.training.checkpoints.restoring import restore
from qa_models.training.trial import Trial
from tests.support import WORD_RECIPES, shrunk

MARGIN = 15  # of F1 over always abstaining, which is all that ignoring the question can reach
# Each keeps its own optimizer, on a schedule that suits a few hundred steps.
HURRIED = {"epochs": 4, "batch_size": 32, "dropout": 0, "pretraining_share": 0.02}
RATES = {"adadelta": 4, "adam": 0.004, "adamw": 0.004, "muon": 0.004}


@pytest.fixture(scope="module")
def demo(isolated):
    return open_corpus("demo", None)


@pytest.mark.parametrize("name", WORD_RECIPES)
def test_a_recipe_learns_the_demo_and_its_checkpoint_predicts_the_same(demo, tmp_path, name):
    config = shrunk(name, **HURRIED, warmup_steps=30, learning_rate=RATES[recipe(name).optimizer])
    trial = Trial(config, demo, tmp_path, milestones=dict.fromkeys(range(4000, 40_000, 2000)))
    goal = 100 * np.mean(demo.dev.span[:, 0] == 0) + MARGIN
    while not trial.progress.over and not (trial.progress.best and trial.progress.best.f1 > goal):
        trial.advance(seconds=60)
    trial.close()
    assert trial.progress.best.f1 > goal

    checkpoint = Checkpoint.read(tmp_path / CHECKPOINT)
    assert checkpoint.header.config == config.fitted_to(demo.profile)
    again = predict(restore(checkpoint), demo.inputs("dev"))
    np.testing.assert_allclose(again, checkpoint.dev_probabilities, atol=1e-6)


def lstm(inputs, units):
    return 2 * 4 * units * (inputs + units + 2)


def linear(inputs, outputs):
    return (inputs + 1) * outputs


def qanet_block(convolutions, kernel):
    separable = linear(kernel, 128) + linear(128, 128)
    return convolutions * separable + 6 * linear(128, 128) + (convolutions + 2) * 2 * 128


WIDE_EMBEDDING = 512 * 64 + linear(5 * 64, 200) + 300 * 300 + 4 * linear(500, 500)
QANET = (
    (WIDE_EMBEDDING + linear(500, 128) + qanet_block(4, 7))
    + (3 * 128 + linear(512, 128))
    + (7 * qanet_block(2, 5) + 4 * 128)
)
BIDAF = lstm(100, 100) + 3 * 200 + lstm(800, 100) + 2 * lstm(200, 100) + 2 * 1000
SIZES = {
    "bidaf": 300 * 100 + 4 * linear(100, 100) + BIDAF,
    "bidaf-conv": 300 * 100 + 4 * linear(100, 100) + BIDAF + linear(5 * 800, 800),
    "bidaf-char-small": 300 * 80 + 512 * 64 + linear(5 * 64, 20) + 4 * linear(100, 100) + BIDAF,
    "bidaf-big": WIDE_EMBEDDING
    + lstm(500, 150)
    + 900
    + lstm(1200, 150)
    + 3 * lstm(300, 150)
    + 3000,
    "qanet": QANET,
    "qanet-modified-2": QANET + 2 * linear(512, 512),
}


@pytest.mark.parametrize("name", SIZES)
def test_a_recipe_has_the_weights_that_its_report_describes(name):
    assert sum(weight.numel() for weight in Reader(recipe(name), 300).parameters()) == SIZES[name]
