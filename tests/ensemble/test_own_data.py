"""A few labels of one's own: the start as a row, always answering, and a labelled test."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ensemble.predictor import Predictor
from ensemble.report.summary import Summary
from qa_models.data.readers.questions import read_labelled
from qa_models.errors import InputError
from qa_models.evaluation.evaluator import Evaluator
from qa_models.training.checkpoints.files import CHECKPOINT, read_header
from tests.support import (
    ENSEMBLE,
    PREDICT,
    ROOT,
    SCORE,
    TRAIN,
    corpus_of,
    entry,
    noisy_model,
    read_rows,
    refusal,
    run,
)


def table(path, questions):
    rows = [(q.text, q.context, q.answers[0].text if q.answers else "") for q in questions]
    pd.DataFrame(rows, columns=["question", "context", "answer"]).to_csv(path, index=False)


@pytest.fixture(scope="module")
def answerable(files):
    return [question for question in read_labelled(*files.dev) if question.answers]


def summary_of(folder):
    return Summary.read(folder / "ensemble" / "ensemble.json")


def test_the_walk_through_runs_as_written(answerable, encoders, tmp_path):
    """With a tiny model in the hub's place, and seconds for its minutes."""
    import transformers

    page = (ROOT / "docs" / "start.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```csv\n(.*?)```", page, re.DOTALL)
    table(tmp_path / "mine.csv", answerable)
    with (tmp_path / "mine.csv").open("a", encoding="utf-8") as file:
        file.write(example.partition("\n")[2])
    pd.read_csv(tmp_path / "mine.csv").drop(columns="answer")[:9].to_csv(tmp_path / "new.csv")
    tiny = shutil.copytree(encoders(layers=5), tmp_path / "tiny")
    transformers.AutoModelForQuestionAnswering.from_pretrained(tiny).save_pretrained(tiny)

    printed = {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        line = line.replace("deepset/tinyroberta-squad2", "tiny").replace("60m", "40s")
        program, *arguments = shlex.split(line, comments=True)
        result = run([Path(sys.executable).with_name(program)], *arguments, cwd=tmp_path)
        printed[program] = result.stdout + result.stderr
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert run([sys.executable, "-c", code], cwd=tmp_path).stdout

    finding = printed["qa-check"].splitlines()[0].partition(":")[2].partition(". With")[0]
    assert finding in printed["qa-search"]
    assert "tiny as it came" in printed["qa-search"]
    assert "model as it came" in printed["qa-ensemble"]
    start, *others = read_rows(tmp_path / "runs/mine/trials.csv")
    assert (start["purpose"], start["status"], float(start["epochs"])) == ("start", "completed", 0)
    assert any(float(row["epochs"]) for row in others)
    assert len(read_rows(tmp_path / "answers.csv")) == 9


def test_a_start_that_nothing_beats_is_kept_and_test_is_scored(trained, answerable, tmp_path):
    (data := tmp_path / "data").mkdir()
    third = len(answerable) // 3
    for n, name in enumerate(["train.csv", "dev.csv", "test.csv"]):
        table(data / name, answerable[n * third :][:third])
    out, ruin = tmp_path / "run", ["--epochs=1", "--set=learning_rate=0.3"]
    printed = run(TRAIN, "--from", trained[0], "--data", data, "--out", out, *ruin).stdout
    assert "it is the model that is kept" in printed
    assert read_header(out / CHECKPOINT).evaluation.questions == 0

    assert "always answering" in run(ENSEMBLE, out).stdout
    submission = out / "ensemble" / "test_submission.csv"
    scores = json.loads(run(SCORE, data / "test.csv", submission, "--json").stdout)
    assert summary_of(out).test.scores["f1"] == pytest.approx(scores["f1"])
    assert f"Held out: EM {scores['em']:.2f}, F1 {scores['f1']:.2f}" in printed
    assert all(row["Predicted"] for row in read_rows(submission))
    for model in (out, out / "ensemble" / "model"):
        assert Predictor(model).answer("Who was born in Mars?", "Nothing here.").text
        assert not Predictor(model, threshold=1e6).answer("Who?", "Nothing here.").text


def test_the_threshold_can_be_given(runs, files):
    run(ENSEMBLE, runs[0], "--threshold", "-2.5")
    assert summary_of(runs[0]).threshold == -2.5
    assert summary_of(runs[0]).test.questions == summary_of(runs[0]).questions
    assert "no longer held out" in run(ENSEMBLE, runs[0], "--always-answer").stdout
    assert all(row["Predicted"] for row in read_rows(runs[0] / "ensemble" / "dev_submission.csv"))

    def answered(*options):
        lines = run(PREDICT, runs[0], files.dev[0], *options).stdout.splitlines()
        return sum(bool(json.loads(line)["answer"]) for line in lines) / len(lines)

    assert answered("--threshold=3") < answered() < answered("--always-answer") == 1
    assert "not allowed with" in refusal(PREDICT, runs[0], "--threshold=1", "--always-answer")
    with pytest.raises(InputError, match="either"):
        Predictor(runs[0], threshold=1, always_answer=True)


def test_chinese_is_chosen_by_characters_with_room_for_its_longer_answers(tmp_path):
    text = "这座桥" * 10 + "。"
    train = [("The cat sat quietly, and watched everything.", [entry("t", "Who?", "cat", 4)])]
    corpus = corpus_of(tmp_path, train, [(text, [entry("d", "什么?", text[:30], 0)])], [])
    evaluator = Evaluator(corpus)
    certain = noisy_model(corpus.dev, np.random.default_rng(0), skill=30)
    assert (evaluator.longest, evaluator.evaluate(certain, 1).em) == (15, 100)
    assert evaluator.gains(0, np.array([[1], [15]])) == pytest.approx([200 / 3])
