import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from qa_models.data.batches import make_batch
from qa_models.decoding import best_spans
from qa_models.inference import predict
from qa_models.model import Reader
from qa_models.recipes import recipe
from search.spaces import Space
from tests.support import TINY, corpus_of, entry

SMALL_BIDAF = recipe("bidaf").changed({"hidden_size": 8, "embedding_size": 12})
CONFIGS = st.builds(
    lambda base, cell: base.changed(cell),
    st.sampled_from([TINY, SMALL_BIDAF]),
    st.sampled_from(list(Space.named("ablation", TINY).cells())),
)


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    texts = ["the cat", "cat " * 7, "", "The cat sat by the door, and the dog ran off. " * 9, "x"]
    questions = ["Who?", "Which cat sat by the door of the house on the hill?", "cat", "the", ""]
    dev = [(t, [entry(n, q)]) for n, (t, q) in enumerate(zip(texts, questions, strict=True))]
    return corpus_of(tmp_path_factory.mktemp("uneven"), [("a", [entry("t", "b")])], dev, dev)


@settings(max_examples=40)
@given(config=CONFIGS)
def test_padding_and_batch_mates_change_no_prediction(uneven, config):
    torch.manual_seed(0)
    model = Reader(config, uneven.vector_size)
    together = predict(model, uneven.vocabulary, uneven.dev)
    alone = [
        model(make_batch(uneven.vocabulary, uneven.dev, np.array([n])))[0, :, :length].exp()
        for n, length in enumerate(uneven.dev.context_lengths)
    ]
    for rows in alone:
        torch.testing.assert_close(rows.sum(dim=1), torch.ones(2))
    torch.testing.assert_close(torch.cat(alone, 1), torch.tensor(together), atol=1e-6, rtol=1e-4)
    assert not best_spans(together, uneven.dev.context_lengths).answered(-np.inf)[2]


@settings(max_examples=20)
@given(config=CONFIGS)
def test_every_weight_takes_part(corpus, config):
    torch.manual_seed(0)
    model = Reader(config, corpus.vector_size)
    batch = make_batch(corpus.vocabulary, corpus.train, np.arange(8))
    model(batch).gather(2, batch.span[..., None]).sum().backward()
    assert [
        name for name, p in model.named_parameters() if p.grad is None or not p.grad.any()
    ] == []
