import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensemble.answers import inert_slice
from qa_models.scoring import normalize


@pytest.mark.parametrize(
    ("context", "start", "expected"),
    [
        ("it is -40", 6, "-40"),
        ("it is -40 °C", 6, " -40 °C"),
        ("see =SUM(A1)", 4, " =SUM(A1)"),
        ("=+ SUM(A1)", 0, "SUM(A1)"),
        ("by\n@home", 3, "home"),
        ("a - b", 0, "a - b"),
    ],
)
def test_a_formula_stays_text(context, start, expected):
    assert inert_slice(context, start, len(context)) == expected


@given(st.text("=+-@ a1(\n", min_size=4), st.integers(0, 2))
def test_the_answer_is_still_verbatim_and_scores_the_same(context, start):
    answer = inert_slice(context, start, len(context))
    assert answer
    assert context.endswith(answer)
    assert normalize(answer) == normalize(context[start:])
