from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
import pytest

from ensemble.selection.greedy.hill_climbing import _bags, climb
from ensemble.selection.greedy.shortlist import Shortlist
from ensemble.selection.greedy.threshold import fit_threshold, shrunk_threshold
from ensemble.selection.methods import Selector
from qa_models.evaluation.evaluator import F1, Evaluator
from qa_models.evaluation.scoring import score_answer
from tests.support import corpus_of, entry, noisy_model

WORDS = ["cat", "dog", "hen", "fox", "owl"]
GOLD = [[], ["dog hen"], ["owl"]] * 20


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Contexts so short that the shortlist holds every span."""
    text = " ".join(WORDS)
    dev = [(text, [entry(n, "?", *gold, context=text) for n, gold in enumerate(GOLD)])]
    return Evaluator(
        corpus_of(tmp_path_factory.mktemp("small"), [("x", [entry("t", "y")])], dev, [])
    )


@pytest.fixture(scope="module")
def evaluator(corpus):
    return Evaluator(corpus)


def pool_of(evaluator, seed, *skills):
    rng = np.random.default_rng(seed)
    return [noisy_model(evaluator.split, rng, skill) for skill in skills]


def brute_worth(pool, picks):
    """Try every span of every question, and score its text."""
    margins, gains = [], []
    mean = np.mean([pool[pick] for pick in picks], axis=0).reshape(2, len(GOLD), -1)
    for start, end, gold in zip(*mean, GOLD, strict=True):
        spans = combinations_with_replacement(range(1, len(WORDS) + 1), 2)
        chance, first, last = max((start[i] * end[j], i, j) for i, j in spans)
        margins.append(np.log(chance / (start[0] * end[0])))
        text = " ".join(WORDS[first - 1 : last])
        gains.append(score_answer(text, gold).f1 - score_answer("", gold).f1)
    return fit_threshold(np.array(margins), np.array(gains)).worth


@pytest.mark.parametrize("seed", range(6))
def test_a_climb_matches_brute_force_at_every_step(small, seed):
    pool = pool_of(small, seed, 1, 1.5, 0.5, 1, 1.2)

    def best(options):
        return max(options, key=lambda picks: round(brute_worth(pool, picks), 3))

    ranked = sorted(range(5), key=lambda n: -brute_worth(pool, [n]))
    picks = best(ranked[:size] for size in (1, 2))
    for _ in range(4):
        picks = best([*picks, n] for n in range(5))
    expected = best(picks[:size] for size in range(1, len(picks) + 1))
    assert climb(Shortlist.of(pool, small), rounds=4, start=2) == expected


@pytest.mark.parametrize("seed", range(6))
def test_a_climb_finds_the_best_of_all_small_ensembles(small, seed):
    pool = pool_of(small, seed, 1.5, -2, 1.5, -1)
    everything = [p for size in (1, 2, 3) for p in combinations_with_replacement(range(4), size)]
    best = max(everything, key=lambda picks: round(brute_worth(pool, picks), 3))
    assert Counter(climb(Shortlist.of(pool, small), rounds=1, start=2)) == Counter(best)


def chosen(pool, evaluator, max_models=8):
    return Selector(pool, evaluator, max_models).choose(np.arange(len(evaluator.split))).selections


def test_independent_models_are_combined_and_a_misleading_one_is_not(evaluator):
    pool = pool_of(evaluator, 0, 2, 2, 2)
    pool.append(np.roll(pool_of(evaluator, 1, 9)[0], 3, axis=1))
    greedy, top, single = chosen(pool, evaluator).values()
    assert set(greedy.weights) == set(top.weights) == {0, 1, 2}
    assert sum(greedy.weights.values()) == pytest.approx(1)
    assert greedy.scores[:, F1].mean() > single.scores[:, F1].mean() + 10


def test_a_stronger_model_weighs_more_and_the_cap_holds(evaluator):
    for selection in chosen(
        pool_of(evaluator, 0, 1.4, 2.2, 1.4, 1.4), evaluator, max_models=2
    ).values():
        assert len(selection.weights) <= 2
        assert next(iter(selection.weights)) == 1
    weights = chosen(pool_of(evaluator, 0, 2.2, 1.7, 1.7), evaluator)["greedy"].weights
    assert 1 > weights[0] > sum(weights.values()) / len(weights)


def test_copies_of_one_model_cost_one_inference(evaluator):
    assert all(
        s.weights == {0: 1} for s in chosen(pool_of(evaluator, 0, 2) * 3, evaluator).values()
    )


def test_the_threshold_follows_much_evidence_and_not_little():
    margin = np.random.default_rng(0).uniform(-6, 6, 5000)
    gain = np.where(margin > 2, 100.0, -100)
    assert fit_threshold(margin, gain).threshold == pytest.approx(2, abs=0.1)
    assert abs(fit_threshold(margin[:5], gain[:5]).threshold) < 0.5


def test_tuning_costs_a_calibrated_model_nothing_and_saves_another():
    """An article's own best threshold is off by its luck, as in SQuAD."""
    rng, article, tuned, moved = np.random.default_rng(0), np.arange(4000) % 13, [], []
    for _ in range(40):
        margin = rng.normal(0, 3, len(article))
        odds = np.exp(margin + rng.normal(0, 0.7, 13)[article])
        gain = np.where(rng.random(len(article)) < odds / (1 + odds), 100.0, -100)
        tuned.append(shrunk_threshold(margin, gain))
        moved.append(shrunk_threshold(margin + 3, gain))
    assert tuned == [0] * 40
    assert moved == pytest.approx([3] * 40, abs=1.2)


@pytest.mark.parametrize(("questions", "uses"), [(9, 5), (6000, 5), (15_000, 2), (60_000, 1)])
def test_ten_bags_use_every_question_equally_and_split_no_context(questions, uses):
    context_of = np.random.default_rng(0).integers(1 + questions // 5, size=questions)
    bags = list(_bags(context_of))
    assert len(bags) == 10
    assert set(np.bincount(np.concatenate(bags), minlength=questions)) == {uses}
    assert all(np.isin(context_of, context_of[bag]).sum() == len(bag) for bag in bags)


def test_counting_some_questions_is_the_same_as_copying_them(evaluator):
    shortlist = Shortlist.of(pool_of(evaluator, 0, 1, 2, 3), evaluator)
    some = np.arange(0, len(evaluator.split), 3)
    assert shortlist.among(some).worths == shortlist.copy_of(some).worths != shortlist.worths
