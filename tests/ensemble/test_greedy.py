from itertools import combinations_with_replacement

import numpy as np
import pytest

from ensemble.greedy import cross_fitted, select
from qa_models.evaluation import Judge
from tests.support import corpus_of, entry, noisy_model


@pytest.fixture(scope="module")
def judge(corpus):
    return Judge(corpus)


def pool_of(judge, seed, *skills):
    rng = np.random.default_rng(seed)
    return [noisy_model(judge.split, rng, skill) for skill in skills]


def f1(judge, probabilities):
    return judge.outcomes(probabilities).tuned()[1]


def test_independent_models_are_combined_and_a_misleading_one_is_not(judge):
    pool = pool_of(judge, 0, 2, 2, 2)
    pool.append(np.roll(pool_of(judge, 1, 9)[0], 3, axis=1))
    selection = select(pool, judge)
    assert set(selection.weights) == {0, 1, 2}
    assert sum(selection.weights.values()) == pytest.approx(1)
    assert f1(judge, selection.probabilities(pool)) > max(f1(judge, model) for model in pool) + 10


@pytest.mark.parametrize("seed", range(3))
def test_two_rounds_find_the_best_partner_of_the_best_model(judge, seed):
    pool = pool_of(judge, seed, 1, 2, 1.5, 2)
    best = max(range(4), key=lambda n: f1(judge, pool[n]))
    pairs = [pair for pair in combinations_with_replacement(range(4), 2) if best in pair]
    expected = max(f1(judge, (pool[a] + pool[b]) / 2) for a, b in pairs)
    assert f1(judge, select(pool, judge, rounds=2).probabilities(pool)) == pytest.approx(expected)


def test_a_stronger_model_is_picked_again(judge):
    weights = select(pool_of(judge, 0, 2.2, 1.2, 1.2), judge).weights
    assert len(weights) > 1
    assert weights[0] > sum(weights.values()) / len(weights)


def test_copies_of_one_model_cost_one_inference(judge):
    assert select(pool_of(judge, 0, 2) * 3, judge).weights == {0: 1}


def test_cross_fitting_removes_the_optimism_of_choosing(judge):
    gaps = []
    for seed in range(4):
        pool = pool_of(judge, seed, *[2.5] * 12)
        plain = f1(judge, select(pool, judge, rounds=1).probabilities(pool))
        gaps.append(plain - cross_fitted(pool, judge, rounds=1).f1)
    assert np.mean(gaps) > 1.5


def test_one_article_gives_no_estimate(tmp_path):
    dev = [("the cat", [entry("a", "Who?", "cat", 4)])]
    judge = Judge(corpus_of(tmp_path, [("x", [entry("t", "y")])], dev, dev))
    assert cross_fitted(pool_of(judge, 0, 2), judge) is None
