import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from qa_models.config import ModelConfig
from qa_models.config.rules import choices
from qa_models.evaluation.decoding import best_spans
from qa_models.evaluation.inference import predict
from qa_models.models.word.batches import make_batch
from qa_models.models.word.model import Reader
from qa_models.training.step.losses import answer_loss
from tests.support import WORD_RECIPES, corpus_of, entry, shrunk

# A recipe or ours, with any mix of the architecture's choices that leaves it a model.
CONFIGS = st.builds(
    lambda name, changes: shrunk(name).changed(changes, where_apt=True),
    st.sampled_from(WORD_RECIPES),
    st.fixed_dictionaries(
        {"modeling_layers": st.integers(1, 2)},
        optional={
            name: st.sampled_from(choices(name))
            for name in ModelConfig.model_fields
            if choices(name)
        }
        | {"character_kernel": st.just("1,4,16"), "contextual_width": st.just(12)},
    ),
)


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    texts = ["the cat", "cat " * 7, "", "The cat sat by the door, and the dog ran off. " * 9, "x"]
    questions = ["Who?", "Which cat sat by the door of the house on the hill?", "cat", "the", "?"]
    dev = [(t, [entry(n, q)]) for n, (t, q) in enumerate(zip(texts, questions, strict=True))]
    return corpus_of(tmp_path_factory.mktemp("uneven"), [("a", [entry("t", "b")])], dev, dev)


def check_padding(uneven, config):
    torch.manual_seed(0)
    model = Reader(config, uneven.vector_size)
    together = predict(model, uneven.inputs("dev"))
    alone = [
        model(make_batch(uneven.vocabulary, uneven.dev, np.array([n])))[0, :, :length].exp()
        for n, length in enumerate(uneven.dev.context_lengths)
    ]
    for rows in alone:
        torch.testing.assert_close(rows.sum(dim=1), torch.ones(2))
    torch.testing.assert_close(torch.cat(alone, 1), torch.tensor(together), atol=1e-6, rtol=1e-4)
    assert not best_spans(together, uneven.dev.context_lengths).answered(-np.inf)[2]


@pytest.mark.parametrize("name", WORD_RECIPES)
def test_a_recipe_predicts_the_same_alone_as_in_a_padded_batch(uneven, name):
    check_padding(uneven, shrunk(name))


@given(config=CONFIGS)
def test_so_does_any_mix_of_options(uneven, config):
    check_padding(uneven, config)


@given(config=CONFIGS)
def test_every_weight_takes_part(corpus, config):
    torch.manual_seed(0)
    model = Reader(config, corpus.vector_size).eval()
    batch = make_batch(corpus.vocabulary, corpus.train, np.arange(8))
    answer_loss(config, model.spans(batch), batch.span).backward()
    assert [
        name for name, p in model.named_parameters() if p.grad is None or not p.grad.any()
    ] == []


def calls(module):
    """The first input and the output of each call from now on."""
    seen = []
    module.register_forward_hook(lambda _, inputs, output: seen.append((inputs[0], output)))
    return seen


def test_a_context_is_encoded_once_for_all_its_questions(corpus):
    model, questions = Reader(shrunk("bidaf", dropout=0), corpus.vector_size), np.arange(20)
    batch, encoded = make_batch(corpus.vocabulary, corpus.dev, questions), calls(model.encode)
    torch.testing.assert_close(model.eval()(batch).exp(), model.train()(batch).exp())
    contexts = len(set(corpus.dev.context_of[questions]))
    assert [len(x) for x, _ in encoded] == [contexts, 20, 20, 20]
    assert contexts < 20


def test_qanet_applies_one_stack_three_times_and_points_from_the_right_passes(corpus):
    model = Reader(shrunk("qanet"), corpus.vector_size).eval()
    start, end = model.point.start, model.point.end
    passes = calls(model.model)
    read = [calls(layer) for p in (start, end) for layer in (p.from_attended, p.from_states)]
    model(make_batch(corpus.vocabulary, corpus.train, np.arange(4)))
    (_, first), (into_second, second), (into_third, third) = passes
    assert into_second is first and into_third is second
    assert [id(x) for ((x, _),) in read] == [id(first), id(second), id(first), id(third)]
    assert [len(block.sublayers) for block in model.model.layers] == 7 * [4]
    assert [len(block.sublayers) for block in model.encode.layers] == [6]


@pytest.mark.parametrize("to_output", [False, True])
def test_the_convolution_feeds_the_modeling_layer_and_skips_the_output(corpus, to_output):
    model = Reader(shrunk("bidaf-conv", convolution_to_output=to_output), corpus.vector_size)
    convolved, modeled = calls(model.after_attention), calls(model.model)
    pointed = calls(model.point.start.from_attended)
    model(make_batch(corpus.vocabulary, corpus.train, np.arange(4)))
    ((attended, windows),) = convolved
    assert modeled[0][0] is windows
    assert pointed[0][0] is (windows if to_output else attended)
