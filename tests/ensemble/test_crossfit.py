import numpy as np
import pytest

from ensemble.crossfit import FOLDS, cross_fit
from ensemble.methods import Chooser, average
from ensemble.results import results_of, supported
from qa_models.evaluation.judge import F1, Judge
from tests.support import corpus_of, entry, noisy_model

TEXT = "cat dog hen fox owl"
TRAIN = [("x", [entry("t", "y")])]


def judge_of(folder, articles, answer_of=lambda article, n: [None, "dog", "owl"][n % 3]):
    def questions(a):
        return [entry(f"{a}-{n}", "?", answer_of(a, n), context=TEXT) for n in range(12)]

    dev = [(f"{TEXT} a{a}", questions(a)) for a in range(articles)]
    return Judge(corpus_of(folder, TRAIN, dev, []))


def everything(chooser):
    return chooser.choose(np.arange(len(chooser.judge.split)))


def test_equal_noisy_models_flatter_the_plain_score_and_not_the_cross_fitted_one(tmp_path):
    """The truth is what the same weights and threshold score when the noise is drawn again."""
    dev, large = judge_of(tmp_path / "dev", 10), judge_of(tmp_path / "large", 200)
    rng = np.random.default_rng(0)
    fresh = [noisy_model(large.split, rng, 1) for _ in range(12)]
    errors, covered = {"greedy": [], "top-k": [], "single": []}, []
    for _ in range(30):
        chooser = Chooser([noisy_model(dev.split, rng, 1) for _ in fresh], dev, max_models=3)
        choices = everything(chooser)
        for method, result in results_of(choices, cross_fit(chooser)).items():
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

    def chosen(judge):
        folds = cross_fit(Chooser(pool, judge, 4)).folds
        return [[(s.weights, s.threshold) for s in fold.selections.values()] for fold in folds]

    before, after = chosen(usual), chosen(changed)
    assert before[0] == after[0]
    assert before[1] != after[1]


@pytest.mark.parametrize(
    ("skills", "expected"), [([1] * 4, {"greedy", "top-k"}), ([9, 0], {"single"})]
)
def test_an_ensemble_is_submitted_only_if_it_earns_it(tmp_path, skills, expected):
    judge, rng = judge_of(tmp_path, 10), np.random.default_rng(0)
    chooser = Chooser([noisy_model(judge.split, rng, skill) for skill in skills], judge, 4)
    assert supported(results_of(everything(chooser), cross_fit(chooser))) in expected


def test_one_article_is_cross_fitted_by_paragraph_and_one_paragraph_not_at_all(tmp_path):
    def unit(judge):
        judge.split.__dict__["article_of"] = np.zeros(len(judge.split), int)
        held_out = cross_fit(
            Chooser([noisy_model(judge.split, np.random.default_rng(0), 1)], judge, 1)
        )
        return held_out and held_out.unit

    assert unit(judge_of(tmp_path / "a", 3)) == "paragraph"
    assert unit(judge_of(tmp_path / "b", 1)) is None
