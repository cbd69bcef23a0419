import pytest

from qa_models.data.squad import read_labelled, read_questions
from qa_models.errors import InputError
from tests.support import entry, write_squad


@pytest.fixture
def path(tmp_path):
    return write_squad(tmp_path / "a.json", ("Zoë ran.", [entry(7, "Who?", "Zoë", 0)]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reads_what_editors_save(path, encoding):
    path.write_text(path.read_text("utf-8") + "\r\n", encoding)
    (question,) = read_labelled(path)
    assert (question.id, question.context, question.answers[0].text) == ("7", "Zoë ran.", "Zoë")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda raw: raw[:-20], "cut off"),
        (lambda raw: b"", "cut off"),
        (lambda raw: b"[]", "JSON object"),
        (lambda raw: b'{"data": []}', "no questions"),
        (lambda raw: b"[" * 100_000, "nested"),
        (lambda raw: raw.decode().encode("latin-1"), "not UTF-8"),
        (lambda raw: raw.replace(b"ran", rb"\ud800"), r"paragraphs\[0\].context"),
        (lambda raw: raw.replace(b'"question"', b'"q"'), r"qas\[0\].question: Field required"),
    ],
)
def test_damage_is_named_with_the_file(path, damage, message):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=rf"a\.json.*{message}"):
        read_questions(path)


def test_a_repeated_id_is_refused(path):
    write_squad(path, ("Text.", [entry("x", "One?"), entry("x", "Two?")]))
    with pytest.raises(InputError, match="'x' is used by 2"):
        read_questions(path)


def test_unlabelled_differs_from_unanswerable(path):
    assert len(read_labelled(write_squad(path, ("Text.", [entry("x", "Why?")])))) == 1
    write_squad(path, ("Text.", [{"id": "x", "question": "Why?", "answers": []}]))
    with pytest.raises(InputError, match="unlabelled"):
        read_labelled(path)
