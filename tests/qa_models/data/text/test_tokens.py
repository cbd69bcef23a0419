import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.text.tokens import Tokenizer

tokenize = Tokenizer()


@given(st.text(st.one_of(st.sampled_from("ab .,'-\n\t\u00a0"), st.characters(codec="utf-8"))))
@pytest.mark.parametrize("tokenize", [tokenize, Tokenizer("words"), Tokenizer("letters")])
def test_tokens_are_the_text_without_its_white_space(tokenize, text):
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
    pieces = map(slice, tokens.starts, tokens.ends, strict=True)
    assert "".join(text[piece] for piece in pieces) == "".join(text.split())


@pytest.mark.parametrize(
    "cut",
    [
        "桥|在|1907|年|由|NASA|建|成|。",
        "다|리|는 |1907|년|에",
        "ส|ะ|พ|า|น|นี้",
        "12|metres |$|5|/|day |1907|\u2013|08 |Leeds|[|2|]",
        "l|'|île |Zoe\u0308",
        "the |U.S. |did|n't |in |1,200.5 |19th |1990s |H1N1 |AT&T |Ada|'s",
    ],
)
def test_an_answer_can_start_wherever_people_would_mark_one(cut):
    assert tokenize(cut.replace("|", "")).words == [part.strip() for part in cut.split("|")]
