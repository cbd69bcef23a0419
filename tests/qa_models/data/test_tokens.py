from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.tokens import Tokenizer

tokenize = Tokenizer()


@given(st.text(st.one_of(st.sampled_from("ab .,'-\n\t\u00a0"), st.characters(codec="utf-8"))))
def test_tokens_are_the_text_without_its_white_space(text):
    tokens = tokenize(text)
    assert [text[a:b] for a, b in zip(tokens.starts, tokens.ends, strict=True)] == tokens.words
    assert "".join(tokens.words) == "".join(text.split())


@given(st.integers(0, 30), st.integers(0, 30))
def test_overlap_means_sharing_a_character(start, end):
    tokens = tokenize("It's  5km (or so),\nthey say.")
    sharing = [
        number
        for number, (a, b) in enumerate(zip(tokens.starts, tokens.ends, strict=True))
        if set(range(a, b)) & set(range(start, end))
    ]
    assert list(tokens.overlapping(start, end)) == sharing


def test_a_long_run_without_spaces_is_cut_up_and_loses_nothing():
    text = f"a {'x' * 1000} {'!?' * 1000}"
    tokens = Tokenizer()(text)
    assert max(map(len, tokens.words)) == 256
    assert "".join(map(text.__getitem__, map(slice, tokens.starts, tokens.ends))) == "".join(
        text.split()
    )
