"""The layers without recurrence, against torch's own or a formula written out."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from qa_models.config import Config
from qa_models.models.word.embedding.tokens import CharacterCNN
from qa_models.models.word.encoders.blocks import Block, SeparableConvolution, TransformerLayer
from qa_models.models.word.encoders.positions import LEARNED_POSITIONS, Positions, sinusoids
from qa_models.models.word.encoders.stacks import Encoder, Joining
from qa_models.models.word.heads.pointers import MultiplicativePointer, Reading

SMALL = Config(hidden_size=4, attention_heads=2, dropout=0, contextual_encoder="qanet")
MASK = torch.arange(8) < torch.tensor([7, 1, 4])[:, None]
OTHER_MASK = torch.arange(5) < torch.tensor([2, 5, 3])[:, None]


@pytest.fixture
def x():
    torch.manual_seed(0)
    return torch.randn(3, 8, 8)


def test_a_separable_convolution_is_two_plain_ones_over_the_unpadded_text(x):
    layer = SeparableConvolution(SMALL, 8, kernel=5)
    depthwise, pointwise = layer.depthwise.convolution, layer.pointwise
    y = F.conv1d(x[2, :4].T, depthwise.weight[:, :, 0], depthwise.bias, padding=2, groups=8)
    y = F.conv1d(y, pointwise.weight[..., None], pointwise.bias)
    torch.testing.assert_close(layer(x, MASK)[2, :4], y.T.relu())


def test_the_character_cnn_is_a_convolution_for_each_kernel(x):
    config = SMALL.changed({"character_kernel": "2,5", "character_channels": 7})
    layer, words = CharacterCNN(config), torch.randint(100, (6, 16)).tril(7)
    pooled = [
        F.conv1d(layer.table(words).mT, f.weight.view(-1, 64, kernel), f.bias).relu().amax(dim=2)
        for f, kernel in [(layer.filters, 2), (layer.more_filters[0], 5)]
    ]
    assert [part.shape[1] for part in pooled] == [4, 3]
    found, expected = layer(words), torch.cat(pooled, dim=1)
    upstream, weights = torch.randn_like(found), list(layer.parameters())
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y, weights, upstream) for y in (found, expected))
    )
    with torch.no_grad():
        torch.testing.assert_close(layer(words), expected)


def test_the_transformer_layer_equals_torchs(x):
    ours = TransformerLayer(SMALL, 8, 8, first=False)
    theirs = nn.TransformerEncoderLayer(8, 2, 32, dropout=0, batch_first=True)
    attention, feed_forward = ours.sublayers
    theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = attention.inputs.parameters()
    theirs.self_attn.out_proj = attention.output
    theirs.linear1, _, theirs.linear2 = feed_forward.layers
    torch.testing.assert_close(ours(x, MASK)[MASK], theirs(x, src_key_padding_mask=~MASK)[MASK])


def test_a_modified_qanet_block_written_out(x):
    config = SMALL.changed({"second_positions": True, "block_norm": False, "stochastic_depth": 0.5})
    block = Block(config, 8, 8, [SeparableConvolution(config, 8, 5)]).eval()
    convolution, attention, feed_forward = block.sublayers
    positions = sinusoids(8, 8, x.device)
    y = x + positions
    y = y + convolution(F.layer_norm(y, [8]), MASK) + positions
    y = y + attention(F.layer_norm(y, [8]), MASK)
    torch.testing.assert_close(block(x, MASK), y + feed_forward(F.layer_norm(y, [8]), MASK))


def test_stochastic_depth_skips_later_sublayers_more_and_keeps_the_mean(x):
    config = SMALL.changed({"stochastic_depth": 0.6, "block_norm": False})
    block = Block(config, 8, 8, [SeparableConvolution(config, 8, 5) for _ in range(2)])
    for sublayer, channel in zip(block.sublayers, torch.eye(8), strict=False):
        sublayer.forward = lambda x, mask, channel=channel: channel  # each marks its own
    added = torch.stack([(block(x, MASK) - block.positions(x))[0, 0, :4] for _ in range(1500)])
    assert (added > 0.5).float().mean(0).tolist() == pytest.approx([1, 0.8, 0.6, 0.4], abs=0.04)
    assert added.mean(0).tolist() == pytest.approx([1, 1, 1, 1], abs=0.1)


@pytest.mark.parametrize("kind", ["lstm", "conv_transformer", "qanet"])
def test_a_shared_stack_is_a_deep_one_with_equal_layers(x, kind):
    config = SMALL.changed({"contextual_encoder": kind, "contextual_layers": 3})
    deep = Encoder(config, config.contextual, 8)
    shared = Encoder(config, config.contextual._replace(shared=True), 8)
    (only,) = shared.layers
    for layer in deep.layers:
        layer.load_state_dict(only.state_dict())
    torch.testing.assert_close(shared(x, MASK), deep(x, MASK))


def test_learned_positions_reach_past_their_table():
    layer, x = Positions(SMALL.changed({"positions": "learned"}), 8), torch.zeros(1, 600, 8)
    layer.table.data += 1
    moved = (layer(x) - Positions(SMALL, 8)(x))[0].mean(dim=1)
    torch.testing.assert_close(moved, (torch.arange(600) < LEARNED_POSITIONS).float())


def test_joining_encodes_context_separator_and_question_as_one_text(x):
    join, encoder = Joining(8), Encoder(SMALL, SMALL.contextual, 8)
    question = torch.randn(3, 5, 8)
    found_context, found_question = join(encoder, x, question, MASK, OTHER_MASK)
    text = torch.cat([x[2, :4], join.separator[None], question[2, 1:3]])[None]
    expected = encoder(text, torch.ones(1, 7, dtype=torch.bool))[0]
    torch.testing.assert_close(torch.cat([found_context[2, :4], found_question[2, :3]]), expected)


def test_the_multiplicative_decoder_sums_a_matrix_of_scores(x):
    pointer, question = MultiplicativePointer(8), torch.randn(3, 5, 8)
    found = pointer(Reading(x, x, x, x, question, question, MASK, OTHER_MASK, overlap=None), x)
    scores = torch.einsum("cd,de,qe->cq", x[2, :4], pointer.bilinear.weight, question[2, :3])
    torch.testing.assert_close(found[2, :4], scores.sum(dim=1) * pointer.scale / 8**0.5)
