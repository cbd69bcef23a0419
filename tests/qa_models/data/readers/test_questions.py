import gzip
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.readers.formats import documents
from qa_models.data.readers.questions import Contents, read_labelled, read_questions
from qa_models.data.readers.rows import MAX_CONTEXT, MAX_QUESTION
from qa_models.errors import InputError
from tests.support import entry, write_squad

TEXT = "Zoë 😀\u2028ran 東京."
ROWS = [
    {"id": 7, "title": "A", "context": TEXT, "question": "Who?", "answers": (["Zoë"], [0])},
    {"id": 8, "title": "A", "context": TEXT, "question": "Why?", "answers": ([], [])},
    {"id": 9, "title": "B", "context": "Yes", "question": "Eh?", "answers": (["Yes"], [0])},
]
FLAT = [
    row | {"answers": dict(zip(["text", "answer_start"], row["answers"], strict=True))}
    for row in ROWS
]
UNTITLED = [{key: value for key, value in row.items() if key != "title"} for row in FLAT]
EXPECTED = [
    ("7", 0, TEXT, "Who?", [("Zoë", 0)]),
    ("8", 0, TEXT, "Why?", []),
    ("9", 1, "Yes", "Eh?", [("Yes", 0)]),
]


def nested(**extra):
    def article(row):
        answers = [{"text": t, "answer_start": s} for t, s in zip(*row["answers"], strict=True)]
        flags = dict.fromkeys(extra, not answers)
        qa = {"id": row["id"], "question": row["question"], "answers": answers, **flags}
        return {"title": row["title"], "paragraphs": [{"context": row["context"], "qas": [qa]}]}

    return list(map(article, ROWS))


def dumps(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


def lines(rows, end="\n"):
    return "".join(dumps(row) + end for row in rows)


def plain(questions):
    return [
        (q.id, q.article, q.context, q.text, [(a.text, a.answer_start) for a in q.answers])
        for q in questions
    ]


FORMS = {
    "squad-1.1.json": dumps({"version": "1.1", "data": nested()}),
    "squad-2.0.JSON": dumps({"data": nested(is_impossible=True)}, indent=1).replace("\n", "\r\n"),
    "articles.jsonl": lines(nested()),
    "rows.jsonl": lines(FLAT),
    "rows.json": lines(FLAT),
    "old-mac.jsonl": lines(FLAT, end="\r"),
    "jq.json": "\n".join(dumps(row, indent=2) for row in FLAT),
    "blank-lines.NDJSON": "\r\n" + lines(FLAT, end="\r\n\r\n"),
    "untitled.jsonl": lines(UNTITLED),
    "pandas.json": lines(row | {"id": float(row["id"])} for row in FLAT),
    "list.json": dumps(FLAT),
    "data.json": dumps({"data": FLAT}),
    "qid.jsonl": lines(FLAT).replace('"id"', '"qid"'),
    "camel.jsonl": lines(FLAT).replace('"id"', '"questionId"').replace("r_start", "rStart"),
    "both.jsonl": lines(row | {"ID": 0, "qid": 0} for row in FLAT),
}
TABLED = [
    {key: row[key] for key in ("id", "title", "context", "question")}
    | dict(
        zip(
            ["answer_text", "answer_start"],
            (x[0] if x else None for x in row["answers"]),
            strict=True,
        )
    )
    for row in ROWS
]
FORMS |= {
    "answer_text.jsonl": lines(TABLED),
    "none.jsonl": lines(TABLED).replace("null,", '"none", "is_impossible": true,'),
    "more-keys.jsonl": lines(row | {"start": 1, "data": {}} for row in FLAT),
    "gaps.jsonl": lines(TABLED).replace("null", "NaN").replace(": 0}", ": 0.0}"),
    "flattened.jsonl": lines(TABLED).replace("answer_text", "text"),
    "synonyms.jsonl": lines(TABLED).replace('"context', '"Passage').replace('"question', '"query'),
    "one-answer.jsonl": lines(FLAT).replace('"answers', '"answer'),
    "simpletransformers.json": dumps([a["paragraphs"][0] for a in nested(is_impossible=True)]),
}
for name in ("squad-2.0.JSON", "rows.jsonl"):
    for case in (str.title, str.upper):
        keys = re.sub(r'"\w+":', lambda key, case=case: case(key[0]), FORMS[name])
        FORMS[f"{case.__name__}-{name}"] = keys


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_questions(tmp_path, name):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        raw = FORMS[name].encode(encoding)
        for path, content in {name: raw, f"{name}.GZ": gzip.compress(raw)}.items():
            (tmp_path / path).write_bytes(content)
            assert plain(read_labelled(tmp_path / path)) == EXPECTED


@pytest.mark.parametrize("rows", [FLAT, UNTITLED])
def test_parquet_does_too(tmp_path, rows):
    path = tmp_path / "a.PARQUET"
    pq.write_table(pa.Table.from_pylist(rows), path)
    assert plain(read_labelled(path)) == EXPECTED
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"a\.PARQUET is cut off"):
        read_questions(path)


@given(st.text(), st.text(min_size=1).filter(str.strip))
def test_any_text_is_kept_as_it_is_and_rows_without_ids_are_numbered(
    tmp_path_factory, context, question
):
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_bytes(lines([{"context": context, "question": question}] * 2).encode())
    assert plain(read_questions(path)) == [(id, 0, context, question, []) for id in "12"]


@pytest.fixture
def path(tmp_path):
    return write_squad(tmp_path / "a.json", ("Zoë ran.", [entry(7, "Who?", "Zoë", 0)]))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda raw: raw[:-20], "cut off.*line 1 column"),
        (lambda raw: b"", "no questions"),
        (lambda raw: b"[3]", r"\[0\], Input should be a JSON object"),
        (lambda raw: b'{"data": []}', "no questions"),
        (lambda raw: b"[" * 100_000, "nested"),
        (lambda raw: raw.decode().encode("latin-1"), "not UTF-8"),
        (lambda raw: raw.replace(b"ran", rb"\ud800"), r"paragraphs\[0\].*context"),
        (lambda raw: raw.replace(b'"question"', b'"q"'), r"qas\[0\]: it needs .* question .*'q'"),
        (lambda raw: raw.replace(b'"id"', b'"ID": 1, "Id"'), "'ID' and 'Id' could each be the id"),
        (lambda raw: raw.replace(b"Who?", b" "), "the question is empty in 1 of 1 entries"),
        (lambda raw: raw.replace(b"Who", b"a" * MAX_QUESTION), "5,001 characters; the limit"),
        (lambda raw: raw.replace(b"ran", b"a" * MAX_CONTEXT), "context has 2,000,005 characters"),
    ],
)
def test_damage_is_named_with_the_file(path, damage, message):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=rf"a\.json.*{message}"):
        read_questions(path)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (dumps(FLAT[2]).replace(":", "", 1), "line 5 column 7"),
        (dumps(FLAT[2]).replace("[0]", "[0, 1]"), "line 5, answers: .* lists of one length"),
    ],
)
def test_a_bad_row_is_named_by_its_line(path, last, message):
    path.write_text(lines(FLAT[:2], end="\n\n") + last, encoding="utf-8")
    with pytest.raises(InputError, match=rf"a\.json.*{message}"):
        read_questions(path)


@given(st.lists(st.sampled_from([None, "", 1, 2, "3", "a", "a#2", "1#2"]), min_size=1, max_size=9))
def test_every_question_gets_an_id_of_its_own_and_takes_no_others(tmp_path_factory, given):
    path = tmp_path_factory.getbasetemp() / "ids.jsonl"
    path.write_text(lines({"id": id, "context": "c", "question": "?"} for id in given))
    ids = [question.id for question in read_questions(path)]
    assert len(set(ids)) == len(given)
    assert all(ids[given.index(id)] == str(id) for id in filter(None, given))


def test_a_few_empty_questions_are_left_out_and_counted(path):
    write_squad(path, ("Text.", [entry(n, text) for n, text in enumerate(["?", " ", None, "?"])]))
    contents = Contents.read(path)
    assert [question.id for question in contents.questions] == ["0", "3"]
    assert contents.notes() == ["Left out, as the question is empty: 2, such as '1'."]


def test_mrqa_has_a_header_and_spans_that_include_their_end(path):
    detected = [{"text": "ada", "char_spans": [[0, 2], [9, 11]]}]
    qa = {
        "qid": "q",
        "question": "Who?",
        "answers": ["ada", "Lovelace"],
        "detected_answers": detected,
    }
    path.write_text(lines([{"header": {}}, {"id": "", "context": "Ada, yes Ada", "qas": [qa]}]))
    answers = [("Ada", 0), ("Ada", 9), ("ada", None), ("Lovelace", None)]
    assert plain(read_labelled(path)) == [("q", 0, "Ada, yes Ada", "Who?", answers)]


def task(id, *annotations, text="Ada wrote it."):
    done = [
        {"was_cancelled": spans is None, "result": [{"value": span} for span in spans or []]}
        for spans in annotations
    ]
    return {"id": id, "data": {"text": text, "question": "Who?"}, "annotations": done}


def test_label_studio_tasks_count_only_once_somebody_has_done_them(path):
    ada, wrote = {"start": 0, "end": 3, "text": "Ada"}, {"start": 4, "end": 9}
    tasks = [
        task(1, [ada], [ada], None, [wrote]),
        task(2, [{"choices": ["none"]}]),
        task(3, None),
        task(4),
    ]
    path.write_text(dumps(tasks))
    labelled = Contents.read(path).labelled()
    assert [row[::4] for row in plain(labelled.questions)] == [
        ("1", [("Ada", 0), ("wrote", 4)]),
        ("2", []),
    ]
    assert list(labelled.left_out.values()) == [["3", "4"]]
    assert len(read_questions(path)) == 4  # all can be answered

    path.write_text(dumps([task(5, [wrote], text="/data/upload/1/notes.txt")]))
    with pytest.raises(InputError, match=r"data\.text of task 5 is a link"):
        read_questions(path)


def test_a_file_over_the_limit_is_refused_however_well_it_is_packed(tmp_path, monkeypatch):
    with (tmp_path / "sparse.json").open("wb") as file:
        file.truncate(documents.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over 1,000,000,000 bytes"):
        read_questions(tmp_path / "sparse.json")

    monkeypatch.setattr(documents, "MAX_FILE_BYTES", 10_000)
    rows = [{"context": "a" * 1000, "question": "?"}] * 100
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(lines(rows).encode()))
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    for packed in tmp_path.glob("a.*"):
        assert packed.stat().st_size < 10_000
        with pytest.raises(InputError, match="over 10,000 bytes"):
            read_questions(packed)


def test_unlabelled_differs_from_unanswerable(path):
    assert len(read_labelled(write_squad(path, ("Text.", [entry("x", "Why?")])))) == 1
    write_squad(path, ("Text.", [{"id": "x", "question": "Why?", "answers": []}]))
    with pytest.raises(InputError, match=r"unlabelled.*named answer, .* has 'id', 'question'"):
        read_labelled(path)
