"""Our CPU kernels against torch's, for each kind of processor that this one can stand in for."""

import platform
import shutil
import sys
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from qa_models.config.recipes import recipe
from qa_models.evaluation.inference import predict
from qa_models.models.word.kernels import library as kernels
from qa_models.models.word.kernels import operations
from qa_models.models.word.layers.embedding import CharacterCNN
from qa_models.models.word.layers.masking import MaskedConvolution
from qa_models.models.word.layers.recurrent import BiLSTM
from qa_models.models.word.model import Reader

pytestmark = pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")

PROCESSORS = {"this": "c++"}
if platform.machine() == "x86_64":
    PROCESSORS |= {"avx2": "c++ -mno-avx512f", "sse": "c++ -mno-avx"}
PRECISIONS = {torch.float32: 1e-5, torch.bfloat16: 2e-2}  # the relative error allowed


@pytest.fixture(scope="module", params=PROCESSORS)
def built(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CXX", PROCESSORS[request.param])
        kernels.library.cache_clear()
        assert kernels.library() is not None
        yield
    kernels.library.cache_clear()


@pytest.fixture
def compiler(monkeypatch):
    def use(command):
        monkeypatch.setenv("CXX", command)
        kernels.library.cache_clear()

    yield use
    kernels.library.cache_clear()


def with_gradients(y, inputs, upstream):
    return [y, *torch.autograd.grad(y, inputs, upstream.to(y.dtype))]


def assert_near(found, expected, tolerance):
    for ours, plain in zip(found, expected, strict=True):
        assert (ours.double() - plain).norm() <= tolerance * (plain.norm() + 0.1)


def assert_both_ways_agree(layer, lengths, inputs, outputs, dtype):
    mask = torch.arange(12) < torch.tensor(lengths)[:, None]
    x, upstream = torch.randn(len(mask), 12, inputs), torch.randn(len(mask), 12, outputs)

    def results(x):
        y = layer(x.requires_grad_(), mask) * mask[..., None]
        return with_gradients(y, [x, *layer.parameters()], upstream)

    found = results(x.to(dtype))
    layer.double()  # which we have no kernel for
    assert_near(found, results(x.double()), PRECISIONS[dtype])


@pytest.mark.parametrize("dtype", PRECISIONS)
@settings(max_examples=25)
@given(
    lengths=st.lists(st.integers(1, 12), min_size=1, max_size=9),
    hidden=st.sampled_from([2, 3, 16, 17, 64, 100]),
)
def test_the_lstm_and_its_gradients_are_torchs(built, dtype, lengths, hidden):
    torch.manual_seed(0)
    assert_both_ways_agree(BiLSTM(7, hidden), lengths, 7, 2 * hidden, dtype)


@pytest.mark.parametrize("dtype", PRECISIONS)
@settings(max_examples=25)
@given(
    lengths=st.lists(st.integers(1, 140), min_size=1, max_size=3),
    heads=st.integers(1, 3),
    width=st.sampled_from([1, 5, 16, 50]),
)
def test_self_attention_and_its_gradients_are_torchs(built, dtype, lengths, heads, width):
    torch.manual_seed(0)
    mask = torch.arange(140) < torch.tensor(lengths)[:, None]
    inputs = (1.5 * torch.randn(len(mask), 140, 3, heads, width)).to(dtype).requires_grad_()
    upstream, exact = torch.randn(len(mask), 140, heads * width), inputs.double()
    plain = F.scaled_dot_product_attention(*exact.permute(2, 0, 3, 1, 4), mask[:, None, None])
    assert_near(
        with_gradients(operations.self_attention(inputs, mask), [inputs], upstream),
        with_gradients(plain.transpose(1, 2).flatten(2) * mask[..., None], [exact], upstream),
        PRECISIONS[dtype],
    )


@pytest.mark.parametrize("dtype", PRECISIONS)
@settings(max_examples=25)
@given(
    lengths=st.lists(st.integers(1, 12), min_size=1, max_size=4),
    width=st.integers(2, 40),
    kernel=st.sampled_from([1, 5, 7]),
)
def test_a_depthwise_convolution_and_its_gradients_are_torchs(built, dtype, lengths, width, kernel):
    torch.manual_seed(0)
    layer = MaskedConvolution(width, width, kernel, groups=width)
    assert_both_ways_agree(layer, lengths, width, width, dtype)


def test_the_lstm_saturates_and_passes_on_what_is_not_a_number(built):
    torch.manual_seed(0)
    layer, mask = BiLSTM(4, 5), torch.ones(3, 6, dtype=torch.bool)
    x = torch.randn(3, 6, 4) * 1e6
    x[2, 3] = torch.nan
    found, expected = layer(x, mask), layer.double()(x.double(), mask)
    torch.testing.assert_close(found, expected.float(), equal_nan=True)


def test_a_second_backward_pass_is_refused_rather_than_wrong(built):
    y = BiLSTM(4, 5)(torch.randn(2, 3, 4), torch.ones(2, 3, dtype=torch.bool)).sum()
    y.backward(retain_graph=True)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


@pytest.mark.parametrize("dtype", PRECISIONS)
@settings(max_examples=25)
@given(rows=st.sampled_from([1, 5, 256, 700]), width=st.integers(3, 130))
def test_normalisation_and_its_gradients_are_torchs(built, dtype, rows, width):
    torch.manual_seed(0)
    x, upstream = (torch.randn(2, rows, width) + 3).to(dtype)
    ours = [t.requires_grad_() for t in (x.clone(), torch.randn(width), torch.randn(width))]
    plain = [t.detach().double().requires_grad_() for t in ours]
    assert_near(
        with_gradients(operations.layer_norm(*ours, 1e-5), ours, upstream),
        with_gradients(F.layer_norm(plain[0], [width], *plain[1:]), plain, upstream),
        5 * PRECISIONS[dtype],
    )


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_dropout_draws_independent_masks_and_applies_the_same_backwards(built, dtype):
    torch.manual_seed(0)
    x = torch.ones(997, 101, dtype=dtype, requires_grad=True)
    y, again = operations.dropout(x.T, 0.5), operations.dropout(x.T, 0.5)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0].T, y)
    signs = y.float().flatten() - 1
    for other in [again.flatten() - 1, *(signs.roll(lag) for lag in (1, 2, 16, 997, 4096))]:
        assert abs((signs * other).mean()) < 0.015


@pytest.mark.parametrize("kernel", [1, 5, 16])
def test_the_character_cnn_and_its_gradients_are_torchs(built, corpus, kernel):
    torch.manual_seed(0)
    layer = CharacterCNN(
        recipe("tiny").changed({"character_kernel": kernel, "character_channels": 21})
    )
    characters = torch.tensor(corpus.vocabulary.characters[:300]).long()
    upstream = torch.randn(len(characters), 21)
    found = with_gradients(layer(characters), list(layer.parameters()), upstream)
    layer.double()
    assert_near(found, with_gradients(layer(characters), list(layer.parameters()), upstream), 1e-5)


def test_threads_change_no_result(built):
    layer, x = BiLSTM(8, 20), torch.randn(13, 40, 8)
    mask = torch.arange(40) < torch.arange(20, 33)[:, None]
    weights = [torch.randn(40, requires_grad=True) for _ in range(2)]

    def results(threads):
        torch.set_num_threads(threads)
        torch.manual_seed(0)
        y = operations.layer_norm(operations.dropout(layer(x, mask), 0.1), *weights, 1e-5)
        return with_gradients(y, [*weights, layer.leftward.bias_ih_l0], y.detach())

    found = results(3)
    torch.testing.assert_close(found, results(1), rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(("command", "notices"), [("", 0), ("no-such-compiler", 1), ("false", 1)])
def test_without_a_compiler_a_model_gives_the_same_answers(
    corpus, compiler, capsys, command, notices
):
    model = Reader(recipe("tiny"), corpus.vector_size)
    expected = predict(model, corpus.inputs("test"))
    compiler(command)
    torch.testing.assert_close(predict(model, corpus.inputs("test")), expected)
    assert kernels.library() is None
    assert capsys.readouterr().err.count("slower CPU kernels") == notices


def test_a_bare_image_that_cannot_name_a_cache_does_without(compiler, monkeypatch, capsys):
    monkeypatch.delenv("SPANSEARCH_CACHE")
    monkeypatch.setitem(sys.modules, "platformdirs", None)
    compiler("c++")
    assert kernels.library() is None
    assert "platformdirs" in capsys.readouterr().err


def test_the_kernels_are_built_once(compiler):
    compiler("c++")
    path = Path(kernels.library()._name)
    before = path.stat().st_ino
    compiler("c++")
    assert (Path(kernels.library()._name), path.stat().st_ino) == (path, before)
