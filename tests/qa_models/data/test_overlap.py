"""Dev and test are not trained on, however they were copied, and what is shared is counted."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.overlap import overlaps
from qa_models.data.text.folding import folded
from qa_models.data.text.tokens import Tokenizer
from tests.support import corpus_of, entry

TEXT, ASKED = "The cat's café is open.", "Whose is it?"
OTHER = ("A dog.", [entry("o", ASKED)])
COPIES = [
    lambda text: f"{text} ",
    str.upper,
    lambda text: text.replace(" ", "\r\n\u00a0"),
    lambda text: text.replace("'", "\u2019").replace("é", "e\u0301").replace("?", " ?"),
]
TOKENIZER = Tokenizer()


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("split", ["dev", "test"])
def test_a_copied_question_is_left_out_of_training(tmp_path, copy, split):
    held_out = {key: [("Else.", [entry("e", "Why?")])] for key in ("dev", "test")}
    held_out[split] = [(TEXT, [entry("d", ASKED)])]
    train = [OTHER, (copy(TEXT), [entry("a", ASKED)]), (TEXT, [entry("b", copy(ASKED))])]
    corpus = corpus_of(tmp_path, train, **held_out)
    assert len(corpus.train) == 1
    assert corpus.manifest.left_out == {"also in dev or test": 2}
    assert "Overlap" not in corpus.describe()


@pytest.mark.parametrize("text", [TEXT, " ".join(f"the w{n}" for n in range(900))], ids=len)
def test_a_shared_context_is_counted(tmp_path, text):
    dev = [("New.", [entry("b", "Who?")]), (text, [entry("c", "Why?"), entry("d", "How?")])]
    corpus = corpus_of(tmp_path, [(f"{text.upper()} ", [entry("a", "Who?")])], dev, [OTHER])
    assert "Overlap: 2 of 3 dev questions, such as 'c', have a context" in corpus.describe()
    assert list(overlaps(corpus, [corpus])) == ["dev"]


def test_another_corpus_may_have_trained_on_the_questions_themselves(tmp_path):
    dev = [("Else.", [entry("e", "Why?")])]
    scored = corpus_of(tmp_path / "a", [OTHER], dev, [(TEXT, [entry("t", ASKED), entry("u", "?")])])
    trained = corpus_of(tmp_path / "b", [(TEXT.lower(), [entry("a", f"{ASKED} ")])], dev, [])
    found = overlaps(scored, [scored, trained])["test"]
    assert (found.same_context, found.same_question, found.example) == (2, 1, "t")


@given(st.text())
def test_a_text_and_its_tokens_fold_alike(text):
    assert "".join(map(folded, TOKENIZER(text).words)) == folded(text)
