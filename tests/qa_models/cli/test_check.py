"""`qa-check`"""

import json

import pytest

from qa_models.data.preparation.findings import File, check
from qa_models.data.readers.questions import Contents
from tests.support import CHECK, refusal, run

TABLE = """id,question,context,answer,start
a,Who?,"Zoë ran, and Zoë won.",Zoë,14
a,Why?,"Zoë ran, and Zoë won.",,
b,,Left out.,,
c,Where?,In Leeds.,York,
d,When?,In May.,May,3
e,Who?,Not me.,me,4
"""


def test_it_counts_and_writes_rows_that_read_back_as_they_are(tmp_path):
    path, out = tmp_path / "mine.csv", tmp_path / "rows.jsonl"
    path.write_text(TABLE, encoding="utf-8")
    found = json.loads(run(CHECK, path, "--json", "--out", out).stdout)
    counts = {"questions": 5, "unanswerable": 1, "repaired": 1, "left_out": 1, "reachable_em": 80}
    assert found.items() >= counts.items()
    rows = [json.loads(line) for line in out.read_bytes().splitlines()]
    assert [(row["id"], *row["answers"].values()) for row in rows[:3]] == [
        ("a", ["Zoë"], [13]),
        ("a#2", [], []),
        ("c", ["York"], [None]),
    ]
    printed = run(CHECK, path, "--out", out).stdout
    assert "Zoë ran, and [[Zoë]] won." in printed
    assert "Its answer is 'York'" in printed
    again = check(File.of(Contents.read(out)))
    assert (again.questions, again.repaired, again.reachable_em) == (5, 0, 80)


def test_out_replaces_no_file_of_the_users(tmp_path):
    path, other = tmp_path / "mine.jsonl", tmp_path / "other.jsonl"
    for file in (path, other):
        file.write_text('{"id": "1", "title": "", "context": "c", "question": "q", "answers": []}')
    for out in (path, other):
        assert "would replace" in refusal(CHECK, path, "--out", out)


def checked(folder, *pairs):
    rows = [{"question": "?", "context": context, "answer": answer} for context, answer in pairs]
    (folder / "a.json").write_text(json.dumps(rows))
    return check(File.of(Contents.read(folder / "a.json")))


@pytest.mark.parametrize(
    ("context", "answer", "note"),
    [
        ("这座桥在1907年建成。", "1907年", "by characters"),
        ("다리는 부산에 있다.", "부산", "by characters"),
        ("สะพานนี้สร้างในฤดูฝน", "ฤดูฝน", "by characters"),
        ("It is 12metres wide.", "12", "always answer"),
        ("Okula kitaplarla gitti.", "kitap", "by the letter"),
        (" ".join(map(str, range(200))), " ".join(map(str, range(50, 150))), "always answer"),
    ],
)
def test_every_answer_is_reachable(tmp_path, context, answer, note):
    findings = checked(tmp_path, (context, answer), ("In May.", "May"))
    assert findings.reachable_em == 100
    assert note in findings.notes[-1] or note in findings.notes[0]


def test_a_rare_careless_mark_is_counted_and_changes_nothing(tmp_path):
    findings = checked(tmp_path, *99 * [("In May.", "May")], ("In June.", "Jun"))
    assert findings.reachable_em == 99
    assert "inside a token: 1, such as '100'" in findings.notes[0]


def test_an_unlabelled_file_has_nothing_to_reach(tmp_path):
    findings = checked(tmp_path, ("Text.", None))
    assert (findings.unanswerable, findings.reachable_em) == (0, None)
