import json
import resource
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.data.readers.rows import MAX_CONTEXT
from qa_models.errors import InputError
from qa_models.evaluation.predictions import holds_only_predictions, read_predictions, submission
from qa_models.evaluation.scoring import score_answer
from tests.support import SCORE, entry, refusal, run, write_squad


@pytest.mark.parametrize(
    ("prediction", "answers", "expected"),
    [
        ("The  Cat!", ["cat"], (100, 100, 100)),
        ("black cat cat", ["cat", "a black cat sat"], (0, 200 / 3, 100)),
        ("co-op", ["co op"], (0, 0, 100)),
        ("“cat”", ["cat"], (0, 0, 100)),  # only ASCII punctuation is removed
        ("", [], (100, 100, 100)),
        (" ", [], (100, 100, 100)),
        ("cat", [], (0, 0, 0)),
        ("the", [], (100, 100, 0)),
        ("", [".", "cat"], (0, 0, 0)),
        ("", ["."], (100, 100, 0)),
    ],
)
def test_scores_follow_the_official_rules(prediction, answers, expected):
    assert score_answer(prediction, answers) == pytest.approx(expected)


@given(
    st.dictionaries(
        st.text("abc019=-", min_size=1), st.text(st.sampled_from('NA0,"\r\n é😀-=')).map(str.strip)
    )
)
def test_a_submission_reads_back_as_written(tmp_path_factory, answers):
    path = tmp_path_factory.getbasetemp() / "submission.csv"
    path.write_bytes(submission(answers, answers.keys()))
    assert list(read_predictions(path).items()) == sorted(answers.items())


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffId;Predicted\n1;NA\n2;\n",
        "Id\tPredicted\n1\tNA\n2\t\n",
        "\ufeffId,Predicted\r\n1,NA\r\n2,\r\n,\r\n",
        'predicted, id,note\n\nNA,1,x\n"",2,y',
    ],
)
def test_a_resaved_csv_gives_the_same_answers(tmp_path, text):
    (tmp_path / "p.CSV").write_bytes(text.encode())
    assert read_predictions(tmp_path / "p.CSV") == {"1": "NA", "2": ""}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.csv", "1,a\n", "header Id,Predicted, not '1,a'"),
        ("p.csv", "", "header"),
        ("p.csv", "Id,Predicted\n1,a,b\n", "line 2: expected 2 fields, found 3"),
        ("p.csv", 'Id,Predicted\n1,"cut', "line 2: broken CSV"),
        ("p.csv", "Id,Predicted\n1,a\n1,b\n", "2 predictions for the id '1'"),
        ("p.json", '{"1": "a", "1": "b"}', "2 predictions for the id '1'"),
        ("p.json", '{"1": null}', "must be text"),
        ("p.json", '"a"', "one JSON object"),
        ("p.csv", "Id,Predicted\n5.7E+23,a\n5.7E+23,b\n", "spreadsheet seems to have retyped"),
        ("p.jsonl", '{"id": 1, "answer": ""}\n{"id": 2}', "line 2, answer: Field required"),
        ("p.txt", "", r"\.csv, a \.json"),
    ],
)
def test_bad_predictions_are_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_predictions(tmp_path / name)


def test_missing_predictions_are_counted_unless_waived(tmp_path):
    qas = [entry("a", "?", "big cat", 0), entry("b", "?"), entry("c", "?")]
    gold, predictions = write_squad(tmp_path / "gold.json", ("big cat", qas)), tmp_path / "p.json"
    predictions.write_text('{"a": "cat", "b": ""}')
    assert "1 of 3 questions have no prediction" in refusal(SCORE, gold, predictions)
    printed = json.loads(run(SCORE, gold, predictions, "--only-predicted", "--json").stdout)
    assert printed == pytest.approx(
        {"em": 50, "f1": 250 / 3, "avna": 100, "questions": 2, "missing": 1}
    )


@pytest.mark.parametrize("ids", [["a"], ["a", "b", "c"], ["a", "b", "b"]])
def test_a_submission_with_the_wrong_ids_is_not_made(ids):
    with pytest.raises(ValueError, match="one answer for every question"):
        submission({"a": "x", "b": ""}, ids)


def test_awkward_answers_score_in_full_and_retyped_ones_are_refused(tmp_path):
    context = "NA or null, 007 and one\nline, TRUE."
    texts = {"01": "NA", "02": "null", "03": "007", "04": "one\nline", "05": "TRUE"}
    qas = [entry(id, "?", text, context=context) for id, text in texts.items()]
    gold, path = write_squad(tmp_path / "gold.json", (context, qas)), tmp_path / "p.csv"
    clean = submission(texts, texts.keys())
    path.write_bytes(b"\xef\xbb\xbf" + clean.replace(b",", b";").replace(b"e\n", b"e\r\n"))
    assert json.loads(run(SCORE, gold, path, "--json").stdout)["em"] == 100
    path.write_bytes(clean.replace(b"007", b"7"))
    assert "'7' to '03' is not in its context; a spreadsheet" in refusal(SCORE, gold, path)
    path.write_bytes(clean.replace(b"\n0", b"\n"))
    assert "id '1'; a spreadsheet" in refusal(SCORE, gold, path, "--only-predicted")


def test_unlabelled_gold_is_refused(files, tmp_path):
    (tmp_path / "p.json").write_text('{"test-0-0-0": ""}')
    assert "unlabelled" in refusal(SCORE, files.test[0], tmp_path / "p.json", "--only-predicted")


def test_an_answer_may_be_as_long_as_a_context(tmp_path):
    answers = {"1": "a" * MAX_CONTEXT}
    (tmp_path / "p.csv").write_bytes(submission(answers, answers))
    assert read_predictions(tmp_path / "p.csv") == answers


def scored(tmp_path, rows, predictions, command=run, **options):
    rows = [{"id": n, "context": "a cat", "question": "?"} | row for n, row in enumerate(rows)]
    (tmp_path / "gold.json").write_text(json.dumps(rows))
    (tmp_path / "p.json").write_text(json.dumps(dict(enumerate(predictions))))
    return command(SCORE, tmp_path / "gold.json", tmp_path / "p.json", "--json", **options)


CAT = {"answers": [{"text": "cat", "answer_start": 2}]}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"is_impossible": False, "reply": "cat"}, "no answer, but is_impossible"),
        ({"is_impossible": False, "answers": [{"text": " "}]}, "but is_impossible is false"),
        ({"is_impossible": True, **CAT}, "an answer, but is_impossible is true"),
    ],
)
def test_labels_that_contradict_each_other_are_not_scored(tmp_path, row, cause):
    line = scored(tmp_path, [CAT, row, {"is_impossible": True}], ["cat", "cat", ""], refusal)
    assert "1 of 3 questions contradict each other; '1' has" in line
    assert cause in line


def test_an_empty_answer_is_no_answer(tmp_path):
    blank = {"answers": [{"text": "", "answer_start": -1}]}
    printed = scored(tmp_path, [CAT, blank, blank | {"is_impossible": True}], ["cat", "", ""])
    assert json.loads(printed.stdout)["avna"] == 100


def test_scoring_a_small_file_takes_little_address_space(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (500_000_000, 500_000_000))

    assert json.loads(scored(tmp_path, [CAT], ["cat"], preexec_fn=limit).stdout)["em"] == 100


@pytest.mark.parametrize(("gold", "predicted"), [*permutations(["Zo\u00eb", "Zoe\u0308"])])
def test_accents_that_saving_has_recomposed_still_match(tmp_path, gold, predicted):
    row = {"context": f"by {gold}", "answers": [{"text": gold}]}
    assert json.loads(scored(tmp_path, [row], [predicted]).stdout)["em"] == 100


def test_a_script_without_spaces_gets_a_score_by_characters_beside_squads(tmp_path):
    row = {"context": "桥在1907年建成。", "answer": "1907年"}
    printed = json.loads(scored(tmp_path, [row, row], ["在1907年", "1907年。"]).stdout)
    assert (printed["em"], printed["f1"]) == (0, 0)
    assert (printed["character_em"], printed["character_f1"]) == pytest.approx((50, 90))


def test_hugging_faces_list_is_scored_by_its_text_and_questions_are_not_taken_for_one(tmp_path):
    path, row = tmp_path / "p.json", {"id": 1, "prediction_text": "cat", "no_answer_probability": 1}
    path.write_text(json.dumps([row]))
    assert read_predictions(path) == {"1": "cat"}
    assert holds_only_predictions(path, ["1"])
    path.write_text(json.dumps([row | {"answer": "gold", "question": "?"}]))
    assert read_predictions(path) == {"1": "cat"}
    assert not holds_only_predictions(path, ["1"])
