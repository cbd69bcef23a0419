"""Ranked answers, from probabilities that the tests make up."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensemble.answering.answers import Asked, Decoder
from ensemble.answering.calibration import Calibration, Curve
from ensemble.selection.reliability import Confidences
from qa_models.data.corpus import Inputs
from qa_models.data.preparation.encoding import RESERVED, Example, make_split, word_counts
from qa_models.data.task import Task
from qa_models.data.text.normalization import normalize
from qa_models.data.text.tokens import Tokenizer

TOKENS = Tokenizer()


def ranked(passages, probabilities, top=1, threshold=0, calibration=None, question="?"):
    examples = [Example(TOKENS(question), TOKENS(text)) for text in passages]
    split = make_split(examples, [*RESERVED, *word_counts(examples)])
    decoder = Decoder(threshold, 15, calibration or Calibration.none(threshold))
    inputs, joined = Inputs(split, None, None, Task()), np.concatenate(probabilities, axis=1)
    (answers,) = decoder.ranked([Asked(question, passages)], inputs, joined, top)
    return answers


def test_uncalibrated_confidence_is_an_outcomes_share_of_all_possible_ones():
    given = ["red fox"], [np.array([[0.2, 0.7, 0.1], [0.2, 0.3, 0.5]])]
    spans = 0.7 * 0.3 + 0.7 * 0.5 + 0.1 * 0.5
    assert ranked(*given) == [("red fox", 0, 7, pytest.approx(0.35 / (0.04 + spans)), 0)]
    none, span = ranked(*given, top=5, threshold=np.log(20))
    assert none == ("", None, None, pytest.approx(0.8 / (0.8 + spans)), None)
    assert (span.text, span.confidence) == ("red fox", pytest.approx(0.35 / (0.8 + spans)))
    assert ranked(*given, threshold=-np.inf)[0].confidence == pytest.approx(0.35 / spans)
    assert ranked([""], [np.ones((2, 1))], threshold=-np.inf) == [("", None, None, 1, None)]


def test_the_passage_that_is_surest_against_its_own_no_answer_wins():
    doubtful, sure = np.array(2 * [[0.4, 0.6]]), np.array(2 * [[0.1, 0.9]])
    answers = ranked(["fox", "", "owl", "Fox"], [doubtful, np.ones((2, 1)), sure, doubtful], top=9)
    assert [(answer.text, answer.passage) for answer in answers] == [("owl", 2), ("fox", 0)]
    assert answers[0].confidence == pytest.approx(81 / (1 + 81 + 2 * 2.25))
    assert ranked(["fox", "owl"], [doubtful, sure], question="A fox?")[0].passage == 0


words = st.lists(st.sampled_from(["the", "fox", "owl", "ran", "far", "."]), max_size=12)
slopes = st.sampled_from([0.05, 0.5, 1, 3])
curves = st.builds(Curve, low=slopes, high=slopes, shift=st.integers(-3, 3))


@given(st.lists(words, min_size=1, max_size=3), st.integers(0, 99), curves, curves)
def test_top_answers_are_distinct_in_order_and_extend_the_best(texts, seed, first, second):
    rng, passages = np.random.default_rng(seed), list(map(" ".join, texts))
    made = [rng.dirichlet(np.full(1 + len(text), 0.5), 2).astype(np.float32) for text in texts]
    options = {"calibration": Calibration(answerable=first, right=second)}
    answers = ranked(passages, made, top=5, **options)
    assert answers[:1] == ranked(passages, made, **options)
    assert sum(answer.confidence for answer in answers) <= 1 + 1e-6

    spans = answers if answers[0].text else answers[1:]
    assert all(a.text and a.text == passages[a.passage][a.start : a.end] for a in spans)
    assert len({tuple(normalize(answer.text)) for answer in spans}) == len(spans)
    letters = [(a.passage, place) for a in spans for place in range(a.start, a.end)]
    assert len(set(letters)) == len(letters)
    assert [a.confidence for a in spans] == sorted((a.confidence for a in spans), reverse=True)


def test_calibration_mends_an_overconfident_model_on_new_questions():
    rng = np.random.default_rng(0)
    total, lead = rng.normal(0, 5, (2, 20_000))
    answerable = rng.random(len(total)) < 1 / (1 + np.exp(1 - total / 2))
    right = rng.random(len(total)) < 0.8 / (1 + np.exp(-lead / 2))
    margin = total - np.logaddexp(0, -lead)
    fitted = Calibration.fitted(*(column[::2] for column in (margin, total, answerable, right)))

    def error(calibration):
        stated = calibration.of_best(margin, total)
        return Confidences(stated[1::2], (answerable & right)[1::2]).error

    assert error(Calibration.none(0)) > 10
    assert error(fitted) < 1.5


def test_a_few_questions_move_confidence_only_a_little():
    never = np.zeros(2, bool)
    fitted = Calibration.fitted(np.array([-1.0, 0]), np.array([0.0, 1]), never, never)
    assert fitted.right == Curve()
    assert 0.5 < fitted.of_no_answer(0.0) < 0.75


def test_calibration_error_and_withholding_by_hand():
    found = Confidences(np.array([0.15, 1.0, 0.9, 0.95]), np.array([0, 1, 0, 1]))
    assert found.error == pytest.approx(100 * (0.15 + 3 * (0.95 - 2 / 3)) / 4)
    np.testing.assert_allclose(found.accuracy_of_surest(), [1, 1, 2 / 3, 0.5])
