import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.corpus import Inputs
from qa_models.data.encoding import RESERVED, Example, make_split, make_vocabulary
from qa_models.data.tokens import Tokenizer
from qa_models.data.windows import LONGEST_WHOLE, OVERLAP, WINDOW, windows
from qa_models.evaluation.decoding import best_spans
from qa_models.evaluation.inference import BATCH_TOKENS, predict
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

    probabilities = Reader.probabilities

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
