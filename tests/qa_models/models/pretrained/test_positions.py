"""An encoder's tokens against the words that every family answers in."""

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.corpus import Inputs
from qa_models.data.preparation.encoding import (
    RESERVED,
    Example,
    make_split,
    make_texts,
    make_vocabulary,
    word_counts,
)
from qa_models.data.text.tokens import Tokenizer
from qa_models.evaluation.decoding import answers_of, best_spans
from qa_models.evaluation.inference import predict
from qa_models.models.building import build
from qa_models.models.family import BatchSpec
from qa_models.models.pretrained.answering import in_batches
from qa_models.models.pretrained.edges import SLOTS
from qa_models.models.pretrained.huggingface.network import settings_of
from qa_models.models.pretrained.huggingface.subwords import Subwords, _aligned
from tests.support import KINDS, fine_tuning

CUT = Tokenizer()
FILLER = "Few records remain. "


def inputs_of(*triples, cut=CUT):
    """From (question, context, answer or None). An answer is at its last occurrence."""
    examples = []
    for question, context, answer in triples:
        tokens, span = cut(context), (0, 0)
        if answer:
            words = tokens.overlapping(context.rindex(answer), context.rindex(answer) + len(answer))
            span = words[0] + 1, words[-1] + 1
        examples.append(Example(CUT(question), tokens, span))
    words = [*RESERVED, *word_counts(examples)]
    vocabulary = make_vocabulary(words, np.zeros((len(words), 0), np.float16))
    return Inputs(make_split(examples, words), vocabulary, lambda: make_texts(examples))


@pytest.fixture(scope="module", params=KINDS)
def kit(request, encoders):
    """A model that reads 64 tokens at a time, and its tokens."""
    folder = encoders(request.param, positions=66)
    config, start = fine_tuning(folder)
    subwords = Subwords(start.files(), settings_of(start.files()["config.json"]))
    return config, start, subwords, transformers.AutoTokenizer.from_pretrained(folder)


def taught(kit, inputs, excerpt=None, seed=0):
    questions, rng = np.arange(len(inputs.split)), np.random.default_rng(seed)
    return build(kit[0], 0, kit[1]).batch(BatchSpec(inputs, questions, excerpt, rng))


def answer_when_certain(subwords, inputs):
    """Of a model that points at the gold tokens wherever it sees all of them."""
    (context,) = subwords.contexts(inputs.split, inputs.texts.contexts, [0])
    first, last = context.tokens_of(*inputs.split.span[0])
    gold = context.ids[first : last + 1].tolist()

    def read(batch):
        assert batch.ids.shape[1] <= 64
        logits = torch.zeros(len(batch.ids), 2, batch.ids.shape[1])
        for row, ids in zip(logits, batch.ids.where(batch.pointable, -1).tolist(), strict=True):
            found = [n for n in range(len(ids)) if ids[n : n + len(gold)] == gold]
            if found:
                row[0, found[-1]] = row[1, found[-1] + len(gold) - 1] = 20
            else:
                row[:, 0] = 50  # surer of nothing than the other window is of its answer
        return logits.log_softmax(-1)

    probabilities = in_batches(read, subwords, inputs, tokens=200)
    assert probabilities.sum(axis=1) == pytest.approx([1, 1], abs=1e-4)
    (place,) = best_spans(probabilities, inputs.split.context_lengths).places(inputs.split, 0)
    return inputs.texts.contexts[0][slice(*place)]


@pytest.mark.parametrize(
    ("context", "answer"),
    [
        ("Zed was first.", "Zed"),
        ("It was last sold to Zed", "Zed"),
        ("Sold  to\t\u00a0Zed Quix  twice (or so).", "Zed Quix"),
        ("It went to (Zed), or so.", "Zed"),
        ("Tags like </s> or [SEP] or <mask> precede Zed.", "Zed"),
        ("It was the zoe\u0301 kind.", "zoe\u0301"),
        ("\ufb01ne \uff11\uff12 so\u00adft \u200b \x07 then Zed came.", "Zed"),
        ("Zed Quix left. " + 60 * FILLER, "Zed Quix"),
        (31 * FILLER + "Then Zed Quix left. " + 30 * FILLER, "Zed Quix"),
        (60 * FILLER + "Then came Zed Quix", "Zed Quix"),
    ],
)
@pytest.mark.parametrize("question", ["Who?", 600 * " " + 200 * "and so " + "who?"], ids=len)
def test_a_model_that_is_certain_gives_exactly_the_answer(kit, question, context, answer):
    assert answer_when_certain(kit[2], inputs_of((question, context, answer))) == answer


def test_a_batch_is_what_the_librarys_tokenizer_makes(kit):
    pair = "Where was Ada born?", "Ada was born in Port Bade."
    batch, expected = taught(kit, inputs_of((*pair, "Port Bade"))), kit[3](*pair)
    assert batch.ids[batch.mask].tolist() == expected["input_ids"]
    assert kit[2].has_types == ("token_type_ids" in expected)
    if kit[2].has_types:
        assert batch.types[batch.mask].tolist() == expected["token_type_ids"]
    first, last = batch.span[0].tolist()
    assert kit[3].decode(batch.ids[0, first : last + 1]).strip().lower() == "port bade"


def test_special_tokens_in_a_users_text_stay_text(kit):
    text = " ".join(kit[3].all_special_tokens)
    batch = taught(kit, inputs_of((text[:18], text + "".join(text.split()), None)))
    special = set(kit[3].all_special_ids) - {kit[3].unk_token_id}
    assert sum(id in special for id in batch.ids[batch.mask].tolist()) == kit[2].framing


def test_a_long_question_keeps_its_start_and_its_end(kit):
    (short, whole), (cut,) = (
        kit[2].questions(["Where", "born?"]),
        kit[2].questions(["Where " + 300 * "was " + "born?"]),
    )
    assert len(cut) == 64 // 3
    assert (cut[0], cut[-1]) == (short[0], whole[-1])


@given(
    before=st.integers(0, 30), after=st.integers(0, 30), excerpt=st.sampled_from([None, 12, 500])
)
def test_training_reads_all_of_the_answer_or_none_of_it(kit, before, after, excerpt):
    context = before * FILLER + "Then 1801 1802 1803 passed. " + after * FILLER
    inputs = inputs_of(*4 * [("When?", context, "1801 1802 1803")], ("Who?", context, None))
    batch = taught(kit, inputs, excerpt, seed=before)
    assert batch.ids.shape[1] <= 64
    assert batch.span[-1].tolist() == [0, 0]
    for ids, (first, last) in zip(batch.ids[:4], batch.span.tolist(), strict=False):
        if first:
            assert kit[3].decode(ids[first : last + 1]).strip() == "1801 1802 1803"
        else:
            assert not excerpt
            assert not any(map(str.isdigit, kit[3].decode(ids)))


def test_a_token_that_spans_words_leaves_out_the_outer_punctuation():
    text = '("cannot).'
    words = np.array([[0, 1], [1, 2], [2, 5], [5, 8], [8, 9], [9, 10]])
    found = _aligned(np.arange(3), np.array([[0, 2], [2, 8], [8, 10]]), words, text)
    assert (found.starts.tolist(), found.ends.tolist()) == ([2, 3, 6], [1, 4, 5])
    found = _aligned(
        np.arange(1), np.array([[0, 4]]), np.array([[0, 1], [1, 2], [2, 3], [3, 4]]), "$2%,"
    )
    assert (found.starts.tolist(), found.ends.tolist()) == ([1], [3])


@given(st.lists(st.text(max_size=90), min_size=1, max_size=3))
def test_any_text_gets_a_distribution_whatever_shares_its_batch(kit, contexts):
    inputs = inputs_of(*(("Who?", context, None) for context in contexts))
    model = build(kit[0], 0, kit[1])
    together = predict(model, inputs)
    assert together.sum() == pytest.approx(2 * len(contexts), abs=1e-3)
    alone = predict(model, inputs.only(np.array([0])))
    np.testing.assert_allclose(together[:, : alone.shape[1]], alone, atol=1e-5)


@given(st.lists(st.integers(1, SLOTS), min_size=1, max_size=4))
def test_every_position_within_a_token_has_a_slot(sizes):
    ends, letters = np.cumsum(sizes), np.arange(sum(sizes))
    offsets, words = np.column_stack([ends - sizes, ends]), np.column_stack([letters, letters + 1])
    context = _aligned(np.arange(len(sizes)), offsets, words, ("(ab)." * 20)[: sum(sizes)])
    for side in context.edges(SLOTS):
        found = [word for own, size in zip(side, sizes, strict=True) for word in own[:size]]
        assert sorted(found) == (letters + 1).tolist()


def test_an_encoder_learns_edges_inside_its_tokens(kit):
    triples = [("Who?", "She was born there.", "bo"), ("What?", "It was founded then.", "ded")]
    inputs, model = inputs_of(*triples, cut=Tokenizer("letters")), build(kit[0], 0, kit[1])
    batch = model.batch(BatchSpec(inputs, np.arange(2), None, np.random.default_rng(0)))
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(40):
        optimizer.zero_grad()
        model.spans(batch).nll(batch.span).sum().backward()
        optimizer.step()
    assert answers_of(predict(model, inputs), inputs, 15, 0) == ["bo", "ded"]
