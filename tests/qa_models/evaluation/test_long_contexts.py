import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.batches.windows import LONGEST_WHOLE, OVERLAP, WINDOW, windows
from qa_models.data.corpus import Inputs
from qa_models.data.preparation.encoding import (
    RESERVED,
    Example,
    make_split,
    make_texts,
    make_vocabulary,
    word_counts,
)
from qa_models.data.text.passages import PASSAGE, Passages
from qa_models.data.text.tokens import Tokenizer
from qa_models.evaluation.decoding import answers_of, best_spans
from qa_models.evaluation.inference import BATCH_TOKENS, predict
from qa_models.evaluation.retrieval import PENALTY
from qa_models.models.word.model import Reader


@given(st.integers(WINDOW + 1, 60_000))
def test_every_word_is_in_one_core_with_text_on_both_sides(length):
    layout = windows(length)
    assert [word for window in layout for word in window.core] == list(range(length))
    for read, core in layout:
        assert len(read) == WINDOW
        assert core.start - read.start >= min(core.start, OVERLAP // 2 - 1)
        assert read.stop - core.stop >= min(length - core.stop, OVERLAP // 2 - 1)
    assert len(layout) <= length / (WINDOW - OVERLAP) + 1


class Spotter(torch.nn.Module):
    """Reads each word's logits from its vector, and notes how much it is given at once."""

    def __init__(self):
        super().__init__()
        self.unused, self.sizes = torch.nn.Parameter(torch.zeros(1)), []

    probabilities, device, passages = Reader.probabilities, Reader.device, None

    def forward(self, batch):
        self.sizes.append(batch.context.numel())
        return batch.vectors[batch.context].mT.log_softmax(dim=-1)


@pytest.mark.parametrize("length", [LONGEST_WHOLE, LONGEST_WHOLE + 1, 20_000])
def test_an_answer_is_found_anywhere_with_the_same_margin(length):
    words = [*RESERVED, "hay", "first", "last"]
    vectors = np.array([[-99, -99], [1, 1], [-9, -9], [3, -9], [-9, 4]], np.float16)
    starts, tokenizer = [0, windows(length)[0].core.stop - 1, length - 3], Tokenizer()
    texts = ["hay " * n + "first hay last" + " hay" * (length - n - 3) for n in starts]
    split = make_split(
        [Example(tokenizer("hay"), tokenizer(text)) for text in [*texts, "hay"]], words
    )
    model = Spotter()
    probabilities = predict(model, Inputs(split, make_vocabulary(words, vectors), None))
    spans = best_spans(probabilities, split.context_lengths)
    *found, nothing = spans.places(split, 0)
    assert [t[slice(*place)] for t, place in zip(texts, found, strict=True)] == [
        "first hay last"
    ] * 3
    assert nothing is None
    assert spans.margin[:3] == pytest.approx(3 + 4 - 1 - 1, abs=1e-4)
    assert probabilities.sum() == pytest.approx(2 * 4, abs=1e-3)
    assert max(model.sizes) <= BATCH_TOKENS["cpu"]


@given(
    st.lists(
        st.sampled_from(
            ["word ", "end. ", "stop.\n", "\n\n", "字" * 700, " " * 2000, 60 * "so on "]
        ),
        min_size=1,
        max_size=80,
    )
)
def test_passages_cover_a_text_and_none_is_long(pieces):
    text, covered = "".join(pieces), 0
    for start, end in Passages(text).places:
        assert start <= covered < end <= start + 1.5 * PASSAGE
        covered = end
    assert covered == len(text)


@pytest.mark.parametrize(("subject", "asked"), [("Orchards", "orchard?"), ("果园在", "果园?")])
def test_the_passage_with_the_questions_rare_words_comes_first(subject, asked):
    paragraphs = [f"{subject * (n == 7)} {'what is in the town. ' * 30}" for n in range(12)]
    assert Passages("\n".join(paragraphs)).best_first(f"What is in the {asked}")[0] == 7


def skimmed(*pairs):
    """By a model that reads two passages, and points from "first" to "last"."""
    tokenizer, model = Tokenizer(), Spotter()
    examples = [Example(tokenizer(question), tokenizer(context)) for question, context in pairs]
    words, known = [*RESERVED, *word_counts(examples)], {"first": [9, -9], "last": [-9, 9]}
    vectors = np.array(
        [[-99, -99], [0, 0], *(known.get(w, [-9, -9]) for w in words[2:])], np.float16
    )
    split = make_split(examples, words)
    inputs = Inputs(split, make_vocabulary(words, vectors), lambda: make_texts(examples))
    model.passages = 2
    probabilities = predict(model, inputs)
    margins = best_spans(probabilities, split.context_lengths).margin
    return answers_of(probabilities, inputs, 15, 0), margins, sum(model.sizes)


@given(st.integers(0, 600))
def test_skimming_finds_an_answer_anywhere_and_reads_little(before):
    text = "Some hay. " * before + "So first cow last. " + "Some hay. " * (600 - before)
    answers, _, read = skimmed(("cow?", text), ("cow?", "first to last"), ("cow?", ""))
    assert answers == ["first cow last", "first to last", ""]
    assert read < 1800 * 2 / 3


def test_a_passage_unlike_the_question_needs_more_confidence():
    hay = "Some hay. " * 60
    text = "\n".join([f"cow {hay}", f"first and last. {hay}", *8 * [hay]])
    answers, margins, _ = skimmed(("cow?", text), ("and?", text), ("unrelated?", text))
    assert answers == 3 * ["first and last"]
    assert margins == pytest.approx([18 - 2 * PENALTY, 18, 18], abs=1e-3)
