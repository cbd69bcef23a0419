from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.text.tokens import Tokenizer
from qa_models.evaluation.predictions import submission
from qa_models.files.spreadsheet import answer_was_retyped


@pytest.mark.parametrize(
    ("answer", "cell"),
    [
        ("-40", "-40"),
        ("-41°C", " -41°C"),
        ("=+ SUM(A1)", " =+ SUM(A1)"),
        ("@home", " @home"),
        ("\uff1dA1", " \uff1dA1"),
        ("a - b", "a - b"),
    ],
)
def test_a_formula_stays_text_and_loses_no_character(answer, cell):
    assert submission({"1": answer}, ["1"]).decode().splitlines()[1] == f"1,{cell}"


def test_an_id_stays_text_too():
    rows = submission({"=1+1": "", "-5": ""}, ["=1+1", "-5"]).splitlines()
    assert rows[1:] == [b"-5,", b" =1+1,"]


TOKENIZER = Tokenizer()
CONTEXT = "007 paid $5.5 or 1.50 for 1,000 of 2-3 in March 1990, at 3:30 on 9/11/2001; four."


@pytest.mark.parametrize("answer", ["7", "$5.50", "1.5", "3-Feb", "Mar-90", "#NAME?", "1.2E+11"])
def test_what_a_spreadsheet_makes_of_an_answer_is_noticed(answer):
    assert answer_was_retyped(answer, CONTEXT)


@pytest.mark.parametrize("answer", ["007", "1000", "3", "9/11/2001", "4", "19", "NA", ""])
def test_other_answers_are_scored_even_if_the_context_lacks_them(answer):
    assert not answer_was_retyped(answer, CONTEXT)


@given(st.text("0012.,-/$% a", max_size=12))
def test_none_of_our_own_answers_looks_retyped(context):
    tokens = TOKENIZER(context)
    for start, end in product(tokens.starts, tokens.ends):
        assert not answer_was_retyped(context[start:end], context)
