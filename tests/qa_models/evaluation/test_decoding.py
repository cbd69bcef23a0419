from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.evaluation.decoding import best_spans, best_threshold, spans_in_order, total_margin
from qa_models.evaluation.evaluator import Evaluator
from tests.support import corpus_of, entry


@given(st.lists(st.integers(2, 40), min_size=1, max_size=5), st.integers(0, 999))
def test_the_best_span_is_the_one_that_brute_force_finds(lengths, seed):
    rng = np.random.default_rng(seed)
    rows = [rng.integers(1, 30, (2, length)).astype(np.float32) / 32 for length in lengths]
    longest = rng.integers(1, 45, len(lengths))
    spans = best_spans(np.concatenate(rows, axis=1), np.array(lengths), longest)
    for n, (start, end) in enumerate(rows):
        pairs = [(i, j) for i in range(1, len(start)) for j in range(i, len(start))[: longest[n]]]
        first, last = max(pairs, key=lambda pair: start[pair[0]] * end[pair[1]])
        assert (spans.first[n], spans.last[n]) == (first, last)
        assert spans.answered(0)[n] == (start[first] * end[last] >= start[0] * end[0])


@given(st.lists(st.tuples(st.integers(-4, 4), st.integers(-3, 3)), min_size=1, max_size=12))
def test_no_threshold_gains_more_than_the_chosen_one(rows):
    margin, gain = np.array(rows, dtype=float).T
    best = max(gain[margin >= threshold].sum() for threshold in range(-4, 6))
    assert gain[margin >= best_threshold(margin, gain)].sum() == best


def test_an_evaluation_worked_by_hand(tmp_path):
    dev = [("big cat", [entry("a", "Who?", "big cat", 0), entry("b", "Why?")])]
    evaluator = Evaluator(corpus_of(tmp_path, [("x", [entry("t", "y")])], dev, dev))
    # The first abstains narrowly, though its best span, "cat", is half right; the second firmly.
    start, end = [0.5, 0.1, 0.4, 0.8, 0.1, 0.1], [0.5, 0.1, 0.4, 0.8, 0.1, 0.1]
    found = evaluator.evaluate(np.array([start, end]), questions_seen=3)
    assert (found.epochs, found.em, found.f1, found.avna) == (3, 50, 50, 50)
    assert found.span_f1 == pytest.approx(200 / 3)
    assert found.tuned_f1 == pytest.approx((200 / 3 + 100) / 2)
    assert found.nll == pytest.approx(-np.log(0.1 * 0.4 * 0.8 * 0.8) / 2)


@given(st.lists(st.integers(1, 25), min_size=1, max_size=4), st.integers(1, 9), st.integers(0, 999))
def test_later_spans_and_the_total_are_those_that_brute_force_finds(lengths, longest, seed):
    rng = np.random.default_rng(seed)
    rows = [rng.random((2, length)) for length in lengths]
    given = np.concatenate(rows, axis=1), np.array(lengths), longest
    rounds, totals = list(islice(spans_in_order(*given), 6)), total_margin(*given)
    for n, (start, end) in enumerate(rows):
        pairs = [(i, j) for i in range(1, len(start)) for j in range(i, len(start))[:longest]]
        odds = {(i, j): start[i] * end[j] / (start[0] * end[0]) for i, j in pairs}
        assert np.exp(totals[n]) == pytest.approx(sum(odds.values()))
        for spans in rounds:
            first, last = max(odds, key=odds.get, default=(0, 0))
            assert (spans.first[n], spans.last[n]) == (first, last)
            assert np.exp(spans.margin[n]) == pytest.approx(odds.get((first, last), 0))
            odds = {(i, j): value for (i, j), value in odds.items() if j < first or last < i}
