"""Layers against the plain way of doing the same."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from benchmarks.plain.training import plain_model
from qa_models.config import ModelConfig
from qa_models.config.recipes import recipe
from qa_models.data.batches.ordering import word_ids
from qa_models.models.word.batches import make_batch
from qa_models.models.word.embedding.matching import match_features, sentence_features
from qa_models.models.word.embedding.overlap import Overlap
from qa_models.models.word.encoders import recurrent
from qa_models.models.word.encoders.recurrent import BiLSTM
from qa_models.models.word.layers import dropout
from qa_models.models.word.layers.attention import SelfAttention
from qa_models.models.word.layers.dropout import Dropout
from qa_models.models.word.layers.normalization import LayerNorm
from qa_models.models.word.model import Reader
from qa_models.runtime.linear import Linear
from tests.support import corpus_of, entry, shrunk


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def lstm_weights(*layers):
    return {
        name.replace("l0", f"l{level}") + suffix: weight
        for level, layer in enumerate(layers)
        for suffix, direction in {"": layer.rightward, "_reverse": layer.leftward}.items()
        for name, weight in direction.state_dict().items()
    }


@pytest.mark.parametrize("lengths", [[7, 1, 4], [7, 1, 4, 8, 2, 2, 3, 5, 1]])
def test_the_unpacked_lstm_equals_a_packed_one_and_so_do_its_gradients(lengths):
    ours, plain = BiLSTM(5, 3), nn.LSTM(5, 3, batch_first=True, bidirectional=True)
    plain.load_state_dict(lstm_weights(ours))
    x, weights = (
        torch.randn(len(lengths), 8, 5, requires_grad=True),
        torch.randn(len(lengths), 8, 6),
    )
    packed = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    expected, _ = pad_packed_sequence(plain(packed)[0], batch_first=True, total_length=8)
    found = ours(x, torch.arange(8) < torch.tensor(lengths)[:, None])
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        torch.autograd.grad(found, [x, *ours.parameters()], weights),
        torch.autograd.grad(expected, [x, *plain.parameters()], weights),
    )


@given(st.lists(st.integers(1, 12), min_size=1, max_size=19), st.booleans(), st.integers(0, 9))
def test_the_lstm_reads_a_text_alike_whatever_is_beside_it(lengths, bfloat16, seed):
    torch.manual_seed(seed)
    layer, mask = BiLSTM(7, 5), torch.arange(12) < torch.tensor(lengths)[:, None]
    x = torch.randn(len(mask), 12, 7) * torch.where(mask, 1, 1000)[..., None]
    with torch.autocast("cpu", enabled=bfloat16):
        found = layer(x, mask).float()
    assert not found[~mask].any()
    for row, text, length in zip(found, x, lengths, strict=True):
        alone = layer(text[None, :length], torch.ones(1, length, dtype=torch.bool))
        torch.testing.assert_close(row[:length], alone[0], rtol=0, atol=0.03 if bfloat16 else 1e-5)


@pytest.mark.parametrize("name", ["bidaf", "bidaf-char-conv", "qanet-modified-2"])
def test_a_recipe_computes_what_its_plain_version_does(corpus, name):
    ours = Reader(recipe(name), corpus.vector_size).eval()
    plain = plain_model(recipe(name), corpus.vocabulary).eval()
    with torch.no_grad():
        for weight in [*ours.point.start.parameters(), *ours.point.end.parameters()]:
            weight *= 50 if "bidaf" in name else 1  # or both are near uniform, and always agree
        learned = [weight for weight in plain.parameters() if weight.requires_grad]
        for theirs, weight in zip(learned, ours.parameters(), strict=True):
            theirs.copy_(weight.view_as(theirs))

        questions = np.arange(0, 200, 50)
        found = ours(make_batch(corpus.vocabulary, corpus.dev, questions))
        expected = plain(*(torch.tensor(ids).long() for ids in word_ids(corpus.dev, questions)))
    torch.testing.assert_close(found.exp(), expected.exp(), atol=1e-6, rtol=1e-3)


@pytest.mark.parametrize("mask", ["element", "sequence"])
@pytest.mark.parametrize("probability", [0.1, 0.7])
def test_dropout_drops_its_share_and_keeps_the_mean(mask, probability):
    layer, x = Dropout(ModelConfig(dropout=probability, dropout_mask=mask)), torch.ones(301, 3, 101)
    y = layer(x)
    assert (y == 0).float().mean() == pytest.approx(probability, abs=0.01)
    assert y.mean() == pytest.approx(1, abs=0.03)
    assert torch.equal(y[:, 0], y[:, 1]) == (mask == "sequence")
    assert layer.eval()(x) is x


def test_dropouts_masks_are_independent_and_follow_from_the_seed_alone():
    layer, x = Dropout(ModelConfig(dropout=0.5)), torch.ones(997, 101)
    first, second = (layer(x).flatten() - 1 for _ in range(2))
    for other in [second, *(first.roll(lag) for lag in (1, 2, 16, 101, 4096))]:
        assert abs((first * other).mean()) < 0.015
    assert layer(torch.ones(3_000_000)).mean() == pytest.approx(1, abs=0.01)
    dropout._long_mask.cache_clear()
    torch.manual_seed(0)
    assert torch.equal(layer(x).flatten() - 1, first)


def test_match_features_worked_by_hand(tmp_path):
    rows = [("cat The invented dog", [entry("a", "the cat inventor")])]
    other = [("x", [entry("b", "y")])]
    corpus = corpus_of(tmp_path, rows, other, other, "the 1 0\ncat 0 2\ndog 3 4\n")
    context, _ = match_features(Overlap(make_batch(corpus.vocabulary, corpus.train, np.array([0]))))
    expected = [[1, 1, 1, 1], [0, 1, 1, 1], [0, 0, 1, 0], [0, 0, 0, 0.8]]
    torch.testing.assert_close(context[0, 1:5], torch.tensor(expected))


def test_sentence_features_worked_by_hand(tmp_path):
    rows = [("red fox . red dog", [entry("a", "red fox")])]
    other = [("x", [entry("b", "y")])]
    corpus = corpus_of(tmp_path, rows, other, other, "red 1 0\n")
    overlap = Overlap(make_batch(corpus.vocabulary, corpus.train, np.array([0])))
    context, question = sentence_features(overlap, F.pad(torch.tensor([[0.2, 0.8]]), (1, 5)))
    # Phrase, only match, twice the sentence's coverage, best sentence, rarity.
    expected = [[1, 0.5, 2, 1, 0.5], [1, 1, 2, 1, 1], [0, 0, 2, 1, 1], [0, 0.5, 0.4, 0, 0.5]]
    torch.testing.assert_close(context[0, 1:5], torch.tensor(expected), atol=1e-3, rtol=0)
    # Phrase, only match, in the best sentence, that sentence's coverage, weight.
    expected = [[1, 0.5, 1, 1, 0.2], [1, 1, 1, 1, 0.8]]
    torch.testing.assert_close(question[0, 1:3], torch.tensor(expected), atol=1e-3, rtol=0)


def test_a_linear_layer_predicts_what_it_computes_in_training():
    layer, x = Linear(70, 90), torch.randn(5, 70, 33).mT
    with torch.no_grad():
        predicted = layer(x)
    torch.testing.assert_close(predicted, layer(x))


def test_normalisation_has_true_gradients_in_bfloat16():
    torch.manual_seed(0)
    x, upstream = torch.randn(2, 32, 200, 128).bfloat16()

    def gradients(dtype):
        norm = LayerNorm(128)
        norm(x.to(dtype)).backward(upstream.to(dtype))
        return norm.weight.grad, norm.bias.grad

    torch.testing.assert_close(gradients(torch.bfloat16), gradients(torch.float32))


@pytest.mark.parametrize("name", ["fast", "bidaf-char-conv", "qanet-modified-2"])
def test_a_processor_with_bfloat16_finds_nearly_the_gradients_of_float32(corpus, name, monkeypatch):
    monkeypatch.setattr(recurrent, "has_bfloat16", lambda device: True)  # or torch emulates it
    model = Reader(shrunk(name, dropout=0, character_dropout=0), corpus.vector_size)
    batch = make_batch(corpus.vocabulary, corpus.train, np.arange(0, 48, 4))

    def gradient(bfloat16):
        with torch.autocast("cpu", enabled=bfloat16):
            loss = model.spans(batch).nll(batch.span).mean()
        return torch.cat([g.flatten() for g in torch.autograd.grad(loss, list(model.parameters()))])

    exact = gradient(False)
    assert 0 < (gradient(True) - exact).norm() < 0.15 * exact.norm()


def test_a_head_of_fifty_reaches_the_kernel_as_one_that_a_gpu_can_fuse(monkeypatch):
    layer, x, sizes = SelfAttention(200, 4), torch.randn(2, 7, 200), []
    kernel = F.scaled_dot_product_attention
    heads = layer.inputs(x).unflatten(-1, (3, 4, 50)).permute(2, 0, 3, 1, 4)
    expected = layer.output(kernel(*heads).transpose(1, 2).flatten(2))

    def noted(query, *rest, **options):
        sizes.append(query.shape[-1])
        return kernel(query, *rest, **options)

    monkeypatch.setattr(F, "scaled_dot_product_attention", noted)
    torch.testing.assert_close(layer(x, torch.ones(2, 7, dtype=torch.bool)), expected)
    assert sizes == [56]
