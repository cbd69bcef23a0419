"""Placing answers in their contexts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.readers.answer_offsets import place_answers
from qa_models.data.readers.questions import Question
from qa_models.data.readers.rows import Answer

WAYS = {
    "from 0": len,
    "from 1": lambda before: len(before) + 1,
    "in UTF-8 bytes": lambda before: len(before.encode()),
    "in UTF-16 units": lambda before: len(before.encode("utf-16-le")) // 2,
    "with CRLF line ends": lambda before: len(before.replace("\n", "\r\n")),
}


def question(context, text, start=None, asked="?"):
    return Question("q", 0, context, asked, (Answer(text=text, answer_start=start),), None)


def found(*questions):
    answers = (q.answers[0] for q in place_answers(questions).questions)
    return [(answer.text, answer.answer_start) for answer in answers]


@given(st.lists(st.text("oé😀\n ", max_size=30), max_size=5), st.sampled_from(list(WAYS)))
def test_the_way_that_fits_the_whole_file_finds_each_intended_occurrence(befores, way):
    befores.append("😀😀é\n\n\n\n\n.")  # which only one way fits
    questions = [question(f"{b}o{'o' * 9 * (b[-1:] != '.')}", "o", WAYS[way](b)) for b in befores]
    assert place_answers(questions).counting == way
    assert found(*questions) == [("o", len(before)) for before in befores]


def test_line_ends_may_have_grown_since_the_count():
    assert found(question("a\r\n\r\n\r\nb b b", "b", 6), question("\r\n\r\nb", "b", 2)) == [
        ("b", 9),
        ("b", 4),
    ]


@pytest.mark.parametrize(
    ("context", "text", "start", "expected"),
    [
        ("a cat, a cat", " cat ", 8, ("cat", 9)),
        ("a cat, and then a cat", "cat", 14, ("cat", 18)),
        ("One.\r\nA cat\r\nsat", "cat\nsat", 7, ("cat\r\nsat", 8)),
        ("a party for art", "art", -1, ("art", 12)),
        ("In Paris", "paris", None, ("Paris", 3)),
        ("by Zoe\u0308", "Zo\u00eb", None, ("Zoe\u0308", 3)),
        ("a cat", "dog", 2, ("dog", None)),
    ],
)
def test_any_other_answer_is_looked_for_by_its_text(context, text, start, expected):
    sound = question("x", "x", 0)
    assert found(question(context, text, start), sound, sound)[0] == expected


def test_with_no_start_the_question_chooses_between_occurrences():
    context = (
        "The mill opened in May. Much later, after many other things, the school closed in May."
    )
    placed = place_answers([question(context, "May", asked="When did the school close?")])
    assert placed.questions[0].answers[0].answer_start == context.rindex("May")
    assert (placed.repaired, placed.chosen) == ([], ["q"])
