"""Our own recipes suit a run of any length, and the data."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.config.migration import recipes_of
from qa_models.config.options.auto_values import IN_A_LONG_RUN, Profile
from qa_models.config.recipes import PUBLISHED, recipe
from qa_models.evaluation.evaluator import Evaluator
from qa_models.evaluation.inference import predict
from qa_models.training.checkpoints.locating import recipe_from
from qa_models.training.step.optimization import learning_rate
from qa_models.training.trainer import Trainer
from qa_models.training.trial import Trial
from tests.support import TINY, corpus_of, entry, finish, trained

OURS = ["fast", "tiny", "pretrained"]
SQUAD = Profile(130_000, training_unanswerable=0.33, dev_unanswerable=0.52)


@pytest.mark.parametrize("name", OURS)
@given(questions=st.integers(200, 10**6))
def test_the_rate_reaches_its_peak_and_the_average_covers_the_end(name, questions):
    config = recipe(name).fitted_to(Profile(questions))
    steps = config.budget(questions) / config.step_size
    assert steps >= min(2000, config.budget(questions) / 8)
    early = int(0.1 * steps)
    peak = config.in_effect("learning_rate")
    assert learning_rate(config, early, early / steps, steps) > 0.95 * peak
    assert 1 / (1 - config.ema_decay_at(steps)) < 0.15 * steps


def test_a_long_run_a_users_own_values_and_the_papers_recipes_stay_as_they_are():
    for name in ("fast", "pretrained"):
        since = {"passages": 8, "inner_edges": True, "start_from": recipe(name).start_from}
        earlier = recipes_of(2, {})[name].changed(since, where_apt=True)
        assert recipe(name).fitted_to(SQUAD) == earlier
    own = recipe("fast").changed({"batch_size": 64, "warmup_steps": 200, "unanswerable_weight": 2})
    own = own.changed({"longest_answer": 40})
    for config in [own, *map(recipe, PUBLISHED)]:
        assert config.fitted_to(Profile(900)) == config


def test_few_questions_are_learned_far_better_than_on_a_long_runs_schedule(corpus):
    few = copy.copy(corpus)
    few.train, evaluator = corpus.train.only(np.arange(300)), Evaluator(corpus)

    def span_f1(config):
        model = trained(Trainer(config, few)).average
        return evaluator.evaluate(predict(model, evaluator.inputs), 0).span_f1

    assert span_f1(recipe("fast")) > span_f1(recipe("fast").changed(IN_A_LONG_RUN)) + 20


def test_a_model_that_is_trained_further_gets_a_schedule_for_the_new_run(corpus, tmp_path):
    earlier = TINY.changed({"epochs": 0.01, "batch_size": 64, "warmup_steps": 200})
    finish(Trial(earlier, corpus.kept_in(tmp_path), tmp_path))
    config = (
        recipe_from(str(tmp_path), None, None)[1].changed({"epochs": 4}).fitted_to(Profile(900))
    )
    assert (config.batch_size, config.warmup_steps) == (8, 45)


@pytest.mark.parametrize(
    ("training", "dev", "weight"), [(1, 3, 2), (1, 1, 1), (3, 1, 1), (0, 0, 1)]
)
def test_unanswerable_questions_count_double_only_if_dev_has_far_more(
    tmp_path, training, dev, weight
):
    def split(name, unanswerable):
        answers = [None] * unanswerable + ["cat"] * 3
        return [(f"cat {name}", [entry(n, "?", answer, 0) for n, answer in enumerate(answers)])]

    corpus = corpus_of(tmp_path, split("train", training), split("dev", dev), [])
    assert Trainer(recipe("fast"), corpus).config.unanswerable_weight == weight
