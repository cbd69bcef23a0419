"""CSV and TSV."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.readers.questions import read_labelled, read_questions
from qa_models.errors import InputError

CLEAN = (
    'id,question,context,answer\n007,Who?,"NA, or ""null""",NA\n8,Why?,[1] is all,[1]\n9,How?,x,\n'
)
EXPECTED = [
    ("007", "Who?", 'NA, or "null"', ["NA"]),
    ("8", "Why?", "[1] is all", ["[1]"]),
    ("9", "How?", "x", []),
]
TEXT = st.text(st.sampled_from("ab1 ,;\t\n'\"\\[]{}()é😀"), min_size=1).filter(str.strip)


def read(folder, text, name="a.csv", reader=read_labelled):
    (folder / name).write_bytes(text.encode())
    questions = reader(folder / name)
    return [(q.id, q.text, q.context, [answer.text for answer in q.answers]) for q in questions]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("NA; ", "NA, "),
        CLEAN.replace(",", "\t").replace("NA\t ", "NA, "),
        "My questions,,,\n\n" + CLEAN + ",,,\n\n",
        CLEAN.replace("id,question,context,answer", " ID ,Query,Passage,Answer Text"),
        CLEAN.replace("\n", ",,\n"),
    ],
)
def test_every_way_of_saving_gives_the_same_questions(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


def test_a_tsv_needs_no_quoting(tmp_path):
    text = 'question\tcontext\tanswer\nWho?\t"Me," said Ada.\tAda\n'
    assert read(tmp_path, text, "a.TSV") == [("1", "Who?", '"Me," said Ada.', ["Ada"])]


@given(
    st.lists(TEXT, min_size=1, max_size=3), TEXT, st.sampled_from(["arrays", "lists", "columns"])
)
def test_answers_come_back_as_pandas_printed_them(tmp_path_factory, texts, context, form):
    arrays = {
        "text": np.array(texts, object),
        "answer_start": np.arange(len(texts), dtype=np.int32),
    }
    cells = {
        "arrays": {"answers": arrays},
        "lists": {"answers": [{"text": text, "answer_start": 0} for text in texts]},
        "columns": {f"answers.{key}": column for key, column in arrays.items()},
    }[form]
    text = pd.DataFrame([{"question": "?", "context": f"x{context}", **cells}]).to_csv()
    assert read(tmp_path_factory.getbasetemp(), text) == [("1", "?", f"x{context}", texts)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Frage;Kontext\na;b\n", r"for the question .* and the context .* has 'Frage', 'Kontext'"),
        ("", "has none"),
        ("question,context,reply\na,b,c\n", r"unlabelled.* the answer .* has .*'reply'"),
        ("question,context,answer,answer\na,b,c,d\n", "2 columns named 'answer'"),
        ("question,Context,CONTEXT\na,b,c\n", "could each be the context"),
        ("question,context,answer\na,b,b\na,b", "row 3 has 2 of 3 cells"),
        ("question,context,answer\na,b, and c,b\n", "lacks quotes.* line 2"),
        ('question,context,answer\na,b,b\na,"b', "cut off"),
        (
            "question,context,answers\na,b,{'text': __import__('os').abort()}\n",
            "row 2: .* not a whole",
        ),
        ("question,context,answer,start\na,b,b,one\n", "row 2, answers.* valid integer"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "encoding", "message"),
    [
        ("a.csv", "cp1252", "not UTF-8"),
        ("a.csv", "utf-16", "not UTF-8"),
        ("a.xlsx", "utf-8", "as CSV"),
    ],
)
def test_no_encoding_is_guessed(tmp_path, name, encoding, message):
    (tmp_path / name).write_text("question,context\nOù?,là", encoding=encoding)
    with pytest.raises(InputError, match=message):
        read_questions(tmp_path / name)


def test_a_cell_may_hold_a_whole_document(tmp_path):
    context = "word " * 100_000
    assert read(tmp_path, f"question,context\n?,{context}", reader=read_questions)[0][2] == context


def test_a_start_may_be_spelled_as_any_table_does(tmp_path):
    starts = ["2", "2.0", "2E+00", "NA", "nan", " "]
    (tmp_path / "a.csv").write_text(
        "question,context,answer,start\n" + "".join(f"?,a b,b,{x}\n" for x in starts)
    )
    found = [question.answers[0].answer_start for question in read_questions(tmp_path / "a.csv")]
    assert found == [2, 2, 2, None, None, None]
