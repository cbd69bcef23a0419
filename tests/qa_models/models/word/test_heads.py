"""The span heads and the soft loss, against sums over every span."""

from itertools import product

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from qa_models.config import Config
from qa_models.models.building import build
from qa_models.models.family import IMPOSSIBLE, Independent
from qa_models.models.word.heads.joint_spans import Pairing
from qa_models.training.step.losses import answer_loss, misplaced_words

PADDED = 24


def every_span(head, logits, states, length):
    """{(first, last): probability} for the batch's only question, one span at a time."""
    words = range(1, length)
    spans = [(0, 0), *((i, j) for i, j in product(words, words) if 0 <= j - i < 15)]
    start, end = logits[0]

    def of_end(i, j):
        fit = head.starts(states[0][0, i]) @ head.ends(states[1][0, j]) / 3**0.5
        return (end[j] + fit + head.lengths[j - i]).exp()

    weights = {(i, j): of_end(i, j) for i, j in spans}
    if head.conditional:
        totals = [sum(w for (i, _), w in weights.items() if i == first) for first in range(length)]
        weights = {(i, j): w / totals[i] for (i, j), w in weights.items()}
    weights = {(i, j): w * start[i].exp() for (i, j), w in weights.items()}
    total = sum(weights.values())
    return {span: weight / total for span, weight in weights.items()}


def random_logits(length):
    mask = torch.arange(PADDED)[None] < length
    return torch.randn(1, 2, PADDED).masked_fill(~mask[:, None], IMPOSSIBLE), mask


@pytest.mark.parametrize("kind", ["joint", "conditional"])
@settings(max_examples=12)
@given(length=st.integers(1, PADDED), seed=st.integers(0, 99))
def test_a_paired_head_equals_a_sum_over_every_span(kind, length, seed):
    torch.manual_seed(seed)
    head = Pairing(Config(hidden_size=3, span_head=kind))
    torch.nn.init.normal_(head.lengths)
    logits, mask = random_logits(length)
    states = [torch.randn(1, PADDED, 6, requires_grad=True) for _ in range(2)]
    found, expected = head(logits, states, mask), every_span(head, logits, states, length)

    marginals, inside = torch.zeros(2, PADDED), torch.zeros(PADDED)
    for (first, last), chance in expected.items():
        marginals[[0, 1], [first, last]] += chance.item()
        inside[first : last + 1] += chance.item()
    torch.testing.assert_close(found.marginals()[0].exp(), marginals)
    torch.testing.assert_close(found.inside()[0], inside[1:])

    gold = list(expected)[seed % len(expected)]
    losses = found.nll(torch.tensor([gold]))[0], -expected[gold].log()
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, states) for loss in losses))


def test_an_answer_beyond_reach_is_taught_as_its_first_tokens():
    logits, mask = random_logits(PADDED)
    head = Pairing(Config(hidden_size=3, span_head="joint"))
    spans = head(logits, 2 * [torch.randn(1, PADDED, 6)], mask)
    assert spans.nll(torch.tensor([[2, 22]])) == spans.nll(torch.tensor([[2, 16]])) < 100


@given(length=st.integers(1, PADDED))
def test_independent_pointers_cover_a_word_when_they_fall_either_side_of_it(length):
    torch.manual_seed(length)
    spans = Independent(random_logits(length)[0].log_softmax(-1))
    start, end = spans.marginals()[0].exp().tolist()
    inside = torch.zeros(PADDED)
    for first, last in product(range(1, length), repeat=2):
        inside[first : last + 1] += start[first] * end[last]
    torch.testing.assert_close(spans.inside()[0], inside[1:])


def test_the_soft_loss_worked_by_hand():
    # Words 1, 2 and 3 are inside with chances 0.5 * 0.8, 0.8 * 0.8 and 0.8 * 0.3.
    spans = Independent(torch.tensor(2 * [[[0.2, 0.5, 0.3, 0], [0.2, 0, 0.5, 0.3]]]).log())
    gold = torch.tensor([[1, 2], [0, 0]])
    misplaced = torch.tensor([0.6 + 0.36 + 0.24, 0.4 + 0.64 + 0.24])
    torch.testing.assert_close(misplaced_words(spans.inside(), gold), misplaced)
    expected = (-torch.tensor([0.25, 0.04]).log() + 3 * misplaced).mean()
    torch.testing.assert_close(answer_loss(Config(soft_loss_weight=3), spans, gold), expected)


def test_a_paired_head_can_be_trained_further_on_longer_answers():
    short, long = (Config(span_head="joint", longest_answer=n) for n in (3, 5))
    weights = build(short, 8).state_dict() | {"point.pairing.lengths": torch.tensor([1.0, 2, 3])}
    assert build(long, 8, learned=weights).point.pairing.lengths.tolist() == [1, 2, 3, 3, 3]
