import json
import os
import shutil

import pytest

from ensemble import predictor as predictor_module
from ensemble.build import build
from ensemble.predictor import Answer, Predictor
from ensemble.selection.candidates import gather_listed
from qa_models.data.lexicon import load_lexicon, save_vectors
from qa_models.data.readers.questions import read_questions
from qa_models.errors import InputError
from qa_models.evaluation.predictions import holds_only_predictions, read_predictions
from qa_models.evaluation.scoring import score_all
from qa_models.files.checksums import seal
from qa_models.runtime.hardware import best_device, has_bfloat16
from qa_models.training.checkpoints.files import CHECKPOINT, read_header
from tests.support import ENSEMBLE, PREDICT, SCORE, TRAIN, read_rows, refusal, run, zeroed


@pytest.fixture(scope="module")
def alone(trained, tmp_path_factory):
    """A copy of an ensemble's model and of its submission, with the run gone."""
    folder = tmp_path_factory.mktemp("alone")
    first = shutil.copytree(trained[0], folder / "run")
    build(first, *gather_listed(first, [str(first), str(trained[1])]), 2, "members")
    for name in ("model", "test_submission.csv"):
        shutil.move(first / "ensemble" / name, folder)
    shutil.rmtree(first)
    return folder


@pytest.fixture(scope="module")
def predictor(alone):
    return Predictor(alone / "model")


@pytest.fixture(scope="module")
def questions(files):
    return read_questions(*files.dev)


def pairs(questions):
    return [(question.text, question.context) for question in questions]


def test_the_copied_model_gives_the_submission_in_every_format(alone, files, questions, tmp_path):
    nothing_cached = os.environ | {"SPANSEARCH_CACHE": str(tmp_path / "none")}
    submitted = read_predictions(alone / "test_submission.csv")
    for name in ("a.csv", "a.JSON", "a.jsonl"):
        run(PREDICT, alone / "model", *files.dev, "--out", tmp_path / name, env=nothing_cached)
        assert read_predictions(tmp_path / name) == submitted
    assert (tmp_path / "a.csv").read_bytes() == (alone / "test_submission.csv").read_bytes()

    rows = list(map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines()))
    assert {row["start"] is None for row in rows} == {True, False}
    for row, question in zip(rows, questions, strict=True):
        assert row["answer"] == question.context[row["start"] or 0 : row["end"] or 0]
        assert 0 < row["confidence"] <= 1


def test_bfloat16_changes_confidence_a_little_and_hardly_an_answer(
    alone, files, predictor, questions
):
    lines = run(PREDICT, alone / "model", *files.dev, "--bfloat16").stdout.splitlines()
    both = list(zip(map(json.loads, lines), predictor.answers(pairs(questions)), strict=True))
    assert sum(row["answer"] != exact.text for row, exact in both) <= 0.03 * len(both)
    moved = [abs(row["confidence"] - exact.confidence) for row, exact in both]
    assert (max(moved) > 1e-4) == has_bfloat16(best_device())


def test_a_trained_folder_scores_what_training_reported(trained, questions, monkeypatch):
    monkeypatch.setattr(predictor_module, "CHUNK_CHARACTERS", 5000)
    answers = [answer.text for answer in Predictor(trained[0]).answers(pairs(questions))]
    scores = score_all(answers, [[answer.text for answer in q.answers] for q in questions])
    assert scores.f1 == pytest.approx(read_header(trained[0] / CHECKPOINT).evaluation.f1)


def test_a_common_word_outside_the_corpus_has_its_vector(alone, predictor, tmp_path):
    bare = shutil.copytree(alone / "model", tmp_path / "m")
    known = load_lexicon(bare)
    save_vectors(bare, "vocabulary", {w: v.copy() for w, v in known.items() if w != "hatched"})
    seal(bare)
    without = Predictor(bare)
    for word, has_vector in {"Hatched": True, "Spawned": False}.items():
        pair = f"Where was Ada {word}?", f"Ada was {word} in Port Ada."
        assert (predictor.answer(*pair) != without.answer(*pair)) == has_vector


def test_an_answer_at_the_end_of_a_long_context_is_found(predictor, questions):
    answered = zip(questions, predictor.answers(pairs(questions)), strict=True)
    question, short = max((p for p in answered if p[1].text), key=lambda p: p[1].confidence)
    filler = "The war was long. " * 1000
    long = predictor.answer(question.text, filler + question.context)
    assert long[:3] == (short.text, len(filler) + short.start, len(filler) + short.end)


@pytest.mark.parametrize("context", ["Ada", "😀\u200d\x00 東京 مرحبا e\u0301\r\n", "=" * 600])
def test_an_answer_in_an_odd_context_is_a_slice_of_it(alone, context):
    text, start, end, confidence = Predictor(alone / "model", always_answer=True).answer(
        "Who?", context
    )
    assert text.strip() == context[start:end] != ""
    assert 0 < confidence <= 1


def test_an_empty_context_has_no_answer_and_an_empty_question_is_refused(predictor):
    assert predictor.answer("Who?", " ") == Answer("", None, None, 1)
    assert list(predictor.answers([])) == []
    with pytest.raises(InputError, match="pair 2, question: the question is empty"):
        list(predictor.answers([("Who?", "Ada"), ("", "Ada")]))


def test_one_question_is_answered_on_the_command_line(alone, predictor, questions):
    question, context = pairs(questions)[0]
    printed = run(PREDICT, alone / "model", "--question", question, "--context", context).stdout
    row = json.loads(printed)
    assert [*row] == ["id", "answer", "start", "end", "confidence"]
    assert [*row.values()] == pytest.approx(["1", *predictor.answer(question, context)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["q.json", "--out", "q.json"], "would replace a file that is not one of predictions"),
        (["--question=Who?", "--question=Why?", "--context=b"], "--question: given more than once"),
        (["q.json", "--out", "a.txt"], "name a .csv"),
        (["q.json", "--out", "nowhere/a.csv"], "cannot write to nowhere/a.csv"),
        (["--question", "Who?"], "both --context and --question"),
        (["q.json", "--out", "earlier.csv"], "holds no model"),
    ],
)
def test_bad_input_gets_one_line_and_replaces_nothing(arguments, message, files, tmp_path):
    shutil.copy(*files.dev, tmp_path / "q.json")
    (tmp_path / "earlier.csv").write_text("Id,Predicted\n1,mine")
    assert message in refusal(PREDICT, ".", *arguments, cwd=tmp_path)
    assert (tmp_path / "earlier.csv").read_text() == "Id,Predicted\n1,mine"
    assert (tmp_path / "q.json").read_bytes() == files.dev[0].read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "replaced"),
    [
        ("dev.json", '{"data": [{"context": "a", "question": "?"}]}', False),
        ("one.json", '{\n  "context": "a",\n  "question": "?"\n}\n', False),
        ("settings.json", '{"editor": "vi"}', False),
        ("dev.jsonl", '{"id": 1, "context": "a", "question": "?", "answer": "a"}', False),
        ("checked.csv", "Id,Predicted,Right\n1,a,yes", False),
        ("trials.csv", "trial,status\n1,completed", False),
        ("empty.csv", "", True),
        ("resaved.csv", "\ufeffid;predicted\r\n7;a", True),
        ("ours.json", '{\n  "other": "a"\n}\n', True),
        ("theirs.json", '{"1": "a"}', True),
        ("ours.jsonl", '{"id": 7, "answer": "", "start": null, "confidence": 1}', True),
    ],
)
def test_only_a_file_of_predictions_is_replaced(tmp_path, name, content, replaced):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert holds_only_predictions(tmp_path / name, ["1"]) == replaced
    if not replaced:
        asked = ["--context=a", "--question=?", "--out", tmp_path / name]
        assert "not one of predictions" in refusal(PREDICT, tmp_path, *asked)


@pytest.mark.parametrize("name", ["member-2.safetensors", "vocabulary.vectors.npy"])
def test_a_model_that_ends_in_zeros_is_refused_by_name(alone, tmp_path, name):
    zeroed(shutil.copytree(alone / "model", tmp_path / "m") / name)
    with pytest.raises(InputError, match=f"{name} is cut off or damaged"):
        Predictor(tmp_path / "m")


def test_one_flat_file_of_a_users_own_goes_all_the_way(tmp_path):
    rows = [
        {"context": f"(-{n}°C)", "question": "Who?", "answers": {"text": [f"-{n}°C"]}}
        for n in range(10, 70)
    ]
    (tmp_path / "mine.json").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "words.vec").write_text("1 3\nwho 1 2 3\n")
    data = ["--data", "mine.json", "--vectors", "words.vec"]
    said = run(TRAIN, "--recipe", "tiny", *data, "--epochs", 20, "--out", "r", cwd=tmp_path).stderr
    assert "12 of the 60 articles, with 12 questions, are held out" in said
    assert "There is no test file" in run(ENSEMBLE, "r", cwd=tmp_path).stdout
    (submission,) = tmp_path.glob("r/ensemble/*.csv")
    assert submission.name == "dev_submission.csv"
    expected = {row["Id"]: f"-{int(row['Id']) + 9}°C" for row in read_rows(submission)}
    assert len(expected) == 12
    run(PREDICT, "r", "mine.json", "--out=all.csv", cwd=tmp_path)
    for path in (submission, tmp_path / "all.csv"):
        cells = {row["Id"]: row["Predicted"] for row in read_rows(path)}
        assert all(cells[id] == f" {answer}" for id, answer in expected.items())
    scored = run(SCORE, tmp_path / "mine.json", submission, "--only-predicted").stdout
    assert "F1 100.0000" in scored


def test_top_and_passages_on_the_command_line_are_as_in_python(
    alone, predictor, questions, tmp_path
):
    asked = next(q for q in questions if q.answers and predictor.answer(*q.pair).text)
    passages = ["It rained.", asked.context]
    found = predictor.answer(asked.text, passages, top=3)
    assert found[0][:3] == predictor.answer(*asked.pair)[:3]
    assert (len(found), found[0].passage) == (3, 1)

    rows = [{"question": asked.text, "context": context} for context in (passages, asked.context)]
    (tmp_path / "asked.json").write_text(json.dumps(rows))
    command, out = [*PREDICT, alone / "model", "--top", "3"], tmp_path / "a.jsonl"
    run(command, tmp_path / "asked.json", "--out", out)
    several, one = map(json.loads, out.read_text().splitlines())
    assert [tuple(row.values()) for row in several["top"]] == [pytest.approx(a) for a in found]
    assert several == {"id": "1", **several["top"][0], "top": several["top"]}
    assert "passage" not in one
    assert holds_only_predictions(out, ["1", "2"])
    assert read_predictions(out) == {"1": found[0].text, "2": found[0].text}

    given = ["--question", asked.text, "--context", passages[0], "--context", passages[1]]
    assert json.loads(run(command, *given).stdout)["passage"] == 1
    assert "name a .jsonl" in refusal(command, *given, "--out", tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("context", "top", "message"),
    [
        ([], None, "1 to 1,000 texts"),
        (["Ada", None], None, "1 to 1,000 texts"),
        (1001 * ["Ada"], None, "1 to 1,000 texts"),
        (3 * [10**6 * "a"], None, "the limit is 2,000,000"),
        ("Ada", 0, "from 1 to 100"),
    ],
)
def test_bad_passages_or_counts_are_refused(predictor, context, top, message):
    with pytest.raises(InputError, match=message):
        predictor.answer("Who?", context, top=top)


def test_confidence_is_calibrated_on_dev_and_an_earlier_model_is_not(trained, questions, tmp_path):
    def error(model):
        answers = list(model.answers(pairs(questions)))
        golds = ([answer.text for answer in question.answers] for question in questions)
        right = [
            score_all([a.text], [gold]).em / 100 for a, gold in zip(answers, golds, strict=True)
        ]
        return abs(sum(answer.confidence for answer in answers) - sum(right)) / len(right)

    weak = shutil.copytree(trained[3], tmp_path / "run")
    stated = build(weak, *gather_listed(weak, [str(weak)]), 1).summary.calibration_error
    assert stated.calibrated < stated.uncalibrated
    earlier = shutil.copytree(weak / "ensemble/model", tmp_path / "model")
    stored = json.loads((earlier / "model.json").read_text())
    del stored["calibration"]
    (earlier / "model.json").write_text(json.dumps(stored))
    assert error(Predictor(weak / "ensemble")) < 0.03 < 0.1 < error(Predictor(earlier))


def test_calibrated_confidence_does_not_move_with_the_threshold(alone, predictor, questions):
    always = Predictor(alone / "model", always_answer=True).answers(pairs(questions))
    both = zip(predictor.answers(pairs(questions)), always, strict=True)
    assert all(usual == forced for usual, forced in both if usual.text)
