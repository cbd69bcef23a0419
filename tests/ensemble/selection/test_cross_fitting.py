import numpy as np
import pytest

from ensemble.answering.members import average
from ensemble.selection.cross_fitting import cross_fit
from ensemble.selection.groups import FOLDS
from ensemble.selection.methods import Selector
from ensemble.selection.results import results_of, supported
from qa_models.data.corpus import Corpus
from qa_models.evaluation.evaluator import F1, Evaluator
from tests.support import corpus_of, entry, noisy_model

TEXT = "cat dog hen fox owl"
TRAIN = [("x", [entry("t", "y")])]


def judge_of(folder, articles, answer_of=lambda article, n: [None, "dog", "owl"][n % 3]):
    def questions(a):
        return [entry(f"{a}-{n}", "?", answer_of(a, n), context=TEXT) for n in range(12)]

    dev = [(f"{TEXT} a{a}", questions(a)) for a in range(articles)]
    return Evaluator(corpus_of(folder, TRAIN, dev, []))


def everything(selector):
    return selector.choose(np.arange(len(selector.evaluator.split)))


def test_equal_noisy_models_flatter_the_plain_score_and_not_the_cross_fitted_one(tmp_path):
    """The truth is what the same weights and threshold score when the noise is drawn again."""
    dev, large = judge_of(tmp_path / "dev", 10), judge_of(tmp_path / "large", 200)
    rng = np.random.default_rng(0)
    fresh = [noisy_model(large.split, rng, 1) for _ in range(12)]
    errors, covered = {"greedy": [], "top-k": [], "single": []}, []
    for _ in range(30):
        selector = Selector([noisy_model(dev.split, rng, 1) for _ in fresh], dev, max_models=3)
        choices = everything(selector)
        for method, result in results_of(choices, cross_fit(selector)).items():
            selection, estimate = choices.selections[method], result.cross_fitted
            again = large.outcomes(average((w, fresh[m]) for m, w in selection.weights.items()))
            truth = again.at(selection.threshold)[:, F1].mean()
            errors[method].append([result.dev["f1"] - truth, estimate.scores["f1"] - truth])
            covered.append(estimate.f1_interval[0] <= truth <= estimate.f1_interval[1])
    for method, pairs in errors.items():
        plain, crossed = np.mean(pairs, axis=0)
        standard_error = np.std(pairs, axis=0, ddof=1) / np.sqrt(len(pairs))
        assert plain > 3 * standard_error[0], method
        assert abs(crossed) < min(2 * standard_error[1], plain / 2), method
    assert np.mean(covered) > 0.85


def test_a_folds_own_labels_have_no_say_in_what_scores_it(tmp_path):
    usual = judge_of(tmp_path / "a", 10, lambda a, n: "dog" if n % 2 else None)
    changed = judge_of(tmp_path / "b", 10, lambda a, n: "dog" if n % 2 and a % FOLDS else None)
    rng = np.random.default_rng(0)
    pool = [noisy_model(usual.split, rng, 1) for _ in range(6)]

    def chosen(evaluator):
        folds = cross_fit(Selector(pool, evaluator, 4)).folds
        return [[(s.weights, s.threshold) for s in fold.selections.values()] for fold in folds]

    before, after = chosen(usual), chosen(changed)
    assert before[0] == after[0]
    assert before[1] != after[1]


@pytest.mark.parametrize(
    ("skills", "expected"), [([1] * 4, {"greedy", "top-k"}), ([9, 0], {"single"})]
)
def test_an_ensemble_is_submitted_only_if_it_earns_it(tmp_path, skills, expected):
    evaluator, rng = judge_of(tmp_path, 30), np.random.default_rng(0)
    selector = Selector(
        [noisy_model(evaluator.split, rng, skill) for skill in skills], evaluator, 4
    )
    assert supported(results_of(everything(selector), cross_fit(selector))) in expected


def test_a_lead_that_could_be_noise_is_not_submitted(tmp_path):
    """The models differ by a little noise, so any lead of their average is luck."""
    evaluator, rng, leads = judge_of(tmp_path, 9), np.random.default_rng(0), []
    for _ in range(10):
        model = noisy_model(evaluator.split, rng, 1)
        pool = [model * rng.lognormal(0, 0.1, model.shape).astype(np.float32) for _ in range(5)]
        results = results_of(
            everything(selector := Selector(pool, evaluator, 4)), cross_fit(selector)
        )
        leads.append(max(result.cross_fitted.lead for result in results.values()))
        assert supported(results) == "single"
    assert max(leads) > 0


def test_a_weak_member_that_helps_by_luck_has_no_place(tmp_path):
    evaluator, rng = judge_of(tmp_path, 9), np.random.default_rng(0)
    weak = 0
    for _ in range(10):
        pool = [noisy_model(evaluator.split, rng, skill) for skill in [2, 0, 0, 0, 0, 0]]
        selections = everything(Selector(pool, evaluator, 8)).selections.values()
        weak += sum(len(selection.weights.keys() - {0}) for selection in selections)
    assert weak == 0


def test_a_weak_member_that_knows_something_else_keeps_its_place(tmp_path):
    evaluator, rng = judge_of(tmp_path, 20), np.random.default_rng(0)
    sure, unsure = noisy_model(evaluator.split, rng, 6), noisy_model(evaluator.split, rng, 0)
    known = np.repeat(np.arange(len(evaluator.split)) % 12 < 3, evaluator.split.context_lengths)
    pool = [np.where(known, unsure, sure), np.where(known, sure, unsure)]
    assert set(everything(Selector(pool, evaluator, 8)).selections["greedy"].weights) == {0, 1}


@pytest.mark.parametrize(
    ("articles", "paragraphs", "questions", "unit"),
    [(5, 5, 60, "article"), (2, 6, 72, "paragraph"), (2, 2, 24, "question"), (1, 1, 4, None)],
)
def test_dev_is_cross_fitted_by_the_largest_unit_that_fills_the_folds(
    tmp_path, articles, paragraphs, questions, unit
):
    judge_of(tmp_path, paragraphs)
    evaluator = Evaluator(Corpus(tmp_path / "corpus"), np.arange(questions))
    evaluator.split.__dict__["article_of"] = evaluator.split.context_of % articles
    held_out = cross_fit(
        Selector([noisy_model(evaluator.split, np.random.default_rng(0), 1)], evaluator, 1)
    )
    assert (held_out and held_out.unit) == unit
